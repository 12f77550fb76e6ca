"""How every command reaches the database: briefly, and after finishing what a crash left half done."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..core.errors import StoreError
from ..core.stages import Stage, StageState
from ..stores import disk, stages, versions
from ..stores.database import Database, open_database
from ..stores.home import Home


def require_home(home: Home) -> None:
    if not home.settings.exists():
        raise StoreError(f"{home.root} is not a siud home; run `siud init`, or name another with --home")


@contextmanager
def opened(home: Home) -> Iterator[Database]:
    require_home(home)
    home.create()
    with open_database(home.database) as database:
        for stage in stages.in_state(database, StageState.RUNNING, StageState.PROMOTING):
            if stage.state is StageState.PROMOTING:
                finish_promotion(home, database, stage)
            elif not _running(home):
                stages.abandon(database, stage.id, StageState.INTERRUPTED, "its process ended before it did")
        yield database


def finish_promotion(home: Home, database: Database, stage: Stage) -> None:
    """The second half of every promotion. The first half holds the database, so no other sees it undone."""
    assert stage.version
    sealed = versions.candidate(home, stage.id)
    if not sealed.exists() and not (home.models / stage.version).exists():
        stages.abandon(database, stage.id, StageState.INTERRUPTED, "its candidate was removed")
        return
    versions.install(home, sealed, stage.version)
    stages.conclude(database, stage.id)


def _running(home: Home) -> bool:
    free = disk.lock(home.state / "run.lock", wait=False)
    if free:
        free.close()
    return free is None


@contextmanager
def sole_run(home: Home) -> Iterator[None]:
    """Stages never overlap."""
    # Taken with the database held, so that another command's look at the lock is not mistaken for a run.
    with opened(home):
        held = disk.lock(home.state / "run.lock", wait=False)
    if held is None:
        raise StoreError(f"another siud is running a stage in {home.root}; wait for it, or see `siud status`")
    with held:
        yield
