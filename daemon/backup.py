"""A copy of all that a home cannot do without: its settings, its database and its current version."""

import json
import shutil
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from ..configs.load import read_settings
from ..configs.schema import Settings
from ..core.errors import StoreError, UsageError, brief
from ..core.paths import exists, is_dir, is_file
from ..core.progress import Listener, begin
from ..core.stages import Move, MoveKind
from ..core.text import fingerprint
from ..stores import adapters, disk, integrity, moves, stages, versions
from ..stores.database import copy_database, open_database, replace_database
from ..stores.home import Home
from . import work
from .access import opened, require_owner, taking_over
from .check import link_problem, must_hold_file, require_link

INDEX, FORMAT = "backup.json", 1
_DATABASE, _SETTINGS, _MUST_HOLD = "siud.duckdb", "siud.toml", "must-hold"


@dataclass(frozen=True)
class Backup:
    version: str | None
    made: datetime
    marks: dict[str, str]
    """By which the versions that its home had are told from others of the same names."""


def back_up(home: Home, settings: Settings, to: Path, listener: Listener) -> Backup:
    """Its index is written last. The database is held only while that is copied."""
    if exists(to) and (not is_dir(to) or any(path.name != "lost+found" for path in to.iterdir())):
        raise UsageError(f"{to} exists already; name a new or empty directory")
    with ExitStack() as undo:
        if not exists(to):
            to.mkdir(0o700, parents=True)
            undo.callback(to.rmdir)
        # The owner's alone, as the feeds' passwords are in it.
        to.chmod(0o700)
        undo.callback(_empty, to)
        made = datetime.now(UTC)
        version, marks = _copy_home(home, settings, to, listener)
        if version and (damage := versions.damage(to / version)):
            problem = damage[0].replace(str(to), str(home.models))
            raise StoreError(f"{problem}; `siud rollback` leaves it, and a backup can then be made")
        for file in adapters.files(home):
            shutil.copyfile(file, to / file.name)
        files = [file for file in to.iterdir() if is_file(file)]
        for path in (*files, *((to / version).iterdir() if version else ()), to / (version or "")):
            disk.flush(path)
        hashes = {file.name: versions.digest(file) for file in files}
        index = {
            "format": FORMAT,
            "version": version,
            "made": made.isoformat(),
            "files": hashes,
            "marks": marks,
        }
        disk.write_atomically(to / INDEX, json.dumps(index, indent=2) + "\n")
        undo.pop_all()
    return Backup(version, made, marks)


def _empty(backup: Path) -> None:
    for path in backup.iterdir():
        if is_file(path):
            path.unlink()
        elif path.name != "lost+found":
            shutil.rmtree(path)


def _marks(home: Home) -> dict[str, str]:
    """A digest of each version's hashes. One whose manifest is unreadable has none."""
    marks = {}
    for name in versions.names(home):
        with suppress(OSError, ValueError, KeyError, TypeError):
            marks[name] = fingerprint(json.dumps(versions.manifest(home.models / name)["files"]))
    return marks


def _copy_home(
    home: Home, settings: Settings, to: Path, listener: Listener
) -> tuple[str | None, dict[str, str]]:
    with ExitStack() as stack:
        with opened(home) as database:
            version = moves.standing(database)[0]
            if problem := link_problem(home, version):
                raise StoreError(problem)
            copy_database(database, to / _DATABASE)
            shutil.copyfile(home.settings, to / _SETTINGS)
            marks = _marks(home)
            # Open files can be read to their end, whatever is promoted or removed meanwhile.
            files = (home.models / version).iterdir() if version else ()
            streams = {file.name: stack.enter_context(file.open("rb")) for file in files if is_file(file)}
        if questions := must_hold_file(home, settings):
            shutil.copyfile(questions, to / _MUST_HOLD)
        if version:
            (to / version).mkdir()
            tick = begin(listener, f"Copying {version}")
            for number, (name, stream) in enumerate(streams.items(), 1):
                with (to / version / name).open("wb") as copy:
                    shutil.copyfileobj(stream, copy)
                tick(number, len(streams))
    return version, marks


def _verified(backup: Path) -> Backup:
    try:
        index = json.loads((backup / INDEX).read_bytes())
        if index["format"] > FORMAT:
            raise StoreError(f"{backup} was made by a later siud; upgrade this one")
        found = Backup(index["version"], datetime.fromisoformat(index["made"]), index["marks"])
        changed = [name for name, own in index["files"].items() if versions.digest(backup / name) != own]
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError) as error:
        raise StoreError(f"{backup} is not a whole backup of siud's ({brief(error)})") from None
    damage = versions.damage(backup / found.version) if found.version else []
    if changed or damage:
        raise StoreError(f"the backup is damaged: {damage[0] if damage else f'{changed[0]} has changed'}")
    return found


def restore(home: Home, backup: Path, listener: Listener, *, replace: bool) -> Backup:
    """One rename of the database decides it. The home's other versions are left where they are."""
    require_owner(home)
    require_link(home)
    begin(listener, "Verifying the backup")
    found, settings = _verified(backup), read_settings(backup / _SETTINGS)
    if not replace and _in_use(home):
        raise StoreError(
            f"{home.root} has feeds, articles or versions of its own; restore into a new home, "
            "or add --force to replace its settings and its database"
        )
    home.create()
    with taking_over(home):
        staged = home.state / "restored.duckdb"
        try:
            _stage_database(home, backup, staged, found, settings)
            if found.version:
                begin(listener, f"Copying {found.version}")
                _bring_in(home, backup / found.version)
            work.discard(home)
            questions = must_hold_file(home, settings)
            if (
                questions
                and not exists(questions)
                and questions.resolve().is_relative_to(home.root.resolve())
            ):
                questions.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(backup / _MUST_HOLD, questions)
            adapters.bring_in(home, backup)
            disk.write_atomically(home.settings, (backup / _SETTINGS).read_text("utf-8"))
            replace_database(home.database, staged)
        finally:
            staged.unlink(missing_ok=True)
    with opened(home):
        return found


def _in_use(home: Home) -> bool:
    if versions.names(home):
        return True
    if not exists(home.database):
        return False
    try:
        with open_database(home.database) as database:
            return not integrity.is_empty(database)
    except StoreError:
        return True


def _stage_database(home: Home, backup: Path, staged: Path, found: Backup, settings: Settings) -> None:
    staged.with_name(f"{staged.name}.wal").unlink(missing_ok=True)
    shutil.copyfile(backup / _DATABASE, staged)
    with open_database(staged) as database:
        version, base = moves.standing(database)
        if version != found.version:
            raise StoreError(f"the backup is damaged: its database describes {version}, not {found.version}")
        known = stages.with_versions(database)
        for name, mark in _marks(home).items():
            if name in known and mark != found.marks.get(name):
                raise StoreError(
                    f"{home.models / name} is not the backup's {name}; move it away, or use a new home"
                )
        last, origin = stages.last_number(database), versions.linked(home)
        move = Move(MoveKind.RESTORE, datetime.now(UTC), origin, version, base or settings.model, last)
        moves.announce(database, move)
    disk.flush(staged)


def _bring_in(home: Home, version: Path) -> None:
    own = home.models / version.name
    if exists(own) and not versions.damage(own):
        return
    shutil.copytree(
        version, incoming := versions.vacant_scrap(home, "restored"), copy_function=shutil.copyfile
    )
    versions.publish(incoming)
    if exists(own):
        versions.remove(home, own.name)
    disk.move(incoming, own)
