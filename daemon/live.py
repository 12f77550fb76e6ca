"""What is going on right now, for other commands to see. None of it has to survive a crash."""

import json
import os
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..core.errors import StoppedError
from ..core.progress import Listener, Progress
from ..stores import disk
from ..stores.home import Home

WRITE_SECONDS = 1.0


@dataclass(frozen=True)
class Step:
    progress: Progress
    seconds: float


@dataclass(frozen=True)
class Presence:
    """Of the daemon. It removes this when it is stopped, so without its lock it has died."""

    pid: int
    troubles: list[str]


def _write(file: Path, record: object) -> None:
    # A full disk is no reason to stop.
    with suppress(OSError):
        (fresh := file.with_suffix(".new")).write_text(json.dumps(record))
        fresh.replace(file)


def _read(file: Path) -> Any:
    with suppress(FileNotFoundError, ValueError):
        return json.loads(file.read_bytes())
    return None


class Shown:
    """A stage's listener. It shows the step to `siud status`, and stops the stage if a command asks."""

    def __init__(self, home: Home, listener: Listener) -> None:
        self._home = home
        self._listener = listener
        self._step = ""
        self._began = self._written = 0.0

    def __call__(self, progress: Progress) -> None:
        now = time.monotonic()
        if fresh := progress.step != self._step:
            self._step, self._began = progress.step, now
        if fresh or now - self._written >= WRITE_SECONDS:
            self._written = now
            _write(self._home.state / "step.json", asdict(progress) | {"seconds": now - self._began})
            if disk.is_locked(self._home.stop_lock):
                raise StoppedError("another command stopped it")
        self._listener(progress)


def read_step(home: Home) -> Step | None:
    if not (record := _read(home.state / "step.json")):
        return None
    seconds = record.pop("seconds")
    return Step(Progress(**record), seconds)


def show_presence(home: Home, troubles: list[str]) -> None:
    _write(home.state / "daemon.json", asdict(Presence(os.getpid(), troubles)))


def end_presence(home: Home) -> None:
    (home.state / "daemon.json").unlink(missing_ok=True)


def read_presence(home: Home) -> Presence | None:
    record = _read(home.state / "daemon.json")
    return Presence(**record) if record else None
