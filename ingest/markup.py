"""HTML to text: all of a fragment, or the article within a page."""

import logging
from html.parser import HTMLParser

import trafilatura

from ..core.articles import Document
from ..core.text import clean, one_line
from .dates import parse_date

# It reports pages that it can make nothing of, which the callers do better.
logging.getLogger("trafilatura").setLevel(logging.CRITICAL)

_BLOCKS = frozenset("blockquote br dd div dt figcaption h1 h2 h3 h4 h5 h6 hr li p pre section tr".split())  # noqa: SIM905


class _Text(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._hidden = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._hidden = tag in ("script", "style")
        self.parts.append("\n" if tag in _BLOCKS else " " if tag in ("td", "th") else "")

    def handle_endtag(self, tag: str) -> None:
        self._hidden = False
        self.parts.append("\n" if tag in _BLOCKS else "")

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self.parts.append(data.replace("\n", " ").replace("\r", " "))


def fragment_text(html: str) -> str:
    parser = _Text()
    # The parser raises on a marked section that it does not know; a browser takes it for a comment.
    parser.feed(html.replace("<![", "<! ["))
    parser.close()
    return clean("".join(parser.parts))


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
