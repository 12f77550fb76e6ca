"""A feed's entries, each with the feed's own text."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from ..core.articles import Bookmark, Document, Feed
from ..core.errors import SourceError
from ..core.substance import substance
from ..core.text import fingerprint, share_in
from .addresses import is_web, redacted_link
from .fetch import UnavailableError
from .items import Item, NotAFeedError, read_items
from .manners import Visitor
from .markup import feed_links

MIN_SHARE_OF_TITLE = 0.3
# Some servers answer "not modified" whatever happens, so a feed is read whole this often.
TRUST_VALIDATORS = timedelta(hours=6)
MAX_LINKS_TRIED = 3


@dataclass(frozen=True)
class Entry:
    document: Document
    page: str | None
    """The link, if it is to be fetched: one that several entries share is the article of none."""


def read_feed(feed: Feed, visitor: Visitor, now: datetime) -> tuple[list[Entry], Bookmark]:
    """No entries if it has not changed. Its address never changes, wherever that leads today."""
    mark, trouble = feed.bookmark, None
    if mark and mark.address != feed.url:
        try:
            return _read(feed, mark.address, visitor, now)
        except UnavailableError:
            raise
        except SourceError as error:
            trouble = error
    try:
        return _read(feed, feed.url, visitor, now)
    except _PageError as page:
        # Where a feed has been, a page is a maintenance notice. And while a site still names its feed, the
        # others that it names are no substitute: they may be its readers' comments.
        if mark and (mark.address == feed.url or mark.address in page.links):
            raise trouble or page from None
        for link in page.links[:MAX_LINKS_TRIED]:
            try:
                return _read(feed, link, visitor, now)
            except UnavailableError:
                raise
            except SourceError:
                continue
        raise


class _PageError(NotAFeedError):
    def __init__(self, links: list[str]) -> None:
        super().__init__()
        self.links = links


def _read(feed: Feed, address: str, visitor: Visitor, now: datetime) -> tuple[list[Entry], Bookmark]:
    mark = feed.bookmark
    if not (mark and mark.address == address and mark.read <= now < mark.read + TRUST_VALIDATORS):
        mark = Bookmark(address, now)
    if (fetched := visitor.feed(address, feed, mark)) is None:
        return [], mark
    try:
        items = read_items(fetched)
    except NotAFeedError:
        raise _PageError(feed_links(fetched.content, fetched.url)) from None
    return _entries(items, feed), Bookmark(address, now, fetched.etag, fetched.modified)


def _entries(items: list[Item], feed: Feed) -> list[Entry]:
    names = Counter(item.name for item in items)
    pages = Counter(item.link.partition("#")[0] for item in items)
    tellings = Counter(text for text, _ in {(item.text, item.title) for item in items})
    guids = Counter(item.guid for item in items)
    # Some feeds give every entry the time of the request.
    dated = len({item.updated for item in items}) > 1 or len(items) == 1
    entries = []
    for item in items:
        url = redacted_link(item.link) if is_web(item.link) else None
        own_page = pages[item.link.partition("#")[0]] == 1
        page = item.link if feed.pages and url and own_page else None
        # Feeds reuse ids and links for other stories, so neither alone names an entry. Its text may change
        # at every poll, with a count of comments, so that counts only where nothing else tells.
        named = page or (item.title and (item.guid or item.link) and names[item.name] == 1)
        key = fingerprint("|".join([str(feed.id), *item.name, "" if named else item.text]))
        document = Document(item.text, item.title or None, url, item.published, key=key)
        if name := _lasting_name(item, guids[item.guid] == 1, own_page):
            shown = "|".join([item.title, item.updated * dated, *substance(item.text)])
            document = replace(document, item=fingerprint(f"{feed.id}|{name}"), mark=fingerprint(shown))
        if own_page and tellings[item.text] > 1 and _is_boilerplate(item):
            document = replace(document, text=f"{item.title}\n{item.text}")
        entries.append(Entry(document, page))
    return entries


def _lasting_name(item: Item, own_guid: bool, own_page: bool) -> str | None:
    """What a correction keeps."""
    if item.guid:
        return item.guid if own_guid else None
    return item.link if item.link and own_page else None


def _is_boilerplate(item: Item) -> bool:
    """Such as "An update is available" under every advisory's title: there, the title is the news."""
    return bool(item.text) and share_in(item.title, item.text) < MIN_SHARE_OF_TITLE
