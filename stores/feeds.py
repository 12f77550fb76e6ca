"""The feeds that are polled, and the sites that have asked for a pause."""

from collections.abc import Mapping
from datetime import UTC, datetime

from ..core.articles import Bookmark, Feed
from .database import Database, loaded, now, stored


def all_feeds(database: Database) -> list[Feed]:
    sql = """SELECT id, url, pages, polled, error, held_until, failures, failing_since, address, read, etag,
             modified FROM feeds ORDER BY id"""
    rows = database.rows(sql)
    return [
        Feed(
            number,
            url,
            pages,
            loaded(polled),
            error,
            Bookmark(address, read.replace(tzinfo=UTC), *validators) if address else None,
            loaded(held),
            failures,
            loaded(since),
        )
        for number, url, pages, polled, error, held, failures, since, address, read, *validators in rows
    ]


def add_feed(database: Database, url: str, *, pages: bool) -> bool:
    """Returns whether it is new. Adding a known feed again can refuse its pages, but never allow them."""
    if database.value("UPDATE feeds SET pages = pages AND ? WHERE url = ?", pages, url):
        return False
    # A removed feed's number is not given out again while articles bear it.
    last = database.value("SELECT greatest(0, (SELECT max(id) FROM feeds), (SELECT max(feed) FROM articles))")
    database.rows("INSERT INTO feeds (id, url, pages) VALUES (?, ?, ?)", last + 1, url, pages)
    return True


def remove_feed(database: Database, feed: Feed) -> None:
    database.rows("DELETE FROM feeds WHERE id = ?", feed.id)


def record_poll(database: Database, feed: Feed, mark: Bookmark) -> None:
    database.rows(
        """UPDATE feeds SET polled = ?, error = NULL, held_until = NULL, failures = 0, failing_since = NULL,
               address = ?, read = ?, etag = ?, modified = ? WHERE id = ?""",
        now(),
        mark.address,
        stored(mark.read),
        mark.etag,
        mark.modified,
        feed.id,
    )


def record_failure(database: Database, feed: Feed, error: str, held_until: datetime | None) -> None:
    sql = """UPDATE feeds SET polled = $1, error = $2, held_until = $3, failures = failures + 1,
             failing_since = least(failing_since, $1::TIMESTAMP) WHERE id = $4"""
    database.rows(sql, now(), error, stored(held_until), feed.id)


def holds(database: Database) -> dict[str, datetime]:
    return {site: until.replace(tzinfo=UTC) for site, until in database.rows("SELECT site, until FROM holds")}


def replace_holds(database: Database, held: Mapping[str, datetime]) -> None:
    with database.transaction():
        database.rows("DELETE FROM holds")
        database.insert("holds", [{"site": site, "until": stored(until)} for site, until in held.items()])
