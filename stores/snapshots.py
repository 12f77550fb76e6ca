"""The buffer and the probes as each version had them, so that they can go back with the link."""

from collections.abc import Collection, Mapping, Sequence

from ..core.articles import body_of
from ..core.buffer import Due
from ..core.text import fingerprint
from .articles import settle
from .buffer import LIVE, taken_up
from .database import Database, now
from .superseding import sweep


def take(database: Database, version: str) -> None:
    """Of the retired passages only their state is needed, so a snapshot does not grow with history."""
    database.rows("INSERT INTO snapshots VALUES (?)", version)
    database.rows("INSERT INTO buffer_at SELECT ?, * FROM buffer WHERE health != 'retired'", version)
    database.rows("INSERT INTO probes_at SELECT ?, * FROM probes", version)


def taken(database: Database) -> set[str]:
    return set(database.column("SELECT version FROM snapshots"))


def keep_only(database: Database, versions: Collection[str]) -> None:
    gone = sorted(taken(database).difference(versions))
    with database.transaction():
        for table in ("snapshots", "buffer_at", "probes_at") if gone else ():
            database.rows(f"DELETE FROM {table} WHERE version IN ?", gone)


def relied_on(database: Database) -> list[str]:
    """The versions that are the last known to regenerate a passage whose text is gone: for most, first."""
    return database.column(
        f"""SELECT seen_in FROM buffer JOIN passages ON passage = id WHERE {LIVE} AND text IS NULL
            GROUP BY seen_in ORDER BY count(*) DESC, seen_in"""
    )


def passages_of(database: Database, version: str | None) -> set[int]:
    return set(database.column("SELECT passage FROM buffer_at WHERE version = ?", version))


def needing_text(database: Database, version: str | None, present: Sequence[str]) -> list[Due]:
    """The passages that this version (or the base) will be asked for, and no kept one is known to give."""
    safe = "SELECT passage FROM buffer_at WHERE version = $1 AND health = 'held' AND seen_in IN $2"
    kept = "FROM buffer WHERE health != 'retired'"
    chosen = f"""SELECT * {kept} AND passage NOT IN ({safe}) UNION ALL
                 SELECT * EXCLUDE (version) FROM buffer_at WHERE version = $1 AND {LIVE}
                 AND passage NOT IN ({safe}) AND passage NOT IN (SELECT passage {kept})"""
    return taken_up(database, chosen, version, list(present))


def give_text(database: Database, texts: Mapping[int, str]) -> None:
    if texts:
        database.rows(
            """UPDATE passages SET text = given.text FROM (SELECT unnest(?) AS id, unnest(?) AS text) AS given
               WHERE passages.id = given.id""",
            list(texts),
            list(texts.values()),
        )


def go_back(database: Database, version: str | None) -> None:
    """Make the buffer this version's, or the base's empty one. What it lacks is queued, or has failed."""
    own = "SELECT passage FROM buffer_at WHERE version = $1"
    undone = database.column(
        f"""UPDATE passages SET state = if(text IS NULL, 'failed', 'queued'), tries = 0, misses = 0,
                urgency = NULL WHERE state = 'learned' AND id NOT IN ({own}) RETURNING article""",
        version,
    )
    database.rows(f"UPDATE passages SET state = 'learned' WHERE id IN ({own})", version)
    database.rows(
        f"""DELETE FROM buffer WHERE health != 'retired' OR passage IN ({own})
            OR stage NOT IN (SELECT id FROM stages WHERE state = 'promoted')""",
        version,
    )
    database.rows("INSERT INTO buffer SELECT * EXCLUDE (version) FROM buffer_at WHERE version = ?", version)
    database.rows(
        """UPDATE buffer SET health = if(text IS NULL, 'lost', 'slipped') FROM passages
           WHERE passage = id AND health IN ('slipped', 'lost')"""
    )
    database.rows("DELETE FROM probes")
    database.rows("INSERT INTO probes SELECT * EXCLUDE (version) FROM probes_at WHERE version = ?", version)
    sweep(database)
    settle(database)
    _reassemble(database, sorted(set(undone)))
    database.rows("INSERT INTO unscrubbed VALUES (?)", now())


def _reassemble(database: Database, ids: list[str]) -> None:
    """An article has its own text again if its passages add up to it."""
    rows = database.rows(
        """SELECT articles.id, fingerprint, list(passages.text ORDER BY passages.id)
           FROM articles JOIN passages ON article = articles.id
           WHERE articles.id IN ? AND articles.state != 'superseded' AND articles.text IS NULL
               AND passages.text IS NOT NULL GROUP BY ALL""",
        ids,
    )
    joined = ((name, mark, " ".join(map(body_of, parts))) for name, mark, parts in rows)
    if whole := {name: text for name, mark, text in joined if fingerprint(text) == mark}:
        database.rows(
            """UPDATE articles SET text = whole.text FROM (SELECT unnest(?) AS id, unnest(?) AS text) AS whole
               WHERE articles.id = whole.id""",
            list(whole),
            list(whole.values()),
        )
