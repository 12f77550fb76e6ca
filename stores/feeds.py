"""The feeds that are polled."""

from ..core.articles import Feed
from .database import Database, loaded, now


def all_feeds(database: Database) -> list[Feed]:
    rows = database.rows("SELECT id, url, pages, polled, error FROM feeds ORDER BY id")
    return [Feed(number, url, pages, loaded(polled), error) for number, url, pages, polled, error in rows]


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


def record_poll(database: Database, feed: Feed, error: str | None) -> None:
    database.rows("UPDATE feeds SET polled = ?, error = ? WHERE id = ?", now(), error, feed.id)
