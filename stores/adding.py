"""Storing each article once, however often it is seen."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime

from ..core.articles import ArticleState, Cut, Document
from ..core.sketch import Sketch
from ..core.text import fingerprint
from . import queue
from .articles import requeue_failed
from .database import Database, now, stored
from .retiring import bring_back

KNOWN = "known"
# A wire story makes its round in days. Comparing it with more would make polls slower for ever.
RECENT_ARTICLES = 20_000
_RETELLS = "it retells article"


def known_entries(database: Database, keys: Iterable[str]) -> set[str]:
    return set(database.column("SELECT key FROM entries WHERE NOT retry AND key IN ?", list(keys)))


def waiting_entries(database: Database, keys: Iterable[str]) -> set[str]:
    """Those whose pages could not be had at an earlier poll."""
    return set(database.column("SELECT key FROM entries WHERE retry AND key IN ?", list(keys)))


def add_articles(
    database: Database, batch: Sequence[tuple[Document, Sequence[Cut]]], feed: int | None = None
) -> Counter[str]:
    """Store what is new. Returns how many were queued, skipped and known already."""
    with database.transaction():
        _drop_placeholders(database, [doc.key for doc, _ in batch if doc.key and not doc.retry])
        by_hand = [fingerprint(document.text) for document, _ in batch if not document.key]
        database.rows(
            "DELETE FROM articles WHERE starts_with(reason, ?) AND fingerprint IN ?", _RETELLS, by_hand
        )
        adding = _Adding(database, batch, feed)
        tally = Counter(adding.add(document, cuts) for document, cuts in batch)
        database.insert("articles", adding.articles)
        database.insert("entries", adding.entries)
        database.insert("passages", adding.passages)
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
        database.rows("DELETE FROM passages WHERE article IN ?", unused)


def _give_back_text(database: Database, batch: Sequence[tuple[Document, Sequence[Cut]]]) -> int:
    """What a user adds again is wanted again: failed and retired passages are queued, lost ones replayed."""
    texts = {fingerprint(document.text): (document, cuts) for document, cuts in batch if not document.key}
    wanting = database.rows(
        """SELECT id, fingerprint FROM articles WHERE fingerprint IN ? AND (state = 'failed' OR id IN (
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


class _Adding:
    """An article is known by its entry's key or by its text; a passage, by its sentences."""

    def __init__(
        self, database: Database, batch: Sequence[tuple[Document, Sequence[Cut]]], feed: int | None
    ) -> None:
        self.articles: list[dict[str, object]] = []
        self.entries: list[dict[str, object]] = []
        self.passages: list[dict[str, object]] = []
        self._feed = feed
        documents = [document for document, _ in batch]
        prints = [fingerprint(document.text) for document in documents if document.text]
        bodies = [fingerprint(cut.body) for _, cuts in batch for cut in cuts]
        self._keys = set(
            database.column("SELECT key FROM entries WHERE key IN ?", [d.key or "" for d in documents])
        )
        self._ids = set(
            database.column("SELECT id FROM articles WHERE id IN ?", [d.id or "" for d in documents])
        )
        self._by_text = dict(
            database.rows("SELECT fingerprint, id FROM articles WHERE fingerprint IN ?", prints)
        )
        self._bodies = set(
            database.column(
                """SELECT body_fingerprint FROM passages
                   WHERE state IN ('queued', 'learned') AND body_fingerprint IN ?""",
                bodies,
            )
        )
        # What a user adds by hand is wanted as it is.
        recent = database.rows(
            """SELECT id, feed, url, sketch FROM articles WHERE sketch IS NOT NULL AND state != 'failed'
               ORDER BY number DESC LIMIT ?""",
            0 if feed is None else RECENT_ARTICLES,
        )
        self._sketches = [(name, own, url, Sketch.unpacked(packed)) for name, own, url, packed in recent]
        self._last_article = database.value("SELECT coalesce(max(number), 0) FROM articles")
        self._last_passage = database.value("SELECT coalesce(max(id), 0) FROM passages")

    def add(self, document: Document, cuts: Sequence[Cut]) -> str:
        if document.key in self._keys:
            return KNOWN
        mark = fingerprint(document.text) if document.text else None
        known = self._by_text.get(mark)
        article = known or self._name(document, mark)
        if document.key:
            self._keys.add(document.key)
            self.entries.append({"key": document.key, "article": article, "retry": document.retry})
        if known:
            return KNOWN
        if mark:
            self._by_text[mark] = article
        sketch = Sketch.of(document.text) if cuts else None
        retold = sketch and self._retold(document, sketch)
        queued = not retold and any(fingerprint(cut.body) not in self._bodies for cut in cuts)
        for place, cut in enumerate(cuts if queued else ()):
            self._queue(
                article, cut, None if self._feed is None else queue.urgency(document.published, place)
            )
        state = ArticleState.QUEUED if queued else ArticleState.SKIPPED
        self.articles.append(
            {
                "id": article,
                "number": self._last_article + len(self.articles) + 1,
                "feed": self._feed,
                "url": document.url,
                "title": document.title,
                "published": stored(document.published),
                "state": state.value,
                "reason": None
                if queued
                else document.skip or retold or "all of its passages were read before",
                "changed": now(),
                "fingerprint": mark,
                "sketch": sketch.packed() if queued and sketch else None,
                "text": document.text or None,
            }
        )
        return state.value

    def _retold(self, document: Document, sketch: Sketch) -> str | None:
        """Two links of one feed are two stories, however alike: many feeds write them all from one form."""
        for article, feed, url, earlier in self._sketches:
            if (feed != self._feed or (url and url == document.url)) and sketch.retells(earlier):
                return f"{_RETELLS} {article}"
        return None

    def _name(self, document: Document, mark: str | None) -> str:
        """The user's own id, unless another text has it."""
        own = mark or document.key or fingerprint(str(self._last_article + len(self.articles)))
        name = own if not document.id else f"{document.id}-{own}" if document.id in self._ids else document.id
        self._ids.add(name)
        return name

    def _queue(self, article: str, cut: Cut, urgency: datetime | None) -> None:
        body = fingerprint(cut.body)
        state, text = ("repeat", None) if body in self._bodies else ("queued", cut.text)
        self._bodies.add(body)
        number = self._last_passage + len(self.passages) + 1
        self.passages.append(
            {
                "id": number,
                "article": article,
                "state": state,
                "urgency": stored(urgency),
                "body_fingerprint": body,
                "text": text,
            }
        )
