"""What is at a path. pathlib's tests and glob take what cannot be read for missing; these raise instead."""

import errno
import stat
from fnmatch import fnmatchcase
from pathlib import Path


def _mode(path: Path, *, follow: bool = True) -> int:
    """Zero where there is nothing."""
    try:
        return path.stat(follow_symlinks=follow).st_mode
    except ValueError:
        return 0
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
            return 0
        raise


def exists(path: Path) -> bool:
    return bool(_mode(path))


def is_dir(path: Path) -> bool:
    return stat.S_ISDIR(_mode(path))


def is_file(path: Path) -> bool:
    return stat.S_ISREG(_mode(path))


def is_symlink(path: Path) -> bool:
    return stat.S_ISLNK(_mode(path, follow=False))


def matching(directory: Path, *patterns: str) -> list[Path]:
    """The entries whose names fit any of the patterns, sorted. A missing directory has none."""
    entries = directory.iterdir() if is_dir(directory) else ()
    return sorted(path for path in entries if any(fnmatchcase(path.name, pattern) for pattern in patterns))
