"""Retiring the oldest news when replay can no longer keep up with all of it."""

from collections.abc import Mapping, Sequence

from ..core.buffer import Due
from .articles import settle
from .buffer import LIVE, taken_up
from .database import Database, now


def oldest(database: Database, load: float, most: int) -> list[Due]:
    """The first learned passages that together need this load of checks, or just more."""
    chosen = f"""SELECT * FROM buffer WHERE {LIVE}
                 QUALIFY sum(1 / "interval") OVER (ORDER BY stage, passage) - 1 / "interval" < ?
                 ORDER BY stage, passage LIMIT ?"""
    return taken_up(database, chosen, load, most) if load > 0 else []


def retire(database: Database, passages: Sequence[int]) -> None:
    if not passages:
        return
    ids = list(passages)
    database.rows("UPDATE buffer SET health = 'retired' WHERE passage IN ?", ids)
    if database.value("SELECT count(text) FROM passages WHERE id IN ?", ids):
        database.rows("INSERT INTO unscrubbed VALUES (?)", now())
    database.rows(
        "UPDATE passages SET state = 'retired', text = NULL WHERE state != 'superseded' AND id IN ?", ids
    )
    settle(database)


def bring_back(database: Database, article: str, texts: Mapping[str, str]) -> None:
    """Queue an article's retired, dropped and lost passages. `texts` has them by `body_fingerprint`."""
    sql = """SELECT id, body_fingerprint FROM passages WHERE article = ? AND (
                 state = 'learned' AND id IN (SELECT passage FROM buffer WHERE health = 'lost')
                 OR state IN ('retired', 'dropped') AND body_fingerprint NOT IN (
                     SELECT body_fingerprint FROM passages WHERE state IN ('queued', 'learned')))"""
    for passage, body in database.rows(sql, article):
        if body in texts:
            database.rows("DELETE FROM buffer WHERE passage = ?", passage)
            database.rows(
                """UPDATE passages SET state = 'queued', tries = 0, misses = 0, urgency = NULL, text = ?
                   WHERE id = ?""",
                texts[body],
                passage,
            )
            database.rows(
                "UPDATE articles SET state = 'queued', reason = NULL, changed = ? WHERE id = ?",
                now(),
                article,
            )
