"""Stages whose worker is scripted, on a real home."""

from siud.configs.load import read_settings, resolve
from siud.core.articles import Cut, Document
from siud.core.buffer import BufferEntry
from siud.core.learning import Probe, Source
from siud.core.progress import unheard
from siud.core.stages import Cost
from siud.core.text import fingerprint
from siud.core.verdict import Aspect, Check, Verdict
from siud.daemon import rollback, rounds, stage
from siud.daemon.access import opened
from siud.daemon.check import check
from siud.daemon.plan import Outcome
from siud.daemon.status import read_status
from siud.gate.checks import DRIFT
from siud.replay import schedule
from siud.stores import adding, articles


def queue(home, *texts, day="today"):
    """A plus sign parts an article's passages."""
    with opened(home) as database:
        batch = [(Document(t, id=t), [Cut(part, day) for part in t.split("+")]) for t in texts]
        adding.add_articles(database, batch)


def stored(home):
    with opened(home) as database:
        return {article.id: (article.state, article.text) for article in articles.list_articles(database)}


def status(home):
    return read_status(home, read_settings(home.settings))


def kept_text(home):
    with opened(home) as database:
        return dict(database.rows("SELECT id, text FROM passages WHERE text IS NOT NULL"))


class Runner:
    def __init__(self, home, monkeypatch):
        self._home = home
        self._monkeypatch = monkeypatch
        self._texts = {}
        # So that a few stages show the whole schedule.
        monkeypatch.setattr(schedule, "PROVING_CHECKS", 0)
        monkeypatch.setattr(rollback, "run_job", self._errand)
        self.plan = None
        self.forgotten = set()
        """Passages that no version gives back to a rollback."""
        self.warnings = []

    def _errand(self, job, *_):
        wanted = (old.entry.passage for old in getattr(job.argument, "passages", ()))
        return {passage: self._texts[passage] for passage in wanted if passage not in self.forgotten}

    def __call__(
        self,
        *,
        fails=(),
        called=None,
        hard=(),
        slipped=(),
        lost=(),
        drilled=(),
        told=(),
        drift=None,
        crash=None,
        keep=2,
        budget=64,
        **settings,
    ):
        """`fails` has aspects, or is a function from the plan to them. `hard` has passages' first words.

        `drift` is a function of the plan. `called` has checks' names by their aspects.
        """

        def worker(plan, _):
            self.plan = plan
            self._texts |= {passage.id: passage.text for passage in plan.passages}
            plan.candidate.mkdir()
            (plan.candidate / "model.safetensors").write_text(f"weights of stage {plan.stage}")
            (plan.candidate / "model.safetensors").chmod(0o600)
            if crash:
                raise crash
            failed = fails(plan) if callable(fails) else fails
            back = [p for p in plan.passages if p.text.split()[0] not in hard]
            named = {Aspect.LEARNED: "new passages"} if len(back) < len(plan.passages) else {}
            named |= called or {}
            checks = [Check(a, named.get(a, a.value), float(a not in failed), 1, True, "So.") for a in Aspect]
            if drift:
                checks += [
                    Check(Aspect.GENERAL, DRIFT, drift(plan), plan.settings.gate.max_drift, False, "So.")
                ]
            return Outcome(
                Source(plan.base.name, "abc123"),
                Verdict(tuple(checks)),
                Cost(0, 0, {}, 0),
                tuple(
                    BufferEntry(p.id, f"Question {p.id}?", fingerprint(p.text), 40, 10, 1000) for p in back
                ),
                tuple(Probe(p.id, f"Probe {p.id}?", "yes", fingerprint(p.text)) for p in back),
                tuple(checked(old, old.entry.passage) for old in plan.due),
                still_told=frozenset(told),
            )

        def checked(old, passage):
            text = None if passage in lost else self._texts[passage]
            return schedule.checkup(
                old, text, None if passage in drilled else 1.0, held=passage not in (*slipped, *lost)
            )

        self._monkeypatch.setattr(stage, "in_worker", worker)
        replay = {"keep_text_stages": keep, "passages": budget}
        chosen = {"profile": "demo", "model": read_settings(self._home.settings).model, "replay": replay}
        result = rounds.learn(
            self._home, resolve(chosen | settings, "test"), unheard, self.warnings.append, wait=False
        )
        assert self.warnings or check(self._home, unheard).problems == []
        return result

    @property
    def due(self):
        return [old.entry.passage for old in self.plan.due]
