"""What cannot be read is never taken for missing."""

import os
import re
from contextlib import contextmanager
from pathlib import Path

import pytest

from siud.core import paths
from siud.daemon.access import require_home
from siud.stores import versions

ROOT = Path(__file__).parents[2]
KINDS = ["exists", "is_dir", "is_file", "is_symlink"]
NOBODY = 65534


@contextmanager
def closed(directory):
    """Permissions do not stop root, who becomes another user meanwhile."""
    user = os.geteuid()
    directory.chmod(0)
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)
        directory.chmod(0o700)


@pytest.mark.parametrize("kind", KINDS)
def test_what_can_be_read_is_told_as_pathlib_tells_it(tmp_path, kind):
    (tmp_path / "file").touch()
    for name, target in {"link": "file", "dangling": "gone", "loop": "loop", "up": ".."}.items():
        (tmp_path / name).symlink_to(target)
    for path in (tmp_path, *tmp_path.iterdir(), tmp_path / "gone", tmp_path / "file/under", tmp_path / "\0"):
        assert getattr(paths, kind)(path) == getattr(path, kind)()


def test_a_version_that_cannot_be_read_is_not_called_damaged(home):
    (version := home.models / "v0001").mkdir()
    with closed(home.models), pytest.raises(PermissionError):
        versions.damage(version)


def test_versions_that_cannot_be_listed_are_not_taken_for_none(home):
    (home.models / "v0001").mkdir()
    with closed(home.models), pytest.raises(PermissionError):
        versions.names(home)


def test_entries_are_matched_by_name_alone(tmp_path):
    (directory := tmp_path / "[a]*").mkdir()
    for name in ("b.bin", ".a.bin", "c.json", "d.txt"):
        (directory / name).touch()
    found = paths.matching(directory, "*.json", "*.bin", "b*")
    assert found == [directory / name for name in (".a.bin", "b.bin", "c.json")]
    assert paths.matching(tmp_path / "gone", "*") == []


def test_a_link_that_cannot_be_read_is_not_taken_for_none(home):
    versions.link(home, "v0001")
    with closed(home.models), pytest.raises(PermissionError):
        versions.linked(home)


def test_the_user_of_a_closed_home_is_not_told_to_make_it(home):
    with closed(home.root), pytest.raises(PermissionError):
        require_home(home)


def test_no_room_uses_the_tests_of_pathlib():
    files = [file for init in ROOT.glob("*/__init__.py") for file in init.parent.glob("*.py")]
    rooms = [file for file in files if file.parent.name not in ("benchmarks", "demo")]
    assert ROOT / "stores/versions.py" in rooms
    call = re.compile(rf"\.({'|'.join(KINDS)}|r?glob)\(")
    # Devices that cannot be seen cannot be used either.
    assert [file for file in rooms if call.search(file.read_text("utf-8"))] == [ROOT / "configs/hardware.py"]
