"""The checkpoint directory: candidates, versions with their manifests, and the `current` link."""

import hashlib
import json
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..core.errors import brief
from . import disk
from .home import Home

MANIFEST = "manifest.json"
MANIFEST_FORMAT = 1


def names(home: Home) -> list[str]:
    found = (path.name for path in home.models.glob("v*") if re.fullmatch(r"v\d{4,}", path.name))
    return sorted(found, key=lambda name: int(name[1:]))


def next_name(home: Home) -> str:
    return f"v{max((int(name[1:]) for name in names(home)), default=0) + 1:04}"


def linked(home: Home) -> str | None:
    """The version that `current` names, whether or not it exists."""
    return home.current.readlink().name if home.current.is_symlink() else None


def candidate(home: Home, stage: int) -> Path:
    return home.models / f".candidate-{stage}"


def scraps(home: Home) -> list[Path]:
    return sorted(home.models.glob(".candidate-*"))


def remove_scraps(home: Home) -> None:
    for scrap in scraps(home):
        shutil.rmtree(scrap, ignore_errors=True)


def _digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def seal(directory: Path, about: Mapping[str, object]) -> None:
    """Add the manifest with every file's hash, let anyone read them (safetensors does not), and flush."""
    hashes = {file.name: _digest(file) for file in sorted(directory.iterdir())}
    whole = {"format": MANIFEST_FORMAT, **about, "files": hashes}
    (directory / MANIFEST).write_text(json.dumps(whole, indent=2) + "\n")
    for path in (*directory.iterdir(), directory):
        path.chmod(0o755 if path.is_dir() else 0o644)
        disk.flush(path)
    disk.flush(directory.parent)


def install(home: Home, sealed: Path, name: str) -> None:
    """Give a candidate its version's name and move the link. Safe to repeat from any point."""
    if not (home.models / name).exists():
        disk.move(sealed, home.models / name)
    link = home.models / ".current.new"
    link.unlink(missing_ok=True)
    # Relative, so that the home can be moved or mounted elsewhere.
    link.symlink_to(name)
    disk.move(link, home.current)


def manifest(directory: Path) -> dict[str, Any]:
    return dict(json.loads((directory / MANIFEST).read_bytes()))


def damage(directory: Path) -> list[str]:
    """How a version differs from its manifest."""
    if not directory.is_dir():
        return [f"{directory} is missing"]
    try:
        hashes = dict(manifest(directory)["files"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        return [f"{directory / MANIFEST} cannot be read: {brief(error)}"]
    found = []
    for name, expected in hashes.items():
        try:
            if _digest(directory / name) != expected:
                found.append(f"{directory / name} has changed since it was promoted")
        except OSError as error:
            found.append(f"{directory / name} cannot be read: {brief(error)}")
    return found
