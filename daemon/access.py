"""How every command reaches the database: briefly, and after finishing what a crash left half done."""

import os
import pwd
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..configs.load import read_settings, text_with_model
from ..core.errors import BusyError, SettingsError, StoreError
from ..core.paths import exists
from ..core.stages import Move, Stage, StageState
from ..stores import disk, moves, stages, versions
from ..stores.database import Database, open_database
from ..stores.home import Home


def require_home(home: Home) -> None:
    if not exists(home.settings):
        raise StoreError(f"{home.root} is not a siud home; run `siud init`, or name another with --home")
    require_owner(home)


def require_owner(home: Home) -> None:
    """Even a look can write. Files that root left here would stop the owner's daemon."""
    if exists(home.state) and (owner := home.state.stat().st_uid) != os.geteuid():
        name = f"'#{owner}'"
        with suppress(KeyError):
            name = pwd.getpwuid(owner).pw_name
        raise StoreError(f"{home.root} belongs to another user; run siud as `sudo -u {name} siud …`")


@contextmanager
def opened(home: Home) -> Iterator[Database]:
    require_home(home)
    home.create()
    disk.keep_reserve(home.state / "reserve")
    with open_database(home.database) as database:
        for stage in stages.in_state(database, StageState.RUNNING, StageState.PROMOTING):
            if stage.state is StageState.PROMOTING:
                finish_promotion(home, database, stage)
            elif not disk.is_locked(home.run_lock):
                _bury(database, stage)
        for move in moves.unfinished(database):
            finish_move(home, database, move)
        yield database


def _bury(database: Database, stage: Stage) -> None:
    stages.abandon(database, stage.id, StageState.INTERRUPTED, "its process ended before it did")


def finish_promotion(home: Home, database: Database, stage: Stage) -> None:
    """The second half of every promotion. The first half holds the database, so no other sees it undone."""
    assert stage.version
    sealed = versions.candidate(home, stage.id)
    if not exists(sealed) and not exists(home.models / stage.version):
        stages.abandon(database, stage.id, StageState.INTERRUPTED, "its candidate was removed")
        return
    versions.install(home, sealed, stage.version)
    stages.conclude(database, stage.id)


def finish_move(home: Home, database: Database, move: Move) -> None:
    versions.link(home, move.link)
    # Settings that cannot be read or written must not stop every command. `status` then names the mismatch.
    with suppress(SettingsError, OSError):
        if read_settings(home.settings).model != move.base:
            disk.write_atomically(home.settings, text_with_model(home.settings, move.base))
    moves.conclude(database, move)


@contextmanager
def sole_run(home: Home, *, wait: bool = False) -> Iterator[None]:
    """Stages never overlap, with each other or with anything else that changes the versions."""
    # Taken with the database held, so that another command's look at the lock is not mistaken for a run.
    with opened(home):
        held = disk.lock(home.run_lock, wait=False)
    if not (held := held or (disk.lock(home.run_lock, wait=True) if wait else None)):
        raise BusyError(f"another siud is at work on the models in {home.root}; see `siud status`")
    with held:
        bury_orphans(home)
        yield


def bury_orphans(home: Home) -> None:
    """For the holder of the run lock, who knows that no stage is running."""
    with opened(home) as database:
        for stage in stages.in_state(database, StageState.RUNNING):
            _bury(database, stage)


@contextmanager
def taking_over(home: Home) -> Iterator[None]:
    """Stop any running stage, and keep others from starting. It needs no database."""
    asking = disk.lock(home.stop_lock, wait=True)
    assert asking
    with asking:
        held = disk.lock(home.run_lock, wait=True)
    assert held
    with held:
        yield
