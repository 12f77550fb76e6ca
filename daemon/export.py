"""Versions as GGUF files, each with an Ollama Modelfile."""

import re
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from ..configs.schema import Settings
from ..core.errors import StoreError
from ..core.paths import exists, is_dir, matching
from ..core.progress import Listener
from ..stores import disk, versions
from ..stores.home import Home
from .supervisor import Job, run_job

CURRENT, MODELFILE = "current.gguf", "Modelfile"
# A user may keep other files there.
_OWN = re.compile(r"\.?(v\d{4,})\.(?:f16|q8_0)\.(?:gguf|Modelfile)(?:\.new)?")


@dataclass(frozen=True)
class Export:
    version: Path
    kind: str
    file: Path
    named: str
    """What the Modelfile calls it."""


def export(home: Home, settings: Settings, name: str, kind: str, file: Path, listener: Listener) -> Path:
    """The file appears whole or not at all. Returns the Modelfile beside it."""
    if damage := versions.damage(home.models / name):
        raise StoreError(f"{damage[0]}, so it is not exported")
    if not is_dir(file.parent):
        file.parent.mkdir(parents=True)
        file.parent.chmod(0o755)
    partial, modelfile = file.with_name(f".{file.name}.new"), file.with_suffix(f".{MODELFILE}")
    job = Job("siud.daemon.errands:to_gguf", Export(home.models / name, kind, partial, file.name), home.state)
    try:
        text = run_job(job, settings.alone().on_cpu(), listener)[0]
        partial.chmod(0o644)
        disk.flush(partial)
        _write(modelfile, text)
        disk.move(partial, file)
    finally:
        partial.unlink(missing_ok=True)
    return modelfile


def _write(file: Path, text: str) -> None:
    disk.write_atomically(file, text)
    file.chmod(0o644)


def usual_file(home: Home, name: str, kind: str) -> Path:
    return home.exports / f"{name}.{kind}.gguf"


def follow_link(home: Home, settings: Settings, listener: Listener) -> None:
    """Make `current.gguf` the current version's, if the settings ask for one."""
    if not (kind := settings.export.gguf):
        return
    with ExitStack() as undo:
        # No file is better than that of a version which has been rolled back.
        for own in (CURRENT, MODELFILE):
            undo.callback((home.exports / own).unlink, missing_ok=True)
        if name := versions.linked(home):
            if not exists(file := usual_file(home, name, kind)):
                export(home, settings, name, kind, file, listener)
            _write(home.exports / MODELFILE, file.with_suffix(f".{MODELFILE}").read_text("utf-8"))
            disk.link(home.exports / CURRENT, file.name)
            undo.pop_all()


def outlived(home: Home, kept: set[str]) -> list[Path]:
    """The exports of versions that are gone, but for the one that the link names."""
    with suppress(OSError):
        kept = kept | {(home.exports / CURRENT).readlink().name.partition(".")[0]}
    found = ((file, _OWN.fullmatch(file.name)) for file in matching(home.exports, "*"))
    return [file for file, own in found if own and own[1] not in kept]
