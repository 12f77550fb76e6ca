"""Results go to standard output; progress and problems to standard error. Nothing printed is markup."""

import json
import shutil
import sys
import time
from datetime import datetime

from ..core.progress import Progress
from ..core.telling import describe, duration
from ..core.text import printable

# Between the lines that a log gets for one step.
LOG_SECONDS = 15


def say(text: str) -> None:
    print(printable(text), flush=True)


def note(text: str) -> None:
    print(("\r\x1b[K" if sys.stderr.isatty() else "") + printable(text), file=sys.stderr, flush=True)


def warn(problem: str) -> None:
    note(f"siud: {problem}")


def say_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=datetime.isoformat))


class ProgressLines:
    """A line that is redrawn on a terminal, and a line now and then in a log."""

    def __init__(self, *, announce: bool = True) -> None:
        """Without `announce`, a log gets nothing of a step that is quick."""
        self._announce = announce
        self._step = ""
        self._last: Progress | None = None
        self._began = self._shown = 0.0

    def __enter__(self) -> "ProgressLines":
        return self

    def __exit__(self, *_: object) -> None:
        if sys.stderr.isatty():
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    def __call__(self, progress: Progress) -> None:
        now, live = time.monotonic(), sys.stderr.isatty()
        if progress.step != self._step:
            if live and self._announce and self._step:
                note(f"{self._step}: {duration(now - self._began)}")
            self._step, self._began, self._shown = progress.step, now, now
            if not (live or self._announce):
                return
        elif now - self._shown < (0.2 if live else LOG_SECONDS) or progress == self._last:
            return
        self._shown, self._last = now, progress
        line = describe(progress, now - self._began)
        if live:
            print(
                f"\r\x1b[K{line[: shutil.get_terminal_size().columns - 1]}",
                end="",
                file=sys.stderr,
                flush=True,
            )
        else:
            note(line)
