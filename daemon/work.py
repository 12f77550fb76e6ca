"""A stage's finished steps, kept until its verdict so that an interrupted one need not start again."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version as installed
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from ..stores import disk
from ..stores.home import Home
from .plan import Plan

T = TypeVar("T")

PLAN, TRAINED = "plan", "trained"


def _file(directory: Path, step: str) -> Path:
    # Another release's steps are never read, so their format is free to change.
    return directory / f"{step}-{installed('siud')}.json"


def load(directory: Path | None, step: str, kind: type[T]) -> T | None:
    with suppress(FileNotFoundError, ValidationError):
        if directory:
            return TypeAdapter(kind).validate_json(_file(directory, step).read_bytes())
    return None


def save(directory: Path | None, step: str, result: object) -> None:
    if directory:
        disk.write_atomically(_file(directory, step), TypeAdapter(type(result)).dump_json(result).decode())


def kept(
    directory: Path | None,
    step: str,
    kind: type[T],
    do: Callable[[], T],
    lead: Callable[[Callable[[], T | None]], T | None],
) -> T:
    """A step's result from an earlier try, or else made now. `lead` has one process of a team do the I/O."""
    if (result := lead(lambda: load(directory, step, kind))) is None:
        result = do()
        lead(lambda: save(directory, step, result))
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
    if (plan := unfinished(home)) and marker.exists() and plan.candidate.is_dir():
        return plan.candidate
    marker.unlink(missing_ok=True)
    return None
