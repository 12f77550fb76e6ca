"""The first step of a stage: what it learns, replays and retires, and with what effort."""

from dataclasses import replace

from ..configs.schema import Settings
from ..core.errors import SettingsError, StoreError
from ..core.learning import Source
from ..core.stages import StageState
from ..gate.remedy import effort_after, must_retire, with_fade
from ..replay.schedule import forced_count, longest_rest, most_retired
from ..stores import buffer, moves, queue, retiring, stages, superseding, versions
from ..stores.database import Database
from ..stores.home import Home
from . import work
from .access import opened
from .check import base_problem, link_problem, must_hold
from .plan import Plan

# After so many failures, the finished steps may be their cause.
MAX_RESUMED_FAILURES = 3
# To withdraw a passage costs about a quarter of what it costs to learn one.
WITHDRAWN_FOR_NEW = 4


def choose(home: Home, settings: Settings) -> Plan | None:
    """None if nothing is queued. Otherwise the stage is on record as running."""
    questions = must_hold(home, settings)
    with opened(home) as database:
        version, base = moves.standing(database)
        if problem := link_problem(home, version):
            raise StoreError(problem)
        if problem := base_problem(base, settings):
            raise SettingsError(problem)
        queue.trim(database, settings.ingest.max_queued)
        if not (plan := _fresh(home, database, settings)):
            return None
        plan = replace(plan, must_hold=questions)
        if (earlier := work.unfinished(home)) and _still_stands(database, earlier, plan):
            plan = replace(earlier, stage=plan.stage, settings=settings, resumes=earlier.stage)
        else:
            work.start(home, plan)
        stages.begin(
            database, plan.stage, len(plan.passages), plan.effort, plan.parent.name if plan.parent else None
        )
        return plan


def _still_stands(database: Database, earlier: Plan, fresh: Plan) -> bool:
    judged = stages.latest(database, StageState.PROMOTED, StageState.REJECTED, StageState.UNDONE)
    grounds = [(p.settings.of_learning(), p.base, p.parent, p.cache, p.must_hold) for p in (earlier, fresh)]
    return (
        grounds[0] == grounds[1]
        and earlier.stage > (judged.id if judged else 0)
        and stages.failures_since(database, earlier.stage) < MAX_RESUMED_FAILURES
        and queue.holds(database, earlier.passages)
        and not superseding.any_among(database, [old.entry.passage for old in earlier.due])
    )


def _fresh(home: Home, database: Database, settings: Settings) -> Plan | None:
    parent = stages.latest(database, StageState.PROMOTED)
    effort = effort_after(stages.since_promotion(database), retry=queue.all_tried(database))
    effort = with_fade(effort, parent.verdict if parent else None, settings.gate.max_drift)
    passages = queue.next_passages(database, settings.stage.passages)[: effort.passages or None]
    withdrawn = []
    if parent and parent.version:
        most = WITHDRAWN_FOR_NEW * (effort.passages or settings.stage.passages)
        withdrawn = superseding.pending(database, [passage.id for passage in passages], parent.version, most)
    if not (passages or withdrawn):
        return None
    budget = settings.replay.passages
    held = buffer.summary(database)
    if shares := must_retire(effort):
        leaving = retiring.oldest(
            database, held.load, shares * forced_count(held.held, settings.stage.passages)
        )
    else:
        leaving = retiring.oldest(database, held.load - budget, most_retired(len(passages)))
    gone = {old.entry.passage for old in leaving}
    heirs = [heir for one in withdrawn for heir in one.heirs]
    early = effort.replay > 1 or longest_rest(effort.fade) == 1
    stage = stages.last_number(database) + 1
    return Plan(
        stage=stage,
        seed=settings.seed + stage,
        settings=settings,
        base=parent.base if parent and parent.base else Source(settings.model),
        passages=tuple(passages),
        candidate=versions.candidate(home, stage),
        cache=home.state,
        work=home.work,
        effort=effort,
        parent=home.models / parent.version if parent and parent.version else None,
        due=tuple(buffer.due(database, budget, sorted(gone), early=early, first=heirs)),
        retiring=tuple(leaving),
        withdrawn=tuple(withdrawn),
        stored=tuple(buffer.questions(database)),
        probes=tuple(probe for probe in buffer.probes(database) if probe.passage not in gone),
        longest_probed=buffer.longest_probed(database),
    )
