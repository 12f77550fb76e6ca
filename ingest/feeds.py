"""A feed's entries, each with the feed's own text."""

import io
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.sax import SAXException

import feedparser

from ..core.articles import Document, Feed
from ..core.errors import SourceError, brief
from ..core.text import clean, fingerprint, one_line, share_in
from .addresses import is_web, redacted, untracked
from .dates import parse_date
from .fetch import Fetched
from .markup import fragment_text

# Some publishers write an emoji as two of these, on which feedparser gives up the whole feed.
_SURROGATE = re.compile(
    rb"&#(?:x0*d[89a-f][0-9a-f]{2}|5(?:529[6-9]|5[3-9]\d\d|6\d{3}|7[0-2]\d\d|73[0-3]\d|734[0-3]));", re.I
)
# Earlier dates are a publishing system's way to say that there is none.
FIRST_YEAR = 1971
BOILERPLATE_CHARACTERS = 200
MIN_SHARE_OF_TITLE = 0.3


@dataclass(frozen=True)
class Entry:
    document: Document
    page: str | None
    """The link, if it is to be fetched: one that several entries share is the article of none."""


@dataclass(frozen=True)
class _Item:
    guid: str
    link: str
    title: str
    text: str
    published: datetime | None

    @property
    def name(self) -> tuple[str, ...]:
        return self.guid or str(self.published), self.link, self.title


def parse_feed(fetched: Fetched, feed: Feed) -> list[Entry]:
    headers = {"content-location": fetched.url, "content-type": fetched.content_type}
    try:
        parsed = feedparser.parse(io.BytesIO(_SURROGATE.sub(b"", fetched.content)), response_headers=headers)
        version = parsed.get("version") or ""
        items = list(dict.fromkeys(_item(entry, atom=version.startswith("atom")) for entry in parsed.entries))
    except Exception as error:
        # Whatever the parsers make of one feed, the others are still read.
        raise SourceError(f"cannot be parsed ({brief(error)})") from error
    if not parsed.entries and (not version or isinstance(parsed.get("bozo_exception"), SAXException)):
        raise SourceError("is not a readable RSS or Atom feed")
    return _entries(items, feed)


def _entries(items: list[_Item], feed: Feed) -> list[Entry]:
    names = Counter(item.name for item in items)
    pages = Counter(item.link.partition("#")[0] for item in items)
    tellings = Counter(text for text, _ in {(item.text, item.title) for item in items})
    entries = []
    for item in items:
        url = redacted(item.link) if is_web(item.link) else None
        own_page = pages[item.link.partition("#")[0]] == 1
        page = item.link if feed.pages and url and own_page else None
        # Feeds reuse ids and links for other stories, so neither alone names an entry. Its text may change
        # at every poll, with a count of comments, so that counts only where nothing else tells.
        named = page or (item.title and (item.guid or item.link) and names[item.name] == 1)
        key = fingerprint("|".join([str(feed.id), *item.name, "" if named else item.text]))
        document = Document(item.text, item.title or None, url, item.published, key=key)
        if own_page and tellings[item.text] > 1 and _is_boilerplate(item):
            document = replace(document, text=f"{item.title}\n{item.text}")
        entries.append(Entry(document, page))
    return entries


def _is_boilerplate(item: _Item) -> bool:
    """Such as "An update is available" under every advisory's title: there, the title is the news."""
    return (
        0 < len(item.text) <= BOILERPLATE_CHARACTERS and share_in(item.title, item.text) < MIN_SHARE_OF_TITLE
    )


def _plain(detail: Mapping[str, str]) -> str:
    value = detail.get("value", "")
    return fragment_text(value) if "html" in detail.get("type", "") else clean(value)


def _item(entry: Any, *, atom: bool) -> _Item:
    summary = _plain(entry.get("summary_detail", {}))
    # In RSS, the plain content that feedparser finds beside a description is a picture's caption.
    contents = [
        part for part in entry.get("content", []) if atom or not summary or "html" in part.get("type", "")
    ]
    return _Item(
        guid=untracked(entry.get("id", "")),
        link=untracked(one_line(entry.get("link", ""))),
        title=one_line(_plain(entry.get("title_detail", {}))),
        text=max([*map(_plain, contents), summary], key=len),
        published=_published(entry),
    )


def _published(entry: Any) -> datetime | None:
    for name in ("published", "updated"):
        parts = dict.get(entry, f"{name}_parsed")
        if parts and parts[0] >= FIRST_YEAR:
            moment = datetime(*parts[:5], min(parts[5], 59), tzinfo=UTC)  # type: ignore[misc]
            # feedparser keeps only UTC, in which an American evening's news is a day late.
            with suppress(SourceError):
                if (written := parse_date(entry[name])).replace(microsecond=0) == moment:
                    return written
            return moment
    return None


def opml_addresses(file: Path) -> list[str]:
    try:
        outlines = ElementTree.parse(file).iter("outline")
    except (OSError, ElementTree.ParseError, ValueError, LookupError) as error:
        raise SourceError(f"{file} cannot be read as OPML: {brief(error)}") from None
    found = [
        value.strip() for outline in outlines for name, value in outline.items() if name.lower() == "xmlurl"
    ]
    if not found:
        raise SourceError(f"{file} lists no feeds; give an OPML file or a feed's http address")
    return found
