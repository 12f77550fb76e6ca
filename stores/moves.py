"""The record of rollbacks, rebases and restorations. Each is written down before it is made."""

from dataclasses import asdict
from datetime import UTC

from ..core.stages import Event, Move, MoveKind, StageState
from . import events, snapshots, stages
from .database import Database, stored


def recent(database: Database, limit: int | None = None) -> list[Move]:
    """Newest first."""
    return _select(database, "true", limit)


def unfinished(database: Database) -> list[Move]:
    return _select(database, "NOT done", None)


def _select(database: Database, where: str, limit: int | None) -> list[Move]:
    rows = database.rows(
        f"""SELECT kind, "at", origin, link, base, after_stage, requeued, lost FROM moves WHERE {where}
            ORDER BY id DESC LIMIT {limit or "ALL"}"""
    )
    return [Move(MoveKind(kind), at.replace(tzinfo=UTC), *rest) for kind, at, *rest in rows]


def standing(database: Database) -> tuple[str | None, str | None]:
    """The version that the link must name, and the base that stages must build on, if there are any yet."""
    if (promoted := stages.latest(database, StageState.PROMOTED)) and promoted.base:
        return promoted.version, promoted.base.name
    if (last := recent(database, 1)) and last[0].link:
        return last[0].link, last[0].base
    return None, None


def previous(database: Database) -> str | None:
    """The version that the link named before it last moved."""
    made = stages.with_versions(database)
    links: list[tuple[int, int, str | None]] = [(stage, 0, version) for version, (stage, _) in made.items()]
    links += [(move.after_stage, number, move.link) for number, move in enumerate(recent(database)[::-1], 1)]
    named = [link for *_, link in sorted(links, key=lambda one: one[:2])]
    return next((link for link in reversed(named) if link != named[-1]), None)


def announce(database: Database, move: Move) -> None:
    number = database.value("SELECT coalesce(max(id), 0) + 1 FROM moves")
    row = asdict(move) | {"id": number, "kind": move.kind.value, "at": stored(move.at), "done": False}
    database.insert("moves", [row])
    stages.drop_offer(database)


def conclude(database: Database, move: Move) -> None:
    with database.transaction():
        if move.kind is not MoveKind.RESTORE:
            parent = None if move.kind is MoveKind.REBASE else move.link
            database.rows(
                "UPDATE stages SET state = if(id IN ?, 'promoted', 'undone') WHERE version IS NOT NULL",
                list(stages.lineage(database, parent).values()),
            )
            snapshots.go_back(database, parent)
        if move.kind is not MoveKind.REBASE:
            events.add(database, Event.ROLLBACK, None, move.link)
        database.rows("UPDATE moves SET done = true WHERE NOT done")
