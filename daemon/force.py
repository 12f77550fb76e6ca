"""A person's promotion of a rejected candidate."""

from ..configs.schema import Settings
from ..core.errors import StoreError
from ..core.stages import Stage, StageState
from ..stores import buffer, stages, versions
from ..stores.home import Home
from . import work
from .access import bury_orphans, finish_promotion, opened, taking_over
from .check import require_link


def force(home: Home, settings: Settings, number: int, reason: str) -> Stage:
    # Once before any stage is stopped for it.
    _require_offer(home, number)
    with taking_over(home):
        bury_orphans(home)
        _require_offer(home, number)
        candidate = versions.candidate(home, number)
        if damage := versions.damage(candidate):
            raise StoreError(f"{damage[0]}, so stage {number} cannot be promoted")
        work.discard(home)
        with opened(home) as database:
            name = versions.next_name(home, stages.with_versions(database))
            versions.amend(candidate, {"version": name, "override": reason})
            stages.announce(database, number, name, reason)
            (announced,) = stages.in_state(database, StageState.PROMOTING)
            finish_promotion(home, database, announced)
            buffer.delete_learned_text(database, settings.replay.keep_text_stages)
            promoted = stages.numbered(database, number)
    assert promoted
    return promoted


def _require_offer(home: Home, number: int) -> None:
    require_link(home)
    with opened(home) as database:
        stage, offer = stages.numbered(database, number), stages.offered(database)
    if not stage:
        raise StoreError(f"there is no stage {number}; `siud stages` lists them")
    if stage.version:
        raise StoreError(
            f"stage {number} was promoted already; `siud rollback {stage.version}` goes back to it"
        )
    if stage.state is not StageState.REJECTED:
        raise StoreError(f"stage {number} has no verdict, and so no candidate")
    if stage != offer:
        raise StoreError(
            f"stage {number}'s candidate is gone: only the last one rejected is kept, and only if it is whole"
        )
