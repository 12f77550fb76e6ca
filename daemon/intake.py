"""Polling feeds and adding files. The database is held only to store what has been read."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

from ..configs.schema import IngestSettings
from ..core.articles import Document, Feed
from ..core.errors import SourceError, brief
from ..core.progress import Listener, begin
from ..ingest.addresses import redacted
from ..ingest.feeds import Entry, parse_feed
from ..ingest.fetch import Fetcher, open_fetcher
from ..ingest.files import read_path
from ..ingest.pages import with_page
from ..ingest.passages import prepare
from ..stores import adding, articles, feeds
from ..stores.home import Home
from .access import opened

# So many documents are stored at once: an interruption loses no more work than that.
PAGE_BATCH, FILE_BATCH = 20, 200


@dataclass
class Intake:
    home: Home
    listener: Listener
    warn: Callable[[str], None]
    tally: Counter[str] = field(default_factory=Counter)
    failures: int = 0
    """Feeds, files and lines that could not be read."""

    def poll(self, settings: IngestSettings) -> int:
        """Returns how many feeds there are."""
        with opened(self.home) as database:
            articles.delete_unlearned_text(
                database, datetime.now(UTC) - timedelta(settings.keep_unlearned_days)
            )
            polled = feeds.all_feeds(database)
        if not polled:
            return 0
        with open_fetcher(settings.timeout_seconds) as fetcher:
            for feed in polled:
                problem = None
                try:
                    self._poll_feed(feed, fetcher)
                except SourceError as error:
                    problem = str(error)
                    self._fail(f"feed {feed.id} ({redacted(feed.url)}) {error}")
                with opened(self.home) as database:
                    feeds.record_poll(database, feed, problem)
        return len(polled)

    def _poll_feed(self, feed: Feed, fetcher: Fetcher) -> None:
        entries = parse_feed(fetcher.get(feed.url, feed.url), feed)
        with opened(self.home) as database:
            known = adding.known_entries(database, (entry.document.key or "" for entry in entries))
        fresh = [entry for entry in entries if entry.document.key not in known]
        self.tally[adding.KNOWN] += len(entries) - len(fresh)
        if fresh:
            self._store(
                self._fetched(fresh, feed, fetcher), PAGE_BATCH if feed.pages else FILE_BATCH, feed.id
            )

    def _fetched(self, entries: Sequence[Entry], feed: Feed, fetcher: Fetcher) -> Iterator[Document]:
        tick = begin(self.listener, f"Reading feed {feed.id}")
        for number, entry in enumerate(entries, 1):
            try:
                document, problem = with_page(entry, feed, fetcher)
            except Exception as error:
                # Whatever a parser makes of one page, the other entries are still read.
                document, problem = (
                    entry.document,
                    f"page {entry.document.url} cannot be read ({brief(error)})",
                )
            if problem:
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
