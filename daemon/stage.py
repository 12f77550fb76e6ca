"""One stage, from the queue to the `current` link."""

from importlib.metadata import version as installed
from random import Random

from ..configs.schema import Settings
from ..core.errors import SettingsError, SiudError, StoreError, brief
from ..core.learning import Source
from ..core.progress import Listener, begin
from ..core.stages import Changes, Stage, StageState
from ..core.verdict import Aspect
from ..replay.sample import thinned
from ..stores import articles, buffer, stages, versions
from ..stores.home import Home
from .access import finish_promotion, opened, sole_run
from .check import link_problem
from .plan import Outcome, Plan
from .supervisor import in_worker


def run_stage(home: Home, settings: Settings, listener: Listener) -> Stage | None:
    """Returns the stage's record, or None if nothing is queued."""
    with sole_run(home):
        versions.remove_scraps(home)
        plan = choose(home, settings)
        if plan:
            try:
                require_whole_parent(plan)
                outcome = in_worker(plan, listener)  # steps.py: regenerate, self-prompt, train, gate
                if outcome.verdict.passed:
                    begin(listener, "Promoting")
                    promote(home, plan, outcome)
                else:
                    reject(home, plan, outcome)
            except BaseException as error:
                abandon(home, plan, error)
                raise
        with opened(home) as database:
            buffer.delete_learned_text(database, settings.replay.keep_text_stages)  # compress
            return stages.latest(database) if plan else None


def choose(home: Home, settings: Settings) -> Plan | None:
    """Queued passages up to the budget. Every question in the buffer is due."""
    with opened(home) as database:
        parent = stages.latest(database, StageState.PROMOTED)
        if problem := link_problem(home, parent):
            raise StoreError(problem)
        base = parent.base if parent and parent.base else Source(settings.model)
        if base.name != settings.model:
            raise SettingsError(
                f"model is {settings.model}, but this home's versions come from {base.name}; "
                "set it back in siud.toml, or make a new home for the new model"
            )
        if not (passages := articles.next_passages(database, settings.stage.passages)):
            return None
        stage = stages.begin(database, len(passages))
        return Plan(
            stage=stage,
            seed=settings.seed + stage,
            settings=settings,
            base=base,
            parent=home.models / parent.version if parent and parent.version else None,
            passages=tuple(passages),
            due=tuple(buffer.entries(database)),
            kept_text=buffer.kept_text(database),
            probes=tuple(buffer.probes(database)),
            candidate=versions.candidate(home, stage),
            cache=home.state,
        )


def require_whole_parent(plan: Plan) -> None:
    """Damage would pass into every later version."""
    if plan.parent and (damage := versions.damage(plan.parent)):
        raise StoreError(f"{damage[0]}; restore it from a backup before another stage builds on it")


def promote(home: Home, plan: Plan, outcome: Outcome) -> None:
    name = versions.next_name(home)
    versions.seal(plan.candidate, _manifest(home, plan, outcome, name))
    probes = [probe for probe in plan.probes if probe.passage not in outcome.lost]
    changes = Changes(
        tried=[passage.id for passage in plan.passages],
        learned=list(outcome.learned),
        probes=thinned(probes, outcome.probes, (len(plan.due), len(outcome.learned)), Random(plan.seed)),
        slipped=outcome.slipped,
        lost=sorted(outcome.lost),
    )
    with opened(home) as database:
        stages.announce(database, plan.stage, name, outcome.base, outcome.verdict, changes)
        (announced,) = stages.in_state(database, StageState.PROMOTING)
        finish_promotion(home, database, announced)


def _manifest(home: Home, plan: Plan, outcome: Outcome, name: str) -> dict[str, object]:
    learned = {entry.passage for entry in outcome.learned}
    with opened(home) as database:
        read = articles.list_articles(database, [p.article for p in plan.passages if p.id in learned])
    return {
        "version": name,
        "stage": plan.stage,
        "siud": installed("siud"),
        "base": outcome.base.name,
        "revision": outcome.base.revision,
        "parent": plan.parent and plan.parent.name,
        "articles": [article.citation() for article in read],
        "settings": plan.settings.model_dump(),
        "seed": plan.seed,
        "verdict": outcome.verdict.as_json(),
        "cost": vars(outcome.cost),
    }


def reject(home: Home, plan: Plan, outcome: Outcome) -> None:
    tried = [passage.id for passage in plan.passages]
    # A candidate that is broken in general says nothing about a passage.
    missed = (
        set(tried) - {e.passage for e in outcome.learned} if outcome.verdict.holds(Aspect.GENERAL) else set()
    )
    with opened(home) as database:
        stages.reject(database, plan.stage, outcome.verdict, tried, sorted(missed))
    versions.remove_scraps(home)


def abandon(home: Home, plan: Plan, error: BaseException) -> None:
    """Record why there is no verdict. A promotion that was announced is finished instead, by `opened`."""
    failed = isinstance(error, Exception)
    why = str(error) if isinstance(error, SiudError) else brief(error) if failed else "it was stopped"
    if not (plan.candidate / versions.MANIFEST).exists():
        # First, since a full disk would also stop the record from being written.
        versions.remove_scraps(home)
    with opened(home) as database:
        if stages.latest(database, StageState.RUNNING):
            stages.abandon(database, plan.stage, StageState.FAILED if failed else StageState.INTERRUPTED, why)
    versions.remove_scraps(home)
