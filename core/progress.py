"""How long work reports itself, whoever is listening."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

type Tick = Callable[[int, int], None]
"""Called with the work done so far and the work in all."""


@dataclass(frozen=True)
class Progress:
    step: str
    done: int
    total: int


type Listener = Callable[[Progress], None]


def unheard(*_: object) -> None:
    """A tick or listener for when nobody watches."""


class Stopwatch:
    """A listener that passes everything on, and adds up the seconds of each step."""

    def __init__(self, listener: Listener, earlier: Mapping[str, float]) -> None:
        self._listener = listener
        self._seconds = dict(earlier)
        self._step: str | None = None
        self._since = 0.0

    def __call__(self, progress: Progress) -> None:
        self.read()
        self._step = progress.step
        self._listener(progress)

    def read(self) -> dict[str, float]:
        now = time.monotonic()
        if self._step:
            self._seconds[self._step] = self._seconds.get(self._step, 0.0) + now - self._since
        self._since = now
        return {step: round(seconds, 1) for step, seconds in self._seconds.items()}


def prefixed(listener: Listener, about: str) -> Listener:
    return lambda progress: listener(Progress(f"{about}: {progress.step}", progress.done, progress.total))


def begin(listener: Listener, step: str) -> Tick:
    """Announce a step, and return the tick for it."""
    listener(Progress(step, 0, 0))
    return lambda done, total: listener(Progress(step, done, total))
