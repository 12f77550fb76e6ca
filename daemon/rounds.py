"""All that goes with a stage, whether the daemon or `run --once` starts it."""

from collections.abc import Callable

from ..configs.schema import Settings
from ..core.progress import Listener
from ..core.stages import Stage
from ..stores import queue
from ..stores.home import Home
from .access import opened, sole_run
from .gc import collect
from .live import Shown
from .rollback import repair
from .stage import stage_alone


def keep_house(home: Home, settings: Settings, listener: Listener, warn: Callable[[str], None]) -> None:
    """For the holder of the run lock. Room is made first, since a repair has to write."""
    collect(home, settings)
    repair(home, settings, Shown(home, listener), warn)


def learn(
    home: Home, settings: Settings, listener: Listener, warn: Callable[[str], None], *, wait: bool
) -> Stage | None:
    """None if nothing is queued or learning is paused. Without `wait`, a busy home raises BusyError."""
    with sole_run(home, wait=wait):
        keep_house(home, settings, listener, warn)
        with opened(home) as database:
            if queue.backlog(database).paused:
                return None
        stage = stage_alone(home, settings, listener)
        collect(home, settings)
        return stage
