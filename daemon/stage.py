"""One stage, from the queue to the `current` link."""

from dataclasses import replace
from importlib.metadata import version as installed
from random import Random

from ..configs.schema import Settings
from ..core.buffer import Health
from ..core.errors import SiudError, StoppedError, brief
from ..core.paths import exists
from ..core.progress import Listener, begin
from ..core.stages import Changes, Stage, StageState
from ..core.verdict import Aspect
from ..gate.general import recalled, recorded
from ..gate.remedy import at_fault
from ..replay.sample import thinned
from ..replay.schedule import longest_rest
from ..stores import articles, buffer, disk, stages, superseding, versions
from ..stores.database import Database
from ..stores.home import Home
from . import work
from .access import finish_promotion, opened, sole_run
from .choose import choose
from .gc import remove_scraps
from .live import Shown
from .plan import Outcome, Plan
from .supervisor import Job, run_job


def run_stage(home: Home, settings: Settings, listener: Listener) -> Stage | None:
    """Returns the stage's record, or None if nothing is queued."""
    with sole_run(home):
        return stage_alone(home, settings, listener)


def stage_alone(home: Home, settings: Settings, listener: Listener) -> Stage | None:
    """For the holder of the run lock."""
    listener = Shown(home, listener)
    if plan := choose(home, settings):
        try:
            begin(
                listener,
                f"Resuming stage {plan.resumes} as {plan.stage}"
                if plan.resumes
                else f"Starting stage {plan.stage}",
            )
            remove_scraps(home)
            # steps.py: regenerate, self-prompt, train, gate
            outcome = in_worker(_with_parent(plan), listener)
            if outcome.verdict.passed:
                begin(listener, "Promoting")
                promote(home, plan, outcome)
            else:
                reject(home, plan, outcome)
        except BaseException as error:
            abandon(home, plan, error)
            raise
    work.discard(home)
    remove_scraps(home)
    with opened(home) as database:
        buffer.delete_learned_text(database, settings.replay.keep_text_stages)  # compress
        return stages.latest(database) if plan else None


def in_worker(plan: Plan, listener: Listener) -> Outcome:
    outcome: Outcome = run_job(
        Job("siud.daemon.steps:make_candidate", plan, plan.cache), plan.settings, listener
    )
    return outcome


def _with_parent(plan: Plan) -> Plan:
    if not plan.parent:
        return plan
    return replace(plan, parent_general=recalled(versions.manifest(plan.parent).get("general", {})))


def promote(home: Home, plan: Plan, outcome: Outcome) -> None:
    with opened(home) as database:
        name = versions.next_name(home, stages.with_versions(database))
    _seal(home, plan, outcome, name)
    with opened(home) as database:
        with database.transaction():
            _judge(database, plan, outcome)
            stages.announce(database, plan.stage, name)
        (announced,) = stages.in_state(database, StageState.PROMOTING)
        finish_promotion(home, database, announced)


def reject(home: Home, plan: Plan, outcome: Outcome) -> None:
    """A whole candidate is kept until the next verdict, for a person to overrule this one."""
    tried = [passage.id for passage in plan.passages]
    missed = at_fault(plan.effort, outcome.verdict, set(tried), {entry.passage for entry in outcome.learned})
    if outcome.verdict.holds(Aspect.WHOLE):
        _seal(home, plan, outcome, None)
    with opened(home) as database, database.transaction():
        _judge(database, plan, outcome)
        stages.reject(database, plan.stage, tried, sorted(missed))


def _judge(database: Database, plan: Plan, outcome: Outcome) -> None:
    lost = {checkup.passage for checkup in outcome.checkups if checkup.health is Health.LOST}
    probes = [probe for probe in plan.probes if probe.passage not in lost]
    counts = (buffer.summary(database).held, len(outcome.learned))
    changes = Changes(
        tried=[passage.id for passage in plan.passages],
        learned=list(outcome.learned),
        probes=thinned(probes, outcome.probes, counts, Random(plan.seed)),
        checkups=list(outcome.checkups),
        retired=[old.entry.passage for old in plan.retiring],
        cleared=sorted({one.due.entry.passage for one in plan.withdrawn} - outcome.still_told),
        longest_rest=longest_rest(plan.effort.fade),
    )
    superseding.count_try(database, sorted(outcome.still_told))
    offer = changes if outcome.verdict.holds(Aspect.WHOLE) else None
    stages.judge(database, plan.stage, outcome.base, outcome.verdict, outcome.cost, outcome.samples, offer)


def _seal(home: Home, plan: Plan, outcome: Outcome, name: str | None) -> None:
    learned = {entry.passage for entry in outcome.learned}
    with opened(home) as database:
        read = articles.list_articles(database, [p.article for p in plan.passages if p.id in learned])
    about = {
        "version": name,
        "stage": plan.stage,
        "siud": installed("siud"),
        "base": outcome.base.name,
        "revision": outcome.base.revision,
        "parent": plan.parent and plan.parent.name,
        "articles": [article.citation() for article in read],
        "settings": plan.settings.of_learning(),
        "seed": plan.seed,
        "effort": vars(plan.effort),
        "verdict": outcome.verdict.as_json(),
        "general": recorded(outcome.general) if outcome.general else {},
        "cost": vars(outcome.cost),
    }
    versions.seal(plan.candidate, about)
    # A resumed stage's candidate has the number of the stage that began it.
    disk.move(plan.candidate, versions.candidate(home, plan.stage))


def abandon(home: Home, plan: Plan, error: BaseException) -> None:
    """Record why there is no verdict. A promotion that was announced is finished instead, by `opened`."""
    failed = isinstance(error, Exception) and not isinstance(error, StoppedError)
    why = str(error) if isinstance(error, SiudError) else brief(error) if failed else "it was stopped"
    if not work.trained_candidate(home) and not exists(plan.candidate / versions.MANIFEST):
        # First, since a full disk would also stop the record from being written.
        versions.remove_scrap(plan.candidate)
    with opened(home) as database:
        if stages.latest(database, StageState.RUNNING):
            stages.abandon(database, plan.stage, StageState.FAILED if failed else StageState.INTERRUPTED, why)
    remove_scraps(home)
