"""The text that is learned for a feed's entry: its page's, or the feed's own."""

import re
from dataclasses import replace

from ..core.articles import Document, Feed
from ..core.errors import SourceError
from ..core.text import content_words, share_in
from .feeds import Entry
from .fetch import UnavailableError
from .manners import Visitor
from .markup import page_document

MIN_SHARE_ON_PAGE = 0.3
# Fewer make a link's label, such as "Comments", and not a story.
MIN_TEASER_WORDS = 3
_WALL = re.compile(r"cookie|consent|javascript|subscri|abonn|sign in|log in|not found|captcha", re.I)

# What a wall says to its reader, and a story about cookies does not.
_PLEA = re.compile(
    r"\b(we|wir|nous|our partners|this (web)?site)\b[^.]{0,60}\b(cookies|consent)\b"
    r"|\b(accept|reject|manage)( all| your)? (cookies|preferences|privacy|choices)"
    r"|\b(enable|turn on|activate|requires?|activer)\b[^.]{0,20}javascript"
    r"|javascript[^.]{0,20}\b(disabled|required|not available|aktivieren)"
    r"|\b(subscribe|sign in|log in|register)\b[^.]{0,30}\bto (continue|keep|read)"
    r"|\byour (browser|ad ?blocker|privacy (choices|settings))\b|\b(you are|you.re) (not a robot|(a )?human)",
    re.I,
)
MAX_PLEA_SHARE = 0.5
QUOTED_SHARE = 0.7


def is_wall(own: Document, page: Document) -> bool:
    """Mostly pleas, however much of the story's teaser it shows, unless such things are the story."""
    pleading = sum(len(line) for line in page.text.splitlines() if _PLEA.search(line))
    about = _PLEA.search(own.text) and share_in(own.text, page.text) >= QUOTED_SHARE
    return pleading >= MAX_PLEA_SHARE * len(page.text) and not about


def is_its_article(own: Document, page: Document) -> bool:
    """A consent wall, a paywall or an error page has next to none of the entry's words, but for its title."""
    told = [text for text in (own.text, own.title) if text and content_words(text)]
    if not told or max(share_in(text, page.text) for text in told) >= MIN_SHARE_ON_PAGE:
        return True
    return not _WALL.search(page.text) and share_in(own.title or "", page.title or "") >= MIN_SHARE_ON_PAGE


def with_page(entry: Entry, feed: Feed, visitor: Visitor) -> tuple[Document, str | None]:
    """The entry's document, and what went wrong with its page."""
    own = entry.document
    if not entry.page:
        return own, None
    try:
        fetched = visitor.page(entry.page, feed)
    except SourceError as error:
        document = _without_page(replace(own, retry=isinstance(error, UnavailableError)), str(error))
        used = "it is skipped" if document.skip else "the feed's own text is used"
        return document, f"page {own.url} {error}; {used}{' until it can be had' * document.retry}"
    page = None
    if "html" in fetched.content_type.lower() or not fetched.content_type:
        page = page_document(
            fetched.content.decode(fetched.charset, "replace") if fetched.charset else fetched.content
        )
    if page and is_wall(own, page):
        return _without_page(own, "asks for consent, JavaScript or a subscription"), None
    if page is None or not is_its_article(own, page):
        return _without_page(own, "shows no article"), None
    if len(page.text) <= len(own.text):
        return own, None
    title, published = own.title or page.title, own.published or page.published
    return replace(own, text=page.text, title=title, published=published, paged=True), None


def _without_page(own: Document, why: str) -> Document:
    if len(content_words(own.text)) >= MIN_TEASER_WORDS:
        return own
    return replace(own, text="", skip=f"its page {why}")
