"""What a document is to the articles that are stored: new, known, a retelling or a correction."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import chain, count

from ..core.articles import ArticleState, Cut, Document
from ..core.sketch import Sketch
from ..core.text import fingerprint
from . import items, queue, superseding
from .articles import list_articles, settle
from .database import Database, now, stored

KNOWN, CORRECTED = "known", "corrected"
# A wire story makes its round in days. Comparing it with more would make polls slower for ever.
RECENT_ARTICLES = 20_000
RETELLS = "it retells article"


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}-{number}" for number in count(2))


class Filing:
    """An article is known by its entry's key or by its text; a passage, by its sentences."""

    def __init__(
        self, database: Database, batch: Sequence[tuple[Document, Sequence[Cut]]], feed: int | None
    ) -> None:
        self.articles: list[dict[str, object]] = []
        self.entries: list[dict[str, object]] = []
        self.passages: list[dict[str, object]] = []
        self._database = database
        self._feed = feed
        documents = [document for document, _ in batch]
        prints = [fingerprint(document.text) for document in documents if document.text]
        bodies = [fingerprint(cut.body) for _, cuts in batch for cut in cuts]
        self._keys = set(
            database.column("SELECT key FROM entries WHERE key IN ?", [d.key or "" for d in documents])
        )
        own = [
            *(document.id or "" for document in documents),
            *(document.key or "" for document in documents),
        ]
        sql = (
            "SELECT id FROM articles WHERE id IN ? OR regexp_extract(id, '([0-9a-f]{16})(-[0-9]+)?$', 1) IN ?"
        )
        self._ids = set(database.column(sql, own, [*prints, *filter(None, own)]))
        sql = """SELECT fingerprint, id FROM articles WHERE fingerprint IN ?
                 ORDER BY state != 'superseded', number"""
        self._by_text = dict(database.rows(sql, prints))
        self._items = items.Items(database, documents)
        self._corrected = False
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
        mark = fingerprint(document.text) if document.text else None
        earlier, changed = self._items.look(document) if cuts else (None, False)
        if earlier and changed:
            return self._correct(document, cuts, earlier)
        if document.key in self._keys and not (cuts and self._items.is_another(document, earlier)):
            self._items.first_reading(document, None)
            return KNOWN
        known = earlier or self._by_text.get(mark)
        article = known or self._name(document, mark)
        self._enter(document, article)
        if not earlier:
            self._items.first_reading(document, article)
        if known:
            return KNOWN
        sketch = Sketch.of(document.text) if cuts else None
        retold = sketch and self._retold(document, sketch)
        queued = not retold and any(fingerprint(cut.body) not in self._bodies for cut in cuts)
        for place, cut in enumerate(cuts if queued else ()):
            self._queue(
                article, cut, None if self._feed is None else queue.urgency(document.published, place)
            )
        reason = None if queued else document.skip or retold or "all of its passages were read before"
        return self._record(document, article, reason, sketch if queued else None)

    def _flush(self) -> None:
        self._last_article += len(self.articles)
        self._last_passage += len(self.passages)
        for table in ("articles", "entries", "passages"):
            self._database.insert(table, getattr(self, table))
            getattr(self, table).clear()

    def store(self) -> None:
        self._flush()
        self._items.store()
        if self._corrected:
            superseding.sweep(self._database)
            settle(self._database)

    def _enter(self, document: Document, article: str) -> None:
        if document.key and document.key not in self._keys:
            self._keys.add(document.key)
            self.entries.append({"key": document.key, "article": article, "retry": document.retry})

    def _correct(self, document: Document, cuts: Sequence[Cut], earlier: str) -> str:
        """Another feed may have brought the same correction, or another one, before."""
        database, mark = self._database, fingerprint(document.text)
        self._flush()
        standing, known = superseding.latest(database, earlier), self._by_text.get(mark)
        if known and list_articles(database, [known])[0].state not in (
            ArticleState.QUEUED,
            ArticleState.LEARNED,
        ):
            # A correction that is taken back, or one that was skipped as a retelling.
            known = None
        article = (known or self._name(document, mark)) if standing else earlier
        self._enter(document, article)
        self._items.changed(document, earlier, article)
        if standing in (None, article):
            return KNOWN
        assert standing
        self._corrected = True
        urgent = self._feed is None or superseding.is_learned(database, standing)
        bodies = {fingerprint(cut.body): cut for cut in cuts}
        staying, gone = superseding.supersede(database, standing, article, () if known else bodies)
        self._bodies -= gone
        if not known:
            for place, cut in enumerate(cut for body, cut in bodies.items() if body not in staying):
                self._queue(article, cut, None if urgent else queue.urgency(document.published, place))
            self._record(document, article, None, Sketch.of(document.text))
        return CORRECTED

    def _record(self, document: Document, article: str, reason: str | None, sketch: Sketch | None) -> str:
        state = ArticleState.SKIPPED if reason else ArticleState.QUEUED
        if mark := fingerprint(document.text) if document.text else None:
            self._by_text[mark] = article
        self.articles.append(
            {
                "id": article,
                "number": self._last_article + len(self.articles) + 1,
                "feed": self._feed,
                "url": document.url,
                "title": document.title,
                "published": stored(document.published),
                "state": state.value,
                "reason": reason,
                "changed": now(),
                "fingerprint": mark,
                "sketch": sketch.packed() if sketch else None,
                "text": document.text or None,
            }
        )
        return state.value

    def _retold(self, document: Document, sketch: Sketch) -> str | None:
        """Two links of one feed are two stories, however alike: many feeds write them all from one form."""
        for article, feed, url, earlier in self._sketches:
            if (feed != self._feed or (url and url == document.url)) and sketch.retells(earlier):
                return f"{RETELLS} {article}"
        return None

    def _name(self, document: Document, mark: str | None) -> str:
        """The user's own id, unless another text has it."""
        own = mark or document.key or fingerprint(str(self._last_article + len(self.articles)))
        names = chain(
            [document.id] if document.id else [], _numbered(f"{document.id}-{own}" if document.id else own)
        )
        name = next(name for name in names if name not in self._ids)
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
