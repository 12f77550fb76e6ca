"""The first step of a stage: what it learns, replays and retires, and with what effort."""

from ..configs.schema import Settings
from ..core.errors import SettingsError, StoreError
from ..core.learning import Source
from ..core.stages import StageState
from ..gate.remedy import effort_after, must_retire
from ..replay.schedule import forced_count, most_retired
from ..stores import articles, buffer, retiring, stages, versions
from ..stores.home import Home
from .access import opened
from .check import link_problem, must_hold
from .plan import Plan


def choose(home: Home, settings: Settings) -> Plan | None:
    """None if nothing is queued. Otherwise the stage is on record as running."""
    questions = must_hold(home, settings)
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
        effort = effort_after(stages.since_promotion(database), retry=articles.all_tried(database))
        if not (passages := articles.next_passages(database, settings.stage.passages)[: effort.passages]):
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
        stage = stages.begin(database, len(passages), effort)
        return Plan(
            stage=stage,
            seed=settings.seed + stage,
            settings=settings,
            base=base,
            passages=tuple(passages),
            candidate=versions.candidate(home, stage),
            cache=home.state,
            effort=effort,
            parent=home.models / parent.version if parent and parent.version else None,
            due=tuple(buffer.due(database, budget, sorted(gone), early=effort.replay > 1)),
            retiring=tuple(leaving),
            stored=tuple(buffer.questions(database)),
            probes=tuple(probe for probe in buffer.probes(database) if probe.passage not in gone),
            longest_probed=buffer.longest_probed(database),
            must_hold=questions,
        )
