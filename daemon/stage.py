"""One stage, from the queue to the `current` link."""

from dataclasses import replace
from importlib.metadata import version as installed
from random import Random

from ..configs.schema import Settings
from ..core.buffer import Health
from ..core.errors import SiudError, StoreError, brief
from ..core.progress import Listener, begin
from ..core.stages import Changes, Stage, StageState
from ..gate.general import recalled, recorded
from ..gate.remedy import at_fault
from ..replay.sample import thinned
from ..stores import articles, buffer, stages, versions
from ..stores.home import Home
from .access import finish_promotion, opened, sole_run
from .choose import choose
from .plan import Outcome, Plan
from .supervisor import Job, run_job


def run_stage(home: Home, settings: Settings, listener: Listener) -> Stage | None:
    """Returns the stage's record, or None if nothing is queued."""
    with sole_run(home):
        versions.remove_scraps(home)
        plan = choose(home, settings)
        if plan:
            try:
                plan = with_whole_parent(plan)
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


def in_worker(plan: Plan, listener: Listener) -> Outcome:
    outcome: Outcome = run_job(
        Job("siud.daemon.steps:make_candidate", plan, plan.cache), plan.settings, listener
    )
    return outcome


def with_whole_parent(plan: Plan) -> Plan:
    """Damage would pass into every later version."""
    if not plan.parent:
        return plan
    if damage := versions.damage(plan.parent):
        raise StoreError(f"{damage[0]}; restore it from a backup before another stage builds on it")
    return replace(plan, parent_general=recalled(versions.manifest(plan.parent).get("general", {})))


def promote(home: Home, plan: Plan, outcome: Outcome) -> None:
    name = versions.next_name(home)
    versions.seal(plan.candidate, _manifest(home, plan, outcome, name))
    lost = {checkup.passage for checkup in outcome.checkups if checkup.health is Health.LOST}
    probes = [probe for probe in plan.probes if probe.passage not in lost]
    with opened(home) as database:
        counts = (buffer.summary(database).held, len(outcome.learned))
        changes = Changes(
            tried=[passage.id for passage in plan.passages],
            learned=list(outcome.learned),
            probes=thinned(probes, outcome.probes, counts, Random(plan.seed)),
            checkups=list(outcome.checkups),
            retired=[old.entry.passage for old in plan.retiring],
        )
        stages.announce(database, plan.stage, name, outcome.base, outcome.verdict, outcome.cost, changes)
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
        "effort": vars(plan.effort),
        "verdict": outcome.verdict.as_json(),
        "general": recorded(outcome.general) if outcome.general else {},
        "cost": vars(outcome.cost),
    }


def reject(home: Home, plan: Plan, outcome: Outcome) -> None:
    tried = [passage.id for passage in plan.passages]
    missed = at_fault(plan.effort, outcome.verdict, set(tried), {entry.passage for entry in outcome.learned})
    with opened(home) as database:
        stages.reject(database, plan.stage, outcome.verdict, outcome.cost, tried, sorted(missed))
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
