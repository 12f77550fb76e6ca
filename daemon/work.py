"""A stage's finished steps, kept until its verdict so that an interrupted one need not start again."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version as installed
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ..core.paths import exists, is_dir
from ..core.progress import Listener, Stopwatch
from ..stores import disk
from ..stores.home import Home
from .plan import Plan

PLAN, TRAINED, _SECONDS = "plan", "trained", "seconds"


def _file(directory: Path, step: str) -> Path:
    # Another release's steps are never read, so their format is free to change.
    return directory / f"{step}-{installed('siud')}.json"


def load[T](directory: Path | None, step: str, kind: type[T]) -> T | None:
    with suppress(FileNotFoundError, ValidationError):
        if directory:
            return TypeAdapter(kind).validate_json(_file(directory, step).read_bytes())
    return None


def save(directory: Path | None, step: str, result: object) -> None:
    if directory:
        disk.write_atomically(_file(directory, step), TypeAdapter(type(result)).dump_json(result).decode())


class Journal:
    """A worker's steps and their seconds. `lead` has one process of a team do the I/O."""

    def __init__(
        self, directory: Path | None, lead: Callable[[Callable[[], Any]], Any], listener: Listener
    ) -> None:
        self._directory = directory
        self._lead = lead
        self.stopwatch = Stopwatch(listener, lead(lambda: load(directory, _SECONDS, dict[str, float])) or {})

    def kept[T](self, step: str, kind: type[T], do: Callable[[], T]) -> T:
        """A step's result from an earlier try, or else made now."""
        result: T | None = self._lead(lambda: load(self._directory, step, kind))
        if result is None:
            result = do()
            self._lead(lambda: save(self._directory, _SECONDS, self.stopwatch.read()))
            self._lead(lambda: save(self._directory, step, result))
        return result


def start(home: Home, plan: Plan) -> None:
    discard(home)
    home.work.mkdir()
    save(home.work, PLAN, plan)


def discard(home: Home) -> None:
    # The plan goes first: without it no other step is used.
    _file(home.work, PLAN).unlink(missing_ok=True)
    shutil.rmtree(home.work, ignore_errors=True)


def unfinished(home: Home) -> Plan | None:
    return load(home.work, PLAN, Plan)


def trained_candidate(home: Home) -> Path | None:
    """The unfinished stage's, if it was saved whole."""
    marker = _file(home.work, TRAINED)
    if (plan := unfinished(home)) and exists(marker) and is_dir(plan.candidate):
        return plan.candidate
    marker.unlink(missing_ok=True)
    return None
