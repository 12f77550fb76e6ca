"""Opening DuckDB: one process at a time, briefly, and always at the newest format."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path
from typing import IO, Any

import duckdb

from ..core.errors import StoreError, brief
from . import disk

# For a program other than siud, such as DuckDB's own shell.
FOREIGN_LOCK_SECONDS = 30
_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "memory_limit": "1GB",
    "python_enable_replacements": False,
    "threads": 1,
}


def stored(moment: datetime | None) -> str | None:
    return moment.astimezone(UTC).replace(tzinfo=None).isoformat() if moment else None


def loaded(moment: datetime | None) -> datetime | None:
    return moment and moment.replace(tzinfo=UTC)


def now() -> str | None:
    return stored(datetime.now(UTC))


class Database:
    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection

    def rows(self, sql: str, *values: object) -> list[tuple[Any, ...]]:
        return self._connection.execute(sql, values).fetchall()

    def column(self, sql: str, *values: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *values)]

    def value(self, sql: str, *values: object) -> Any:
        return self.rows(sql, *values)[0][0]

    def insert(self, table: str, rows: Sequence[Mapping[str, object]]) -> None:
        """All rows in one statement. The table's and the columns' names never come from outside."""
        if rows:
            columns = ", ".join(f'unnest(?) AS "{name}"' for name in rows[0])
            self.rows(
                f"INSERT INTO {table} BY NAME SELECT {columns}", *([r[n] for r in rows] for n in rows[0])
            )

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._connection.begin()
        try:
            yield
        except BaseException:
            self._connection.rollback()
            raise
        self._connection.commit()


@contextmanager
def open_database(file: Path) -> Iterator[Database]:
    """Waits for any other siud command. On leaving, rewrites the file if text was deleted from it."""
    try:
        with _lock(file):
            with _connect(file) as connection:
                database = Database(connection)
                migrate(database, shipped_migrations())
                yield database
                scrubbed = _scrubbed_copy(database, file)
            if scrubbed:
                disk.move(scrubbed, file)
    except duckdb.Error as error:
        raise StoreError(f"the database {file} cannot be used: {brief(error)}") from error


def _lock(file: Path) -> IO[bytes]:
    """A lock of our own, since DuckDB's cannot be waited for and is lost when the file is replaced."""
    held = disk.lock(file.with_suffix(".lock"), wait=True)
    assert held
    return held


def replace_database(file: Path, other: Path) -> None:
    """`other` is closed, and on the same disk. The old one need not be readable."""
    with _lock(file):
        file.with_name(f"{file.name}.wal").unlink(missing_ok=True)
        disk.move(other, file)


def _connect(file: Path) -> duckdb.DuckDBPyConnection:
    deadline = time.monotonic() + FOREIGN_LOCK_SECONDS
    while True:
        try:
            return duckdb.connect(file, config=_CONFIG)
        except duckdb.IOException as error:
            if "Could not set lock" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def shipped_migrations() -> list[str]:
    scripts = sorted((files(__package__) / "migrations").iterdir(), key=lambda script: script.name)
    return [script.read_text("utf-8") for script in scripts if script.name.endswith(".sql")]


def migrate(database: Database, scripts: Sequence[str]) -> None:
    """Each script is applied whole or not at all."""
    database.rows("CREATE TABLE IF NOT EXISTS migrations (number INTEGER NOT NULL)")
    applied = database.value("SELECT coalesce(max(number), 0) FROM migrations")
    if applied > len(scripts):
        raise StoreError(
            f"the database has format {applied}, and this siud knows {len(scripts)}; upgrade siud"
        )
    for number, script in enumerate(scripts[applied:], applied + 1):
        with database.transaction():
            database.rows(script)
            database.rows("INSERT INTO migrations VALUES (?)", number)
        database.rows("CHECKPOINT")


def _scrubbed_copy(database: Database, file: Path) -> Path | None:
    """DuckDB leaves deleted values in its file. Only a copy into a new one is rid of them."""
    if not database.value("SELECT count(*) FROM unscrubbed"):
        return None
    copy = file.with_suffix(".new")
    try:
        copy_database(database, copy)
    except duckdb.Error:
        # A full disk must not lock out the commands that make room. The next visit tries again.
        copy.unlink(missing_ok=True)
        return None
    return copy


def copy_database(database: Database, copy: Path) -> None:
    for scrap in (copy, copy.with_name(f"{copy.name}.wal")):
        scrap.unlink(missing_ok=True)
    database.rows("CHECKPOINT")
    own, quoted = database.value("SELECT current_database()"), str(copy).replace("'", "''")
    database.rows(f"ATTACH '{quoted}' AS fresh")
    database.rows(f'COPY FROM DATABASE "{own}" TO fresh')
    database.rows("DELETE FROM fresh.unscrubbed")
    database.rows("CHECKPOINT fresh")
    database.rows("DETACH fresh")
    disk.flush(copy)
