"""The adapter of the memory's writer: one file, named by a record that is replaced in one step."""

import json
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ..core.learning import Source
from ..core.paths import exists, matching
from . import disk, versions
from .home import Home

RECORD, FORMAT = "writer.json", 1


def candidate(home: Home) -> Path:
    home.writer.mkdir(0o700, exist_ok=True)
    return home.writer / "candidate.safetensors"


def in_use(home: Home, base: Source) -> Path | None:
    """None if there is none for this base. One that has not been pinned yet is known by its name."""
    with suppress(FileNotFoundError):
        record = json.loads((home.writer / RECORD).read_bytes())
        if record["base"] == base.name and base.revision in (None, record["revision"]):
            return home.writer / str(record["file"])
    return None


def adopt(home: Home, base: Source, about: Mapping[str, object]) -> None:
    disk.flush(candidate(home))
    name = f"{versions.digest(candidate(home))}.safetensors"
    disk.move(candidate(home), home.writer / name)
    record = {"format": FORMAT, "file": name, "base": base.name, "revision": base.revision, **about}
    disk.write_atomically(home.writer / RECORD, json.dumps(record, indent=2) + "\n")
    for file in matching(home.writer, "*.safetensors"):
        if file.name != name:
            file.unlink()


def files(home: Home) -> list[Path]:
    """For a backup: the adapter, and then its record. Nothing if it is damaged."""
    record = home.writer / RECORD
    return (
        [home.writer / json.loads(record.read_bytes())["file"], record]
        if exists(record) and not damage(home)
        else []
    )


def bring_in(home: Home, backup: Path) -> None:
    if exists(backup / RECORD):
        record = json.loads((backup / RECORD).read_bytes())
        shutil.copyfile(backup / record.pop("file"), candidate(home))
        adopt(home, Source(record["base"], record["revision"]), record)


def damage(home: Home) -> list[str]:
    """The file's name is its hash."""
    if not exists(home.writer / RECORD):
        return []
    with suppress(OSError, ValueError, KeyError, TypeError):
        file = home.writer / json.loads((home.writer / RECORD).read_bytes())["file"]
        if versions.digest(file) == file.stem:
            return []
    return [f"the memory's adapter is damaged; remove {home.writer}, or run `siud memory train` again"]
