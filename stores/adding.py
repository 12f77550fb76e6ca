"""Storing each article once, however often it is seen."""

from collections import Counter
from collections.abc import Iterable, Sequence

from ..core.articles import ArticleState, Cut, Document
from ..core.text import fingerprint
from . import queue
from .articles import requeue_failed
from .database import Database
from .filing import KNOWN, RETELLS, Filing
from .retiring import bring_back


def known_entries(database: Database, keys: Iterable[str]) -> set[str]:
    return set(database.column("SELECT key FROM entries WHERE NOT retry AND key IN ?", list(keys)))


def waiting_entries(database: Database, keys: Iterable[str]) -> set[str]:
    """Those whose pages could not be had at an earlier poll."""
    return set(database.column("SELECT key FROM entries WHERE retry AND key IN ?", list(keys)))


def add_articles(
    database: Database, batch: Sequence[tuple[Document, Sequence[Cut]]], feed: int | None = None
) -> Counter[str]:
    """Store what is new. Returns how many were queued, corrected, skipped and known already."""
    with database.transaction():
        _drop_placeholders(database, [doc.key for doc, _ in batch if doc.key and not doc.retry])
        by_hand = [fingerprint(document.text) for document, _ in batch if not document.key]
        sql = "DELETE FROM articles WHERE starts_with(reason, ?) AND fingerprint IN ?"
        database.rows(sql, RETELLS, by_hand)
        filing = Filing(database, batch, feed)
        tally = Counter(filing.add(document, cuts) for document, cuts in batch)
        filing.store()
        again = _give_back_text(database, batch)
        queue.put_first(database, [fingerprint(c.body) for doc, cuts in batch if not doc.key for c in cuts])
    return tally + Counter({KNOWN: -again, ArticleState.QUEUED.value: again})


def _drop_placeholders(database: Database, keys: list[str]) -> None:
    """Remove what stood for entries whose pages could not be had until now, unless a stage has used it."""
    if keys and (
        ids := database.column("DELETE FROM entries WHERE retry AND key IN ? RETURNING article", keys)
    ):
        unused = database.column(
            """DELETE FROM articles WHERE id IN ? AND feed IS NOT NULL
               AND id NOT IN (SELECT article FROM entries)
               AND id NOT IN (
                   SELECT article FROM passages WHERE tries > 0 OR urgency IS NULL
                   OR body_fingerprint IN (SELECT body_fingerprint FROM passages WHERE state = 'repeat')
                   OR EXISTS (SELECT * FROM stages WHERE state = 'running'))
               RETURNING id""",
            ids,
        )
        for table in ("passages", "items"):
            database.rows(f"DELETE FROM {table} WHERE article IN ?", unused)


def _give_back_text(database: Database, batch: Sequence[tuple[Document, Sequence[Cut]]]) -> int:
    """What a user adds again is wanted again: failed and retired passages are queued, lost ones replayed.

    A lost one whose context has changed, as an undated one's does from day to day, is queued too.
    """
    texts = {fingerprint(document.text): (document, cuts) for document, cuts in batch if not document.key}
    wanting = database.rows(
        """SELECT id, fingerprint FROM articles WHERE fingerprint IN ? AND state != 'superseded'
            AND (state = 'failed' OR id IN (
               SELECT article FROM passages WHERE state IN ('retired', 'dropped')
               OR id IN (SELECT passage FROM buffer WHERE health = 'lost')))""",
        list(texts),
    )
    for article, mark in wanting:
        document, cuts = texts[mark]
        database.rows("UPDATE articles SET text = ? WHERE id = ?", document.text, article)
        for cut in cuts:
            sql = """UPDATE buffer SET health = 'slipped' WHERE health = 'lost' AND fingerprint = ?
                     RETURNING passage"""
            database.rows(
                """UPDATE passages SET text = ?
                   WHERE id IN ? OR (state = 'failed' AND article = ? AND body_fingerprint = ?)""",
                cut.text,
                database.column(sql, fingerprint(cut.text)),
                article,
                fingerprint(cut.body),
            )
    if not (ids := [article for article, _ in wanting]):
        return 0
    queued = "SELECT count(*) FROM articles WHERE state = 'queued' AND id IN ?"
    before = database.value(queued, ids)
    requeue_failed(database, ids)
    for article, mark in wanting:
        bring_back(database, article, {fingerprint(cut.body): cut.text for cut in texts[mark][1]})
    return int(database.value(queued, ids) - before)
