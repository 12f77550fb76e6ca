"""What the user's hooks are to be told of. An event is stored with its cause, so that no crash loses it."""

from dataclasses import dataclass

from ..core.stages import Event
from .database import Database


@dataclass(frozen=True)
class Notice:
    id: int
    event: Event
    stage: int | None
    version: str | None
    error: str | None


def add(database: Database, event: Event, stage: int | None, version: str | None) -> None:
    sql = "INSERT INTO events SELECT coalesce(max(id), 0) + 1, ?, ?, ?, false, NULL FROM events"
    database.rows(sql, event.value, stage, version)


def untold(database: Database) -> list[Notice]:
    return _select(database, "NOT told")


def failed(database: Database) -> list[Notice]:
    return _select(database, "error IS NOT NULL")


def _select(database: Database, where: str) -> list[Notice]:
    rows = database.rows(f"SELECT id, event, stage, version, error FROM events WHERE {where} ORDER BY id")
    return [Notice(number, Event(event), *rest) for number, event, *rest in rows]


def told(database: Database, notice: Notice, error: str | None) -> None:
    """Only each hook's last run is kept, and none from before the current model."""
    with database.transaction():
        database.rows("UPDATE events SET told = true, error = ? WHERE id = ?", error, notice.id)
        database.rows(
            "DELETE FROM events WHERE told AND id < ? AND (event = 'rejection' OR ?)",
            notice.id,
            notice.event is not Event.REJECTION,
        )
