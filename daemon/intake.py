"""Polling feeds and adding files. The database is held only to store what has been read."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from random import random

from ..configs.schema import IngestSettings
from ..core.articles import Document, Feed
from ..core.errors import SourceError, brief
from ..core.progress import Listener, Progress, begin
from ..core.text import counted
from ..ingest.addresses import redacted
from ..ingest.feeds import Entry, read_feed
from ..ingest.fetch import UnavailableError, open_fetcher
from ..ingest.files import read_path
from ..ingest.manners import Visitor
from ..ingest.markup import forget_pages
from ..ingest.pages import with_page
from ..ingest.passages import prepare
from ..ingest.pauses import is_held
from ..stores import adding, articles, feeds, items, queue
from ..stores.filing import CORRECTED, KNOWN
from ..stores.home import Home
from .access import opened

# So many documents are stored at once: an interruption loses no more work than that.
PAGE_BATCH, FILE_BATCH = 20, 200
# For one feed's pages in one poll, so that the other feeds and the stage get their turn.
PAGES_SECONDS = 600


@dataclass
class Intake:
    home: Home
    listener: Listener
    warn: Callable[[str], None]
    tally: Counter[str] = field(default_factory=Counter)
    failures: int = 0
    """Feeds, files and lines that could not be read."""
    _read_pages: bool = False

    def poll(self, settings: IngestSettings, is_due: Callable[[Feed], bool] = lambda _: True) -> int:
        """Returns how many feeds were due."""
        with opened(self.home) as database:
            articles.delete_unlearned_text(
                database, datetime.now(UTC) - timedelta(settings.keep_unlearned_days)
            )
            polled, holds = list(filter(is_due, feeds.all_feeds(database))), feeds.holds(database)
        if not polled:
            return 0
        with open_fetcher(settings.timeout_seconds) as fetcher:
            visitor = Visitor(fetcher, holds)
            for feed in polled:
                self.listener(Progress(f"Reading feed {feed.id}", 0, 0))
                if is_held(feed.held_until):
                    self.warn(f"{_named(feed)} is not polled: it {feed.error}{_next_try(feed.held_until)}")
                else:
                    self._poll_feed(feed, visitor)
        if self._read_pages:
            forget_pages()
        with opened(self.home) as database:
            if dropped := queue.trim(database, settings.max_queued):
                self.warn(f"the queue is full; dropped its {counted(dropped, 'least urgent passage')}")
        return len(polled)

    def _poll_feed(self, feed: Feed, visitor: Visitor) -> None:
        try:
            entries, mark = read_feed(feed, visitor, datetime.now(UTC))
        except Exception as error:
            # Whatever a parser makes of one feed, the others are still read.
            why = str(error) if isinstance(error, SourceError) else f"cannot be read ({type(error).__name__})"
            until = error.until if isinstance(error, UnavailableError) else None
            self._fail(f"{_named(feed)} {why}{_next_try(until)}")
            with opened(self.home) as database:
                feeds.record_failure(database, feed, why, until)
            return
        keys = {entry.document.key or "" for entry in entries}
        with opened(self.home) as database:
            known = adding.known_entries(database, keys)
            waiting = adding.waiting_entries(database, keys)
            marks = {item: entry.document.mark for entry in entries if (item := entry.document.item)}
            same = items.unchanged(database, marks, (e.document.item or "" for e in entries if e.page))
        fresh = [
            e
            for e in entries
            if e.document.key not in known or (e.document.item and e.document.item not in same)
        ]
        # Pages that failed before go last and in any order, or the same few would use up every poll.
        fresh.sort(key=lambda e: 1 + random() if e.document.key in waiting else e.document.key in known)
        self.tally[KNOWN] += len(entries) - len(fresh)
        if fresh:
            self._read_pages = True
            self._store(
                self._fetched(fresh, known, feed, visitor), PAGE_BATCH if feed.pages else FILE_BATCH, feed.id
            )
        with opened(self.home) as database:
            # A page that is still to be had is found again only through the feed.
            settled = adding.known_entries(database, keys) == keys
            feeds.record_poll(database, feed, mark if settled else replace(mark, etag=None, modified=None))
            feeds.replace_holds(database, visitor.holds)

    def _fetched(
        self, entries: Sequence[Entry], known: set[str], feed: Feed, visitor: Visitor
    ) -> Iterator[Document]:
        tick = begin(self.listener, f"Reading feed {feed.id}")
        deadline = time.monotonic() + PAGES_SECONDS
        for number, entry in enumerate(entries, 1):
            if time.monotonic() > deadline:
                self.warn(f"{_named(feed)}: {len(entries) - number + 1:,} entries wait for the next poll")
                return
            try:
                document, problem = with_page(entry, feed, visitor)
            except Exception as error:
                # Whatever a parser makes of one page, the other entries are still read.
                document, problem = (
                    entry.document,
                    f"page {entry.document.url} cannot be read ({brief(error)})",
                )
            if problem and document.key not in known:
                self.warn(problem)
            tick(number, len(entries))
            yield document

    def add(self, paths: Sequence[Path]) -> None:
        self._store(self._read(paths), FILE_BATCH)

    def _read(self, paths: Sequence[Path]) -> Iterator[Document]:
        tick = begin(self.listener, "Reading files")
        for number, read in enumerate((read for path in paths for read in read_path(path)), 1):
            tick(number, 0)
            if isinstance(read, SourceError):
                self._fail(str(read))
            else:
                yield read

    def _store(self, documents: Iterable[Document], size: int, feed: int | None = None) -> None:
        prepared = (prepare(document, datetime.now(UTC)) for document in documents)
        while batch := list(islice(prepared, size)):
            with opened(self.home) as database:
                self.tally += adding.add_articles(database, batch, feed)

    def _fail(self, problem: str) -> None:
        self.failures += 1
        self.warn(problem)


def summary(tally: Counter[str]) -> str:
    skipped = f", {tally['skipped']:,} skipped (`siud articles` says why)" if tally["skipped"] else ""
    known = f", {tally['known']:,} seen before" if tally["known"] else ""
    corrected = f", {tally[CORRECTED]:,} corrected" if tally[CORRECTED] else ""
    return f"{counted(tally['queued'], 'new article')} queued{corrected}{known}{skipped}."


def _named(feed: Feed) -> str:
    return f"feed {feed.id} ({redacted(feed.url)})"


def _next_try(until: datetime | None) -> str:
    return f"; next try after {until.astimezone():%Y-%m-%d %H:%M}" if until else ""
