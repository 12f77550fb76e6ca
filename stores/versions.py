"""The checkpoint directory: candidates, versions with their manifests, and the `current` link."""

import errno
import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core.errors import brief
from ..core.paths import exists, is_dir, is_file, is_symlink, matching
from . import disk
from .card import CARD, card_text
from .home import Home

MANIFEST = "manifest.json"
MANIFEST_FORMAT = 1


def names(home: Home) -> list[str]:
    found = (path.name for path in matching(home.models, "v*") if re.fullmatch(r"v\d{4,}", path.name))
    return sorted(found, key=lambda name: int(name[1:]))


def next_name(home: Home, recorded: Iterable[str]) -> str:
    """A removed version's name is never given again."""
    return f"v{max((int(name[1:]) for name in [*names(home), *recorded]), default=0) + 1:04}"


def spelled(name: str) -> str:
    """v0003 may be typed as v3 or 3."""
    return f"v{int(number[1]):04}" if (number := re.fullmatch(r"v?([0-9]{1,9})", name)) else name


def linked(home: Home) -> str | None:
    """The version that `current` names, whether or not it exists."""
    return home.current.readlink().name if is_symlink(home.current) else None


def candidate(home: Home, stage: int) -> Path:
    return home.models / f".candidate-{stage}"


def scraps(home: Home) -> list[Path]:
    """Candidates, and what was being copied in or removed."""
    return matching(home.models, ".candidate-*", ".scrap-*")


def remove_scrap(scrap: Path) -> None:
    shutil.rmtree(scrap, ignore_errors=True)


def vacant_scrap(home: Home, name: str) -> Path:
    remove_scrap(scrap := home.models / f".scrap-{name}")
    return scrap


def remove(home: Home, name: str) -> None:
    """It loses its name first, so that nobody finds a part of it."""
    disk.move(home.models / name, scrap := vacant_scrap(home, name))
    remove_scrap(scrap)


def size(directory: Path) -> int:
    total = 0
    for folder, _, files in os.walk(directory):
        for name in files:
            # A running stage may be removing it.
            with suppress(FileNotFoundError):
                total += Path(folder, name).lstat().st_size
    return total


def digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def seal(directory: Path, about: Mapping[str, object]) -> None:
    """Add the model card, and the manifest with every file's hash."""
    (directory / CARD).write_text(card_text(about), "utf-8")
    hashes = {file.name: digest(file) for file in sorted(directory.iterdir()) if file.name != MANIFEST}
    whole = {"format": MANIFEST_FORMAT, **about, "files": hashes}
    (directory / MANIFEST).write_text(json.dumps(whole, indent=2) + "\n")
    publish(directory)


def amend(directory: Path, about: Mapping[str, object]) -> None:
    """While the card is rewritten it has no hash, so that a crash leaves a whole candidate."""
    whole = {**manifest(directory), **about}
    whole["files"].pop(CARD, None)
    disk.write_atomically(directory / MANIFEST, json.dumps(whole, indent=2) + "\n")
    (directory / CARD).write_text(card_text(whole), "utf-8")
    disk.flush(directory / CARD)
    whole["files"][CARD] = digest(directory / CARD)
    disk.write_atomically(directory / MANIFEST, json.dumps(whole, indent=2) + "\n")
    publish(directory)


def publish(directory: Path) -> None:
    """Let anyone read the files (safetensors does not), and flush them."""
    for path in (*directory.iterdir(), directory):
        path.chmod(0o755 if is_dir(path) else 0o644)
        disk.flush(path)
    disk.flush(directory.parent)


def install(home: Home, sealed: Path, name: str) -> None:
    """Give a candidate its version's name and move the link. Safe to repeat from any point."""
    if not exists(home.models / name):
        disk.move(sealed, home.models / name)
    link(home, name)


def link(home: Home, name: str | None) -> None:
    if name is None:
        home.current.unlink(missing_ok=True)
        disk.flush(home.models)
    else:
        disk.link(home.current, name)


def manifest(directory: Path) -> dict[str, Any]:
    return dict(json.loads((directory / MANIFEST).read_bytes()))


def damage(directory: Path, *, quick: bool = False) -> list[str]:
    """How a version differs from its manifest. A quick look finds only what is missing.

    Raises OSError for a file that cannot be read but may well be whole, as for want of permission.
    """
    if not is_dir(directory):
        return [f"{directory} is missing"]
    try:
        hashes = dict(manifest(directory)["files"])
    except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
        return [f"{directory / MANIFEST} cannot be read: {brief(error)}"]
    found = []
    for name, expected in hashes.items():
        if not is_file(directory / name):
            found.append(f"{directory / name} is missing")
            continue
        try:
            if not quick and digest(directory / name) != expected:
                found.append(f"{directory / name} has changed since it was promoted")
        except OSError as error:
            if error.errno != errno.EIO:
                raise
            found.append(f"{directory / name} cannot be read: {brief(error)}")
    return found
