"""Versions as GGUF files, each with an Ollama Modelfile."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..configs.schema import Settings
from ..core.errors import StoreError
from ..core.progress import Listener
from ..stores import disk, versions
from ..stores.home import Home
from .supervisor import Job, run_job

CURRENT, MODELFILE = "current.gguf", "Modelfile"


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
    if not file.parent.is_dir():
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
    if not (name := versions.linked(home)):
        for own in (CURRENT, MODELFILE):
            (home.exports / own).unlink(missing_ok=True)
        return
    if not (file := usual_file(home, name, kind)).exists():
        export(home, settings, name, kind, file, listener)
    _write(home.exports / MODELFILE, file.with_suffix(f".{MODELFILE}").read_text("utf-8"))
    disk.link(home.exports / CURRENT, file.name)


def outlived(home: Home, kept: set[str]) -> list[Path]:
    """The exports of versions that are gone, but for the one that the link names."""
    with suppress(OSError):
        kept = kept | {(home.exports / CURRENT).readlink().name.partition(".")[0]}
    own = (file for suffix in ("gguf", MODELFILE) for file in home.exports.glob(f"v[0-9]*.*.{suffix}"))
    return sorted(file for file in own if file.name.partition(".")[0] not in kept)
