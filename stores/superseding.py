"""Corrections and retractions: what leaves the buffer for good, and what the model must still unlearn."""

from collections.abc import Collection, Sequence

from ..core.buffer import BufferEntry, Due, Withdrawn
from .articles import settle
from .database import Database, now

MAX_TRIES = 3
_PROMOTED = "(SELECT id FROM stages WHERE state = 'promoted')"
# After a rebase the current version is in no line, and what it learned is nothing to the new base.
# Nor is a passage withdrawn whose sentences are wanted again.
_RECITED = f"""stage IN {_PROMOTED} AND coalesce(cleared, 0) NOT IN {_PROMOTED} AND passage NOT IN (
    SELECT id FROM passages WHERE state = 'superseded'
    AND body_fingerprint IN (SELECT body_fingerprint FROM passages WHERE state IN ('queued', 'learned')))"""
PENDING = f"{_RECITED} AND tries < {MAX_TRIES}"
STUBBORN = f"{_RECITED} AND tries >= {MAX_TRIES}"


def latest(database: Database, article: str) -> str | None:
    """The article itself, or its last correction. None if it is retracted."""
    found = database.column("SELECT successor FROM supersessions WHERE article = ?", article)
    return found[0] if found else article


def is_learned(database: Database, article: str) -> bool:
    return bool(
        database.value("SELECT count(*) FROM passages WHERE article = ? AND state = 'learned'", article)
    )


def supersede(
    database: Database, article: str, successor: str, bodies: Collection[str]
) -> tuple[set[str], set[str]]:
    """The successor takes over the passages with these bodies. Returns their bodies, and those that go."""
    staying = database.column(
        """UPDATE passages SET article = ? WHERE article = ? AND body_fingerprint IN ?
           AND state IN ('learned', 'queued', 'repeat', 'retired') RETURNING body_fingerprint""",
        successor,
        article,
        list(bodies),
    )
    database.rows("UPDATE supersessions SET successor = ? WHERE successor = ?", successor, article)
    sql = "UPDATE articles SET reason = ? WHERE id IN (SELECT article FROM supersessions WHERE successor = ?)"
    database.rows(sql, f"it was corrected by article {successor}", successor)
    _withdraw(database, [article], successor)
    sql = """SELECT body_fingerprint FROM passages WHERE article = ? AND body_fingerprint NOT IN (
                 SELECT body_fingerprint FROM passages WHERE state IN ('queued', 'learned'))"""
    return set(staying), set(database.column(sql, article))


def retract(database: Database, ids: Sequence[str]) -> int:
    """With their corrections. Returns how many were not retracted before."""
    with database.transaction():
        standing = database.column(
            """SELECT id FROM articles WHERE state != 'superseded'
               AND (id IN $1 OR id IN (SELECT successor FROM supersessions WHERE article IN $1))""",
            list(ids),
        )
        if standing:
            database.rows("UPDATE supersessions SET successor = NULL WHERE successor IN ?", standing)
            _withdraw(database, standing, None)
            sweep(database)
            settle(database)
    return len(standing)


def _withdraw(database: Database, ids: list[str], successor: str | None) -> None:
    database.rows("INSERT INTO supersessions SELECT unnest(?), ?", ids, successor)
    database.rows(
        "UPDATE articles SET state = 'superseded', reason = ?, changed = ?, text = NULL WHERE id IN ?",
        f"it was corrected by article {successor}" if successor else "it was retracted",
        now(),
        ids,
    )
    # A passage that another article has too becomes that one's.
    shared = database.rows(
        """SELECT own.id, arg_min(other.article, other.id) FROM passages AS own JOIN passages AS other
               ON own.body_fingerprint = other.body_fingerprint AND other.state = 'repeat'
           WHERE own.article IN $1 AND own.state IN ('learned', 'queued') AND other.article NOT IN $1
               GROUP BY own.id""",
        ids,
    )
    for passage, article in shared:
        database.rows("UPDATE passages SET article = ? WHERE id = ?", article, passage)
    database.rows("UPDATE passages SET state = 'superseded' WHERE article IN ?", ids)
    database.rows("INSERT INTO unscrubbed VALUES (?)", now())


