"""Going back to an earlier version, or over to another base. What is undone is queued again."""

from collections.abc import Callable
from datetime import UTC, datetime

from ..configs.schema import Settings
from ..core.errors import StoreError
from ..core.progress import Listener, begin
from ..core.stages import Move, MoveKind, StageState
from ..stores import moves, snapshots, stages, versions
from ..stores.home import Home
from . import work
from .access import bury_orphans, finish_move, opened, taking_over
from .check import link_problem, require_link
from .plan import Salvage
from .supervisor import Job, run_job

BASE = "base"


def rollback(home: Home, settings: Settings, wanted: str | None, listener: Listener) -> Move | None:
    """To a version, to `BASE`, or to the current one's parent. None if that is where it stands."""
    # Once before any stage is stopped for it.
    _target(home, wanted)
    with taking_over(home):
        bury_orphans(home)
        target = _target(home, wanted)
        with opened(home) as database:
            parent = stages.latest(database, StageState.PROMOTED)
        if target == versions.linked(home) == (parent and parent.version):
            return None
        if target:
            begin(listener, f"Verifying {target}")
            if damage := versions.damage(home.models / target):
                raise StoreError(f"{damage[0]}; choose another version")
        return _move(home, settings, MoveKind.ROLLBACK, target, listener)


def _target(home: Home, wanted: str | None) -> str | None:
    require_link(home)
    with opened(home) as database:
        taken = snapshots.taken(database)
        kept = [name for name in versions.names(home) if name in taken]
        current, promoted = moves.standing(database)[0], stages.latest(database, StageState.PROMOTED)
        line = list(stages.lineage(database, current))
    if wanted == BASE:
        return None
    choices = ", ".join([BASE, *kept])
    if wanted is not None:
        if (name := versions.spelled(wanted)) not in kept:
            raise StoreError(f"there is no version {name} to go back to; choose one of {choices}")
        return name
    if not current:
        raise StoreError("no version is current, so there is nothing to roll back")
    # In a rebase the current version is no longer a parent, and going back makes it one again.
    if not (earlier := [name for name in line[bool(promoted) :] if name in kept]):
        raise StoreError(f"no version before {current} is kept; name one of {choices}")
    return earlier[0]


def repair(home: Home, settings: Settings, listener: Listener, warn: Callable[[str], None]) -> None:
    """Leave a damaged version for the last whole one before it. For the holder of the run lock."""
    with opened(home) as database:
        current, promoted = moves.standing(database)[0], stages.latest(database, StageState.PROMOTED)
        taken = snapshots.taken(database)
        earlier = [name for name in stages.lineage(database, current) if name in taken and name != current]
    if not current or current != versions.linked(home):
        return
    begin(listener, f"Verifying {current}")
    if not (damage := versions.damage(home.models / current)):
        return
    whole = next((name for name in earlier if not versions.damage(home.models / name)), None)
    warn(f"{damage[0]}; going back to {whole or 'the base'}")
    if promoted or not whole:
        _move(home, settings, MoveKind.REPAIR, whole, listener)
    else:
        # The old base's versions only stand in until the new one has its first.
        _make(home, MoveKind.REBASE, whole, settings.model, {}, 0, 0)


def rebase(home: Home, settings: Settings, model: str, listener: Listener) -> Move:
    """The link stays on the old base's version until the new base has one of its own."""
    # A TPU belongs to the running stage, and the check has no need of it.
    run_job(Job("siud.daemon.errands:try_model", model, home.state), settings.alone().on_cpu(), listener)
    with taking_over(home):
        bury_orphans(home)
        with opened(home) as database:
            if problem := link_problem(home, moves.standing(database)[0]):
                raise StoreError(problem)
        texts, requeued, lost = _salvage(home, settings, None, listener)
        return _make(home, MoveKind.REBASE, versions.linked(home), model, texts, requeued, lost)


def _move(home: Home, settings: Settings, kind: MoveKind, target: str | None, listener: Listener) -> Move:
    texts, requeued, lost = _salvage(home, settings, target, listener)
    base = str(versions.manifest(home.models / target)["base"]) if target else settings.model
    return _make(home, kind, target, base, texts, requeued, lost)


def _salvage(
    home: Home, settings: Settings, target: str | None, listener: Listener
) -> tuple[dict[int, str], int, int]:
    """The texts that are regenerated, and how many passages will be queued again or cannot be."""
    with opened(home) as database:
        wanting = snapshots.needing_text(database, target, versions.names(home))
        staying = snapshots.passages_of(database, target)
    texts: dict[int, str] = {}
    if gone := tuple(old for old in wanting if old.text is None):
        present = [home.models / name for name in reversed(versions.names(home))]
        present.sort(key=lambda directory: directory.name != versions.linked(home))
        job = Job("siud.daemon.errands:salvage", Salvage(gone, tuple(present), settings.seed), home.state)
        texts = run_job(job, settings.alone(), listener)
    leaving = [old for old in wanting if old.entry.passage not in staying]
    lost = sum(old.text is None and old.entry.passage not in texts for old in leaving)
    return texts, len(leaving) - lost, lost


def _make(
    home: Home, kind: MoveKind, link: str | None, base: str, texts: dict[int, str], requeued: int, lost: int
) -> Move:
    work.discard(home)
    with opened(home) as database:
        last = stages.last_number(database)
        move = Move(kind, datetime.now(UTC), versions.linked(home), link, base, last, requeued, lost)
        with database.transaction():
            snapshots.give_text(database, texts)
            moves.announce(database, move)
        finish_move(home, database, move)
    return move
