"""What is at a path. pathlib's own tests take what cannot be read for missing, and these raise instead."""

import errno
import stat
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