def sweep(database: Database) -> None:
    """Take the superseded passages out of every version's buffer. A running stage may have added some."""
    if not database.value("SELECT count(*) FROM supersessions"):
        return
    gone = "passage IN (SELECT id FROM passages WHERE state = 'superseded')"
    database.rows(
        f"""INSERT INTO withdrawn BY NAME
            SELECT passage, stage, any_value(question) AS question, any_value(fingerprint) AS fingerprint,
                any_value(text_tokens) AS text_tokens,
                if(bool_or(health = 'retired'), (SELECT max(id) FROM {_PROMOTED}), NULL) AS cleared
            FROM (SELECT * FROM buffer UNION ALL SELECT * EXCLUDE (version) FROM buffer_at)
            WHERE {gone} AND (passage, stage) NOT IN (SELECT (passage, stage) FROM withdrawn) GROUP BY ALL"""
    )
    for table in ("buffer", "buffer_at", "probes", "probes_at"):
        database.rows(f"DELETE FROM {table} WHERE {gone}")
    if database.value(
        f"""UPDATE passages SET text = NULL WHERE state = 'superseded' AND text IS NOT NULL
            AND id NOT IN (SELECT passage FROM withdrawn WHERE {PENDING})"""
    ):
        database.rows("INSERT INTO unscrubbed VALUES (?)", now())


def pending(database: Database, chosen: Sequence[int], parent: str, most: int) -> list[Withdrawn]:
    """Those whose corrections have no queued passage but among the chosen."""
    rows = database.rows(
        f"""SELECT passage, question, withdrawn.fingerprint, text_tokens, text,
                (SELECT list(id) FROM passages WHERE article = successor)
            FROM withdrawn JOIN passages ON passage = id JOIN supersessions USING (article)
            WHERE {PENDING.replace("tries", "withdrawn.tries")} AND coalesce(successor, '') NOT IN (
                SELECT article FROM passages WHERE state = 'queued' AND id NOT IN ?)
            ORDER BY successor IS NULL, passage LIMIT ?""",
        list(chosen),
        most,
    )
    return [
        Withdrawn(
            Due(BufferEntry(passage, question, mark, tokens, 0, 0), 0, parent, text),
            tuple(sorted(heirs or ())),
        )
        for passage, question, mark, tokens, text, heirs in rows
    ]


def record(database: Database, stage: int, cleared: Sequence[int]) -> None:
    if cleared:
        database.rows("UPDATE withdrawn SET cleared = ?, tries = 0 WHERE passage IN ?", stage, list(cleared))


def count_try(database: Database, recited: Sequence[int]) -> None:
    if recited:
        database.rows("UPDATE withdrawn SET tries = tries + 1 WHERE passage IN ?", list(recited))


def try_again(database: Database) -> int:
    return int(database.value(f"UPDATE withdrawn SET tries = 0 WHERE {STUBBORN}"))


def any_among(database: Database, passages: Sequence[int]) -> bool:
    sql = "SELECT count(*) FROM passages WHERE state = 'superseded' AND id IN ?"
    return bool(database.value(sql, list(passages)))


def undo(database: Database, ids: Sequence[str]) -> int:
    """Forget that these retracted articles were seen, so that a poll or `add` reads them as new."""
    with database.transaction():
        own = database.column(
            "SELECT article FROM supersessions WHERE successor IS NULL AND article IN ?", list(ids)
        )
        for table in ("entries", "items"):
            database.rows(f"DELETE FROM {table} WHERE article IN ?", own)
        database.rows("UPDATE articles SET fingerprint = NULL, sketch = NULL WHERE id IN ?", own)
        database.rows("UPDATE feeds SET etag = NULL, modified = NULL")
    return len(own)
