"""A run's directory. Each step's result is written there whole, so that a run goes on where it stopped."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import UsageError
from ..core.paths import exists
from ..stores import disk

_MARK = "bench.json"


def digest(*parts: object) -> str:
    """Of values whose `repr` says all that there is to say."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Notebook:
    directory: Path

    def kept(self, name: str, work: Callable[[], object]) -> Any:
        """As JSON gives it back, the first time too."""
        file = self.directory / "steps" / f"{name}.json"
        if not exists(file):
            text = json.dumps(work())
            file.parent.mkdir(exist_ok=True)
            disk.write_atomically(file, text)
        return json.loads(file.read_bytes())


@contextmanager
def open_notebook(directory: Path, design: str) -> Iterator[Notebook]:
    """`design` stands for all that makes one run's steps useless to another."""
    mark = directory / _MARK
    # Its owner's alone, since it holds the documents.
    directory.mkdir(0o700, parents=True, exist_ok=True)
    if not exists(mark):
        if any(not path.name.startswith(f".{_MARK}") for path in directory.iterdir()):
            raise UsageError(f"{directory} holds other files; give --out a new or empty directory")
        disk.write_atomically(mark, json.dumps({"design": design}))
    if json.loads(mark.read_bytes())["design"] != design:
        raise UsageError(
            f"{directory} holds a run with other documents, sets or settings, or by another release of siud; "
            "give --out a new directory"
        )
    if not (held := disk.lock(directory / "bench.lock", wait=False)):
        raise UsageError(f"another `siud bench` is at work in {directory}")
    with held:
        yield Notebook(directory)
