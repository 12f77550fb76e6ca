"""Keeping the disk's use bounded. All of it is for the holder of the run lock, but for `garbage`."""

import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from ..configs.schema import Settings
from ..core.paths import exists
from ..stores import moves, snapshots, stages, versions
from ..stores.home import Home
from . import work
from .access import opened
from .export import outlived

# How long a rejected candidate, or the steps of an interrupted stage, wait to be taken up.
KEPT_FOR = timedelta(days=7)
# The next candidate, and a little for the database.
ROOM_FACTOR = 1.1


@dataclass(frozen=True)
class Garbage:
    path: Path
    bytes: int


def spared(promoted: Sequence[str], line: Sequence[str], count: int) -> set[str]:
    """The current version's line, newest first, is for a rollback; the last promoted are for undoing one."""
    return {*line[:count], *promoted[-count:]}


def room_needed(home: Home) -> int:
    return round(ROOM_FACTOR * versions.size(home.current))


def garbage(home: Home, settings: Settings, *, running: bool = False) -> list[Garbage]:
    """A version that the database does not know is never garbage."""
    with opened(home) as database:
        promoted = list(stages.with_versions(database))
        line = list(stages.lineage(database, moves.standing(database)[0]))
        relied_on = snapshots.relied_on(database)
        offer, previous = stages.offered(database), moves.previous(database)
    # A consumer may still be loading the one that the link named before.
    kept = spared(promoted, line, settings.storage.keep_versions) | {versions.linked(home), previous}
    old = [name for name in versions.names(home) if name in promoted and name not in kept]
    relied_on = [name for name in relied_on if name in old][: settings.storage.keep_versions]
    found = [home.models / name for name in old if name not in relied_on]
    offered = versions.candidate(home, offer.id) if offer else None
    if not running:
        if exists(home.work) and _expired(datetime.fromtimestamp(home.work.stat().st_mtime, UTC)):
            found += [home.work, *_scraps(home, [offered])]
        else:
            found += _scraps(home, [offered, work.trained_candidate(home)])
    # What is only nice to have gives way to the next candidate.
    spare = [home.models / name for name in reversed(relied_on)]
    if offer and offered and exists(offered):
        (found if _expired(offer.finished or offer.started) else spare).insert(0, offered)
    sized = [Garbage(path, versions.size(path)) for path in found]
    needed = max(room_needed(home), round(ROOM_FACTOR * versions.size(offered)) if offered else 0)
    lacking = needed - shutil.disk_usage(home.models).free
    while spare and sum(one.bytes for one in sized) < lacking:
        sized.append(Garbage(path := spare.pop(0), versions.size(path)))
    staying = set(versions.names(home)) - {one.path.name for one in sized}
    return sized + [Garbage(file, file.lstat().st_size) for file in outlived(home, staying)]


def _expired(since: datetime) -> bool:
    return abs(datetime.now(UTC) - since) > KEPT_FOR


def _scraps(home: Home, wanted: Collection[Path | None]) -> list[Path]:
    return [scrap for scrap in versions.scraps(home) if scrap not in wanted]


def collect(home: Home, settings: Settings) -> list[Garbage]:
    found = garbage(home, settings)
    for one in found:
        if one.path == home.work:
            work.discard(home)
        elif one.path.parent == home.exports:
            one.path.unlink(missing_ok=True)
        elif one.path.name.startswith("."):
            versions.remove_scrap(one.path)
        else:
            versions.remove(home, one.path.name)
    with opened(home) as database:
        snapshots.keep_only(database, {*versions.names(home), moves.standing(database)[0] or ""})
        if (offer := stages.offered(database)) and not exists(versions.candidate(home, offer.id)):
            stages.drop_offer(database)
    return found


def remove_scraps(home: Home) -> None:
    with opened(home) as database:
        offer = stages.offered(database)
    offered = versions.candidate(home, offer.id) if offer else None
    for scrap in _scraps(home, [offered, work.trained_candidate(home)]):
        versions.remove_scrap(scrap)
