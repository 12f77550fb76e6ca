"""The items of an RSS, Atom or JSON feed, as it gives them."""

import io
import json
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import MAXYEAR, UTC, datetime
from html import unescape
from typing import Any
from urllib.parse import urljoin
from xml.sax import SAXException

import feedparser

from ..core.errors import SourceError, brief
from ..core.text import clean, one_line
from .addresses import untracked
from .dates import parse_date
from .fetch import Fetched
from .markup import fragment_text

_REFERENCE = re.compile(rb"&#(?:x([0-9a-f]{1,20})|([0-9]{1,20}));", re.I)
# Earlier dates are a publishing system's way to say that there is none.
FIRST_YEAR = 1971
MAX_ITEMS = 10_000
_JSON = re.compile(rb"(\xef\xbb\xbf)?\s*\{")
# Some sites write RSS itself as JSON.
_IN_RSS = {"id": "guid", "url": "link", "content_html": "description", "date_published": "pubDate"}
_ITEM_TAG = re.compile(rb"<(?:\w+:)?(?:item|entry)[\s>/]")


class NotAFeedError(SourceError):
    def __init__(self) -> None:
        super().__init__("is not a readable RSS, Atom or JSON feed")


@dataclass(frozen=True)
class Item:
    guid: str
    link: str
    title: str
    text: str
    published: datetime | None
    updated: str = field(default="", compare=False)

    @property
    def name(self) -> tuple[str, ...]:
        return self.guid or str(self.published), self.link, self.title


def read_items(fetched: Fetched) -> list[Item]:
    try:
        return list(dict.fromkeys((_json_items if _JSON.match(fetched.content) else _xml_items)(fetched)))
    except SourceError:
        raise
    except Exception as error:
        # Whatever the parsers make of one feed, the others are still read.
        raise SourceError(f"cannot be parsed ({brief(error)})") from error


def _require_few(count: int) -> None:
    if count > MAX_ITEMS:
        raise SourceError(f"has more than {MAX_ITEMS:,} entries")


def _if_possible(reference: re.Match[bytes]) -> bytes:
    """Some publishers write an emoji as two surrogates, on which feedparser gives up the whole feed."""
    code = int(reference[1], 16) if reference[1] else int(reference[2])
    return b"" if 0xD800 <= code <= 0xDFFF or code > sys.maxunicode else reference[0]


def _xml_items(fetched: Fetched) -> list[Item]:
    _require_few(len(_ITEM_TAG.findall(fetched.content)))
    headers = {"content-location": fetched.url, "content-type": fetched.content_type}
    parsed = feedparser.parse(
        io.BytesIO(_REFERENCE.sub(_if_possible, fetched.content)), response_headers=headers
    )
    version = parsed.get("version") or ""
    if not parsed.entries and (not version or isinstance(parsed.get("bozo_exception"), SAXException)):
        raise NotAFeedError
    return [_item(entry, atom=version.startswith("atom")) for entry in parsed.entries]


def _plain(detail: Mapping[str, str]) -> str:
    value = detail.get("value", "")
    return fragment_text(value) if "html" in detail.get("type", "") else clean(value)


def _item(entry: Any, *, atom: bool) -> Item:
    summary = _plain(entry.get("summary_detail", {}))
    # In RSS, the plain content that feedparser finds beside a description is a picture's caption.
    contents = [
        part for part in entry.get("content", []) if atom or not summary or "html" in part.get("type", "")
    ]
    return Item(
        guid=untracked(entry.get("id", "")),
        link=untracked(one_line(entry.get("link", ""))),
        title=one_line(_plain(entry.get("title_detail", {}))),
        text=max([*map(_plain, contents), summary], key=len),
        published=_published(entry),
        updated=str(dict.get(entry, "updated") or entry.get("published", "")),
    )


def _published(entry: Any) -> datetime | None:
    for name in ("published", "updated"):
        parts = dict.get(entry, f"{name}_parsed")
        if parts and FIRST_YEAR <= parts[0] < MAXYEAR:
            moment = datetime(*parts[:5], min(parts[5], 59), tzinfo=UTC)  # type: ignore[misc]
            # feedparser keeps only UTC, in which an American evening's news is a day late.
            with suppress(SourceError):
                if (written := parse_date(entry[name])).replace(microsecond=0) == moment:
                    return written
            return moment
    return None


def _json_items(fetched: Fetched) -> list[Item]:
    # Not strict, since publishers leave line breaks within strings.
    feed = json.loads(fetched.content, strict=False)
    listed = feed.get("items") if "jsonfeed.org" in str(feed.get("version")) else None
    if "rss" in feed:
        listed = feed["rss"]["channel"].get("item", [])
    if not isinstance(listed, list):
        raise NotAFeedError
    _require_few(len(listed))
    return [_json_item(fields, fetched.url) for fields in listed if isinstance(fields, dict)]


def _json_item(fields: Mapping[str, object], base: str) -> Item:
    def given(name: str) -> str:
        value = fields.get(name, fields.get(_IN_RSS.get(name, name)))
        return str(value) if isinstance(value, str | int | float) else ""

    link, published = one_line(given("url") or given("external_url")), None
    with suppress(ValueError):
        link = link and urljoin(base, link)
    with suppress(SourceError):
        published = parse_date(given("date_published") or given("date_modified"))
    texts = (fragment_text(given("content_html")), clean(given("content_text")), clean(given("summary")))
    return Item(
        guid=untracked(one_line(given("id"))),
        link=untracked(link),
        # The format says that a title is plain text, but publishing systems escape it all the same.
        title=one_line(unescape(given("title"))),
        text=max(texts, key=len),
        published=published if published and published.year >= FIRST_YEAR else None,
        updated=given("date_modified"),
    )
