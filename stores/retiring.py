"""Retiring the oldest news, article by article, when replay can no longer keep up with all of it."""

from collections.abc import Sequence

from ..core.buffer import Due
from .buffer import LIVE, taken_up
from .database import Database, now


def oldest(database: Database, load: float) -> list[Due]:
    """The first learned articles that together need this load of checks, or just more."""
    # An article that is still being learned is not old.
    chosen = f"""
        WITH owned AS (SELECT buffer.*, article FROM buffer JOIN passages ON passage = id
                       WHERE {LIVE} AND article NOT IN (SELECT id FROM articles WHERE state = 'queued')),
        loads AS (SELECT article, min(stage) AS stage, min(passage) AS first, sum(1 / "interval") AS own
                  FROM owned GROUP BY article)
        SELECT * EXCLUDE (article) FROM owned WHERE article IN (
            SELECT article FROM loads QUALIFY sum(own) OVER (ORDER BY stage, first) - own < ?)"""
    return taken_up(database, chosen, load) if load > 0 else []


def retire(database: Database, passages: Sequence[int]) -> None:
    if not passages:
        return
    ids = list(passages)
    database.rows("UPDATE buffer SET health = 'retired' WHERE passage IN ?", ids)
    if database.value("SELECT count(text) FROM passages WHERE id IN ?", ids):
        database.rows("INSERT INTO unscrubbed VALUES (?)", now())
    database.rows("UPDATE passages SET state = 'retired', text = NULL WHERE id IN ?", ids)
    database.rows(
        """UPDATE articles SET state = 'retired', reason = 'it made room for newer articles', changed = ?
           WHERE state = 'learned' AND id IN (SELECT article FROM passages WHERE id IN ?)""",
        now(),
        ids,
    )
