"""Articles and their passages, as the queue that they form."""

from collections.abc import Sequence
from datetime import datetime

from ..core.articles import Article, ArticleState, Passage
from .database import Database, loaded, now, stored

MAX_MISSES = 3
# After so many verdicts a passage may be their cause, and it is kept apart from the others.
SUSPECT_TRIES = 2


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


def count_articles(database: Database) -> dict[str, int]:
    counts = dict(database.rows("SELECT state, count(*) FROM articles GROUP BY state"))
    return {state.value: counts.get(state.value, 0) for state in ArticleState}


def count_queued(database: Database) -> int:
    return int(database.value("SELECT count(*) FROM passages WHERE state = 'queued'"))


def count_unlearned(database: Database) -> int:
    return int(database.value("SELECT count(*) FROM passages WHERE state IN ('queued', 'failed')"))


def all_tried(database: Database) -> bool:
    return not database.value("SELECT count(*) FROM passages WHERE state = 'queued' AND tries = 0")


def next_passages(database: Database, budget: int) -> list[Passage]:
    """In order of arrival, but what has been tried waits for what has not: it must not block the queue."""
    sql = (
        "SELECT id, article, text, tries >= ? FROM passages WHERE state = 'queued' ORDER BY tries, id LIMIT ?"
    )
    rows = database.rows(sql, SUSPECT_TRIES, budget)
    return [Passage(*row) for *row, suspect in rows if suspect == rows[0][-1]]


def record_attempt(
    database: Database, tried: Sequence[int], learned: Sequence[int], missed: Sequence[int]
) -> None:
    """Count a stage's try, and move each article whose last queued passage it settled."""
    database.rows("UPDATE passages SET tries = tries + 1 WHERE id IN ?", list(tried))
    if learned:
        # The suspects get another chance among the others, or steady news would keep them waiting for ever.
        database.rows("UPDATE passages SET tries = 1 WHERE state = 'queued' AND tries > 1")
    database.rows("UPDATE passages SET misses = misses + 1 WHERE id IN ?", list(missed))
    database.rows("UPDATE passages SET state = 'learned' WHERE id IN ?", list(learned))
    database.rows("UPDATE passages SET state = 'failed' WHERE state = 'queued' AND misses >= ?", MAX_MISSES)
    database.rows(
        """UPDATE articles SET
               state = if(failed > 0, 'failed', 'learned'),
               reason = if(failed > 0, concat(failed, ' of its ', total, ' passages did not come back in ',
                                              ?, ' stages'), NULL),
               changed = ?
           FROM (SELECT article, count(*) AS total, count_if(state = 'failed') AS failed
                 FROM passage_states GROUP BY article HAVING count_if(state = 'queued') = 0) AS settled
           WHERE articles.id = settled.article AND articles.state = 'queued'""",
        MAX_MISSES,
        now(),
    )


def requeue_failed(database: Database, only: Sequence[str] | None = None) -> int:
    """Give the failed articles that still have their text another set of tries."""
    failed = database.column("SELECT id FROM articles WHERE state = 'failed'") if only is None else list(only)
    database.rows(
        """UPDATE passages SET state = 'queued', tries = 0, misses = 0
           WHERE state = 'failed' AND text IS NOT NULL AND article IN ?""",
        failed,
    )
    sql = """UPDATE articles SET state = 'queued', reason = NULL, changed = ?
             WHERE state = 'failed' AND id IN (SELECT article FROM passage_states WHERE state = 'queued')"""
    return int(database.value(sql, now()))


def delete_unlearned_text(database: Database, before: datetime) -> None:
    """Of the articles that were skipped or had failed by then."""
    with database.transaction():
        ids = database.column(
            """UPDATE articles SET text = NULL
               WHERE state IN ('skipped', 'failed') AND text IS NOT NULL AND changed <= ? RETURNING id""",
            stored(before),
        )
        if ids:
            database.rows("UPDATE passages SET text = NULL WHERE state = 'failed' AND article IN ?", ids)
            database.rows("INSERT INTO unscrubbed VALUES (?)", now())
