"""What is read: feeds, documents, and the articles and passages that they become."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum


class ArticleState(StrEnum):
    QUEUED = "queued"
    LEARNED = "learned"
    SKIPPED = "skipped"
    FAILED = "failed"
    SUPERSEDED = "superseded"
    RETIRED = "retired"


@dataclass(frozen=True)
class Bookmark:
    """Where and when a feed was last read whole, and what asks its server whether it has changed since."""

    address: str
    """The feed's own, or the one that its site names."""
    read: datetime
    etag: str | None = None
    modified: str | None = None


@dataclass(frozen=True)
class Feed:
    id: int
    url: str
    pages: bool
    polled: datetime | None = None
    error: str | None = None
    bookmark: Bookmark | None = None
    held_until: datetime | None = None
    """Its server has asked for no request before then."""
    failures: int = 0
    """Polls in a row."""
    failing_since: datetime | None = None


@dataclass(frozen=True)
class Document:
    """A feed's entry or an added file, before it is stored."""

    text: str
    title: str | None = None
    url: str | None = None
    published: datetime | None = None
    id: str | None = None
    """The id that the user gave it."""
    key: str | None = None
    """What a later poll knows this entry by, without fetching its page."""
    skip: str | None = None
    """Why it will not be learned."""
    retry: bool = False
    """Its text could not be fetched, so a later poll tries again."""
    item: str | None = None
    """What it is known by when its text changes."""
    mark: str | None = None
    """Changes when its feed shows something else for it."""
    paged: bool = False
    """Its text is its page's."""


@dataclass(frozen=True)
class Cut:
    """A passage as cut from its article: its sentences, and what and when they are about."""

    body: str
    context: str

    @property
    def text(self) -> str:
        # The context comes last because a recital's first tokens must tell it from every other.
        return f"{self.body} [{self.context}]"


def body_of(passage: str) -> str:
    """A passage's sentences without its context."""
    body, bracket, _ = passage.rpartition(" [")
    return body if bracket and passage.endswith("]") else passage


@dataclass(frozen=True)
class Article:
    id: str
    url: str | None
    title: str | None
    published: datetime | None
    state: ArticleState
    reason: str | None
    text: str | None

    def citation(self) -> dict[str, str | None]:
        published = self.published.isoformat() if self.published else None
        return {"id": self.id, "url": self.url, "title": self.title, "published": published}


@dataclass(frozen=True)
class Citation:
    """Where a recital comes from. It is verified if it has the fingerprint of a passage that still stands."""

    article: Article | None
    checked: bool = True

    @property
    def verified(self) -> bool:
        return self.article is not None and self.article.state is not ArticleState.SUPERSEDED

    @property
    def warning(self) -> str | None:
        if self.article is None:
            return (
                "the recital matches nothing that was read" if self.checked else "the database cannot be read"
            )
        return None if self.verified else f"the recital is from a superseded article: {self.article.reason}"

    def as_json(self) -> dict[str, object]:
        found = self.article.citation() if self.article and self.verified else {"reason": self.warning}
        return {"verified": self.verified, **found}

    def __str__(self) -> str:
        if not (self.article and self.verified):
            return f"Unverified: {self.warning}."
        article = self.article
        day = article.published.date().isoformat() if article.published else None
        parts = (article.title or f"article {article.id}", day, article.url)
        return f"Verified: {', '.join(filter(None, parts))}"


@dataclass(frozen=True)
class Passage:
    id: int
    article: str
    text: str
