"""Articles, and how their states follow from their passages'."""

from collections.abc import Sequence
from datetime import datetime

from ..core.articles import Article, ArticleState
from .database import Database, loaded, now, stored

MAX_MISSES = 3


def list_articles(database: Database, ids: Sequence[str] | None = None) -> list[Article]:
    select = "SELECT id, url, title, published, state, reason, text FROM articles"
    if ids is None:
        rows = database.rows(f"{select} ORDER BY number")
    else:
        rows = database.rows(f"{select} WHERE id IN ? ORDER BY number", list(ids))
    return [
        Article(name, url, title, loaded(published), ArticleState(state), reason, text)
        for name, url, title, published, state, reason, text in rows
    ]


def reciting(database: Database, mark: str) -> Article | None:
    """The article of the passage with this fingerprint, whichever version learned it."""
    ids = database.column(
        """SELECT article FROM passages WHERE id IN (
               SELECT passage FROM buffer WHERE fingerprint = $1
               UNION SELECT passage FROM buffer_at WHERE fingerprint = $1
               UNION SELECT passage FROM withdrawn WHERE fingerprint = $1)
           ORDER BY state = 'superseded', id DESC LIMIT 1""",
        mark,
    )
    return list_articles(database, ids)[0] if ids else None


def named(database: Database, name: str) -> list[str]:
    """By id, or else by address."""
    by_id = database.column("SELECT id FROM articles WHERE id = ?", name)
    return by_id or database.column("SELECT id FROM articles WHERE url = ?", name)


def of_feed(database: Database, feed: int) -> list[str]:
    return database.column("SELECT id FROM articles WHERE feed = ?", feed)


def count_articles(database: Database) -> dict[str, int]:
    counts = dict(database.rows("SELECT state, count(*) FROM articles GROUP BY state"))
    return {state.value: counts.get(state.value, 0) for state in ArticleState}


def record_attempt(
    database: Database, tried: Sequence[int], learned: Sequence[int], missed: Sequence[int]
) -> None:
    """Count a stage's try, and move each article whose last queued passage it settled."""
    database.rows("UPDATE passages SET tries = tries + 1 WHERE id IN ?", list(tried))
    if learned:
        # The suspects get another chance among the others, or steady news would keep them waiting for ever.
        database.rows("UPDATE passages SET tries = 1 WHERE state = 'queued' AND tries > 1")
    database.rows("UPDATE passages SET misses = misses + 1 WHERE id IN ?", list(missed))
    database.rows(
        "UPDATE passages SET state = 'learned' WHERE state != 'superseded' AND id IN ?", list(learned)
    )
    database.rows("UPDATE passages SET state = 'failed' WHERE state = 'queued' AND misses >= ?", MAX_MISSES)
    settle(database)


def settle(database: Database) -> None:
    """Give every article that has passages the state that follows from theirs."""
    database.rows(
        """UPDATE articles SET state = due, changed = ?, reason = CASE
               WHEN due = 'failed' THEN concat(failed, ' of its ', total, ' passages did not come back')
               WHEN due = 'retired' THEN 'it made room for newer articles'
               WHEN due = 'skipped' THEN 'the queue was full'
               WHEN due = 'learned' AND dropped > 0
                   THEN concat('the queue was too full for ', dropped, ' of its ', total, ' passages') END
           FROM (SELECT article, count(*) AS total, count_if(state = 'failed') AS failed,
                     count_if(state = 'dropped') AS dropped, CASE
                         WHEN bool_or(state = 'queued') THEN 'queued'
                         WHEN bool_or(state = 'failed') THEN 'failed'
                         WHEN bool_or(state = 'learned') THEN 'learned'
                         WHEN bool_or(state = 'retired') THEN 'retired'
                         ELSE 'skipped' END AS due
                 FROM passage_states GROUP BY article) AS settled
           WHERE articles.id = settled.article AND articles.state NOT IN (due, 'superseded')""",
        now(),
    )


def requeue_failed(database: Database, only: Sequence[str] | None = None) -> int:
    """Give the failed articles that still have their text another set of tries."""
    failed = database.column("SELECT id FROM articles WHERE state = 'failed'") if only is None else list(only)
    database.rows(
        """UPDATE passages SET state = 'queued', tries = 0, misses = 0, urgency = NULL
           WHERE state = 'failed' AND text IS NOT NULL AND article IN ?""",
        failed,
    )
    sql = """UPDATE articles SET state = 'queued', reason = NULL, changed = ?
             WHERE state = 'failed' AND id IN (SELECT article FROM passage_states WHERE state = 'queued')"""
    return int(database.value(sql, now()))


def delete_unlearned_text(database: Database, before: datetime) -> None:
    """Of the articles that were skipped or had failed by then."""
    with database.transaction():
        deleted = database.value(
            """UPDATE articles SET text = NULL
               WHERE state IN ('skipped', 'failed') AND text IS NOT NULL AND changed <= ?""",
            stored(before),
        )
        deleted += database.value(
            """UPDATE passages SET text = NULL WHERE state = 'failed' AND text IS NOT NULL
               AND article IN (SELECT id FROM articles WHERE state != 'queued' AND changed <= ?)""",
            stored(before),
        )
        if deleted:
            database.rows("INSERT INTO unscrubbed VALUES (?)", now())


def titles_of_stage(database: Database, stage: int) -> list[str]:
    """Of the articles that the current version has from it."""
    return database.column(
        """SELECT coalesce(title, url, id) FROM articles WHERE id IN (
               SELECT article FROM passages JOIN buffer ON passage = id WHERE stage = ?) ORDER BY number""",
        stage,
    )
