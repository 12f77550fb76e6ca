"""Knowing an item again when its text has changed, and when to look whether it has."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from ..core.articles import Document
from ..core.edition import MIN_LIKENESS, Edition
from .database import Database, now

# A page may change with no sign of it in its feed. It is read again at each of these ages.
RECHECKS = (timedelta(hours=6), timedelta(days=1), timedelta(days=4))
# Of the stories that have had one id or link.
MOST_STORIES = 20


@dataclass(frozen=True)
class Reading:
    article: str
    edition: Edition
    title: str | None
    paged: bool


def unchanged(database: Database, marks: Mapping[str, str | None], pages: Iterable[str]) -> set[str]:
    """The items that need no new look, by what their feed shows now. `pages` are those that have one."""
    rows = database.rows("SELECT item, mark, seen, checked FROM items WHERE item IN ?", list(marks))
    moment, paged = datetime.now(UTC).replace(tzinfo=None), set(pages)
    return {
        item
        for item, mark, seen, checked in rows
        if mark == marks[item]
        and not (item in paged and any(checked < seen + age <= moment for age in RECHECKS))
    }


class Items:
    """Of one batch of documents. Only what was stored before the batch can be corrected by it."""

    def __init__(self, database: Database, documents: Sequence[Document]) -> None:
        self._database = database
        self._documents = [document for document in documents if document.item]
        self._editions = {d.text: Edition.of(d.text) for d in self._documents if not (d.skip or d.retry)}
        self._last = {document.item: self._editions.get(document.text) for document in self._documents}
        self._rows: list[dict[str, object]] = []
        self._earlier: dict[str | None, list[Reading]] = {}
        for item, article, packed, title, paged in database.rows(
            """SELECT item, article, edition, title, paged FROM items
               WHERE item IN ? AND article IN (SELECT id FROM articles) AND edition IS NOT NULL
               QUALIFY row_number() OVER (PARTITION BY item ORDER BY rowid DESC) <= ? ORDER BY rowid DESC""",
            [document.item for document in self._documents],
            MOST_STORIES,
        ):
            self._earlier.setdefault(item, []).append(
                Reading(article, Edition.unpacked(packed), title, paged)
            )

    def look(self, document: Document) -> tuple[str | None, bool]:
        """The article that this item's story was, and whether it now says something else."""
        edition = None if document.retry else self._editions.get(document.text)
        if not (
            edition and (reading := _same_story(document, edition, self._earlier.get(document.item, ())))
        ):
            return None, False
        if (last := self._last[document.item]) and last != edition and last.likeness(edition) >= MIN_LIKENESS:
            # In a file that has several texts of one story, the last stands.
            return reading.article, False
        # What stands in for a page that cannot be had says nothing of that page.
        return reading.article, edition.changes(reading.edition) and document.paged >= reading.paged

    def first_reading(self, document: Document, article: str | None) -> None:
        """With no article, it is that of the document's entry, unless the item has been read before."""
        if not document.item or document.retry or (not article and document.item in self._earlier):
            return
        if not article:
            self._database.rows("DELETE FROM items WHERE item = ?", document.item)
            article = next(
                iter(self._database.column("SELECT article FROM entries WHERE key = ?", document.key)), ""
            )
        if article not in (reading.article for reading in self._earlier.get(document.item, ())):
            self._add(document, article)

    def changed(self, document: Document, earlier: str, article: str) -> None:
        self._database.rows("DELETE FROM items WHERE item = ? AND article = ?", document.item, earlier)
        self._earlier[document.item] = [one for one in self._earlier[document.item] if one.article != earlier]
        self._add(document, article)

    def _add(self, document: Document, article: str) -> None:
        edition = self._editions.get(document.text)
        own = {name: getattr(document, name) for name in ("item", "title", "paged", "mark")}
        self._rows.append(
            own
            | {"article": article, "edition": edition and edition.packed(), "seen": now(), "checked": now()}
        )

    def store(self) -> None:
        # One whose page could not be had keeps its old mark, and so is looked at again.
        if marks := {document.item: document.mark for document in self._documents if not document.retry}:
            self._database.rows(
                """UPDATE items SET mark = found.mark, checked = ?
                   FROM (SELECT unnest(?) AS item, unnest(?) AS mark) AS found
                       WHERE items.item = found.item""",
                now(),
                list(marks),
                list(marks.values()),
            )
        self._database.insert("items", self._rows)


def _same_story(document: Document, edition: Edition, earlier: Sequence[Reading]) -> Reading | None:
    """Ids, links and file names are reused for other stories. Only in a feed does the title settle it."""
    nearest = max(earlier, key=lambda reading: edition.likeness(reading.edition), default=None)
    if nearest and edition.likeness(nearest.edition) >= MIN_LIKENESS:
        return nearest
    titled = (one for one in earlier if document.key and document.title and one.title == document.title)
    return next(titled, None)
