"""Knowing an item again when its text has changed, and when to look whether it has."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from ..core.articles import Document
from ..core.edition import Edition
from .database import Database, loaded, now

# A page may change with no sign of it in its feed. It is read again at each of these ages.
RECHECKS = (timedelta(hours=6), timedelta(days=1), timedelta(days=4))
# Of the stories that have had one id or link.
MOST_STORIES = 20
# The share of their distinct words that two editions of a story have in common, by what else is the same.
SAME_ENTRY, SAME_DATE, LIKENESS, REDATED = 0.25, 0.4, 0.5, 0.75
SAME_DAYS = timedelta(days=2)


@dataclass(frozen=True)
class Reading:
    article: str
    edition: Edition
    title: str | None
    paged: bool
    published: datetime | None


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
        for item, article, packed, title, paged, published in database.rows(
            """SELECT item, article, edition, items.title, paged, published FROM items JOIN articles
                ON article = id
               WHERE item IN ? AND edition IS NOT NULL
               QUALIFY row_number() OVER (PARTITION BY item ORDER BY number DESC) <= ?
                   ORDER BY number DESC""",
            [document.item for document in self._documents],
            MOST_STORIES,
        ):
            reading = Reading(article, Edition.unpacked(packed), title, paged, loaded(published))
            self._earlier.setdefault(item, []).append(reading)

    def look(self, document: Document) -> tuple[str | None, bool]:
        """The article that this item's story was, and whether it now says something else."""
        edition = None if document.retry else self._editions.get(document.text)
        if not (
            edition and (reading := _same_story(document, edition, self._earlier.get(document.item, ())))
        ):
            return None, False
        if (last := self._last[document.item]) and last != edition and last.likeness(edition) >= LIKENESS:
            # In a file that has several texts of one story, the last stands.
            return reading.article, False
        # What stands in for a page that cannot be had says nothing of that page.
        return reading.article, edition.changes(reading.edition) and document.paged >= reading.paged

    def is_another(self, document: Document, earlier: str | None) -> bool:
        """A new story under an entry's old id and title, as a daily bulletin has."""
        readings = self._earlier.get(document.item, [])
        return not (earlier or document.retry) and bool(readings) and document.paged >= readings[0].paged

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
    nearest = max(earlier, key=lambda reading: edition.likeness(reading.edition), default=None)
    return (
        nearest
        if nearest and edition.likeness(nearest.edition) >= _least_likeness(document, nearest)
        else None
    )


def _least_likeness(document: Document, reading: Reading) -> float:
    """Ids, links and file names are reused for other stories, which have other dates or titles."""
    dates = document.published, reading.published
    apart = abs(dates[0] - dates[1]) if dates[0] and dates[1] else timedelta()
    titled = document.title == reading.title
    if apart > SAME_DAYS or (apart and not titled):
        return REDATED
    return SAME_ENTRY if document.key and titled else SAME_DATE if not apart else LIKENESS
