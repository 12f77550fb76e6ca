"""The order of writes: a temporary name, fsync, rename, fsync of the directory."""

import fcntl
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import IO

from ..core.paths import exists

RESERVE_BYTES = 8 << 20


def keep_reserve(file: Path) -> None:
    """Room that is given up when the disk is full, for the database's writes that lead to more."""
    free = shutil.disk_usage(file.parent).free
    if free < RESERVE_BYTES:
        file.unlink(missing_ok=True)
    elif free > 3 * RESERVE_BYTES and not exists(file):
        with suppress(OSError), file.open("ab") as stream:
            os.posix_fallocate(stream.fileno(), 0, RESERVE_BYTES)


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def move(origin: Path, to: Path) -> None:
    origin.replace(to)
    flush(to.parent)


def link(file: Path, name: str) -> None:
    fresh = file.with_name(f".{file.name}.new")
    fresh.unlink(missing_ok=True)
    # Relative, so that the home can be moved or mounted elsewhere.
    fresh.symlink_to(name)
    move(fresh, file)


def write_atomically(file: Path, text: str) -> None:
    """For the owner's eyes alone."""
    temporary = file.with_name(f".{file.name}.new")
    temporary.touch(0o600)
    temporary.write_text(text, "utf-8")
    flush(temporary)
    move(temporary, file)


def lock(file: Path, *, wait: bool) -> IO[bytes] | None:
    """Held until the returned file is closed or the process dies. None if another holds it."""
    held = file.open("ab")
    try:
        fcntl.flock(held, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        held.close()
        return None
    return held


def is_locked(file: Path) -> bool:
    if free := lock(file, wait=False):
        free.close()
    return free is None
