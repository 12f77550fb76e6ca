"""Reading HTML: all of a fragment's text, the article within a page, or the feeds that a page names."""

import logging
import re
from contextlib import suppress
from html.parser import HTMLParser
from urllib.parse import urljoin

import trafilatura
import trafilatura.meta

from ..core.articles import Document
from ..core.text import clean, one_line
from .dates import parse_date

# It reports pages that it can make nothing of, which the callers do better.
logging.getLogger("trafilatura").setLevel(logging.CRITICAL)

_BLOCKS = frozenset("blockquote br dd div dt figcaption h1 h2 h3 h4 h5 h6 hr li p pre section tr".split())  # noqa: SIM905

_NOT_A_CUT_TAG = re.compile(r"<(?!\w+\s+[\w-]+=)")

_FEED_TYPES = frozenset(
    f"application/{kind}" for kind in ("rss+xml", "atom+xml", "rdf+xml", "feed+json", "json")
)


def forget_pages() -> None:
    """The extractor's caches would otherwise hold pages' text for as long as a daemon runs."""
    trafilatura.meta.reset_caches()


class _Text(HTMLParser):
    # The tags within an iframe or a textarea would otherwise pass for text.
    CDATA_CONTENT_ELEMENTS = ("script", "style")  # type: ignore[misc]
    RCDATA_CONTENT_ELEMENTS = ()  # type: ignore[misc]

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._hidden = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._hidden = tag in self.CDATA_CONTENT_ELEMENTS
        self.parts.append("\n" if tag in _BLOCKS else " " if tag in ("td", "th") else "")

    def handle_endtag(self, tag: str) -> None:
        self._hidden = False
        self.parts.append("\n" if tag in _BLOCKS else "")

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self.parts.append(data.replace("\n", " ").replace("\r", " "))


def fragment_text(html: str) -> str:
    parser = _Text()
    # The parser drops all that follows a `<` that is never closed, as in "a<b".
    head, end, tail = html.rpartition(">")
    html = head + end + _NOT_A_CUT_TAG.sub("&lt;", tail)
    # The parser raises on a marked section that it does not know; a browser takes it for a comment.
    parser.feed(html.replace("<![", "<! ["))
    parser.close()
    return clean("".join(parser.parts))


def feed_links(html: bytes, address: str) -> list[str]:
    """In the page's order, which puts a site's main feed before that of its comments."""
    links, page = [], trafilatura.load_html(html)
    for link in () if page is None else page.iter("link"):
        kind, relations = link.get("type", "").lower().strip(), link.get("rel", "").lower().split()
        if "alternate" in relations and kind in _FEED_TYPES and link.get("href"):
            with suppress(ValueError):
                links.append(urljoin(address, link.get("href").strip()))
    return list(dict.fromkeys(links))


def page_document(html: str | bytes) -> Document | None:
    """The page's article with its title and date, or None if it has none."""
    page = trafilatura.bare_extraction(
        html,
        include_comments=False,
        with_metadata=True,
        date_extraction_params={"extensive_search": False, "original_date": True},
    )
    if not isinstance(page, trafilatura.settings.Document) or not (text := clean(page.text or "")):
        return None
    title = one_line(page.title or "") or None
    # The title is added to every passage anyway.
    text = text.removeprefix(f"{title}\n")
    return Document(text, title, published=parse_date(page.date) if page.date else None)
