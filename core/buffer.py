"""What the replay buffer knows of a learned passage."""

from dataclasses import dataclass
from enum import StrEnum


class Health(StrEnum):
    HELD = "held"
    """The last version that was asked gave it back."""
    SLIPPED = "slipped"
    """That version did not, so its text is stored again."""
    LOST = "lost"
    RETIRED = "retired"


@dataclass(frozen=True)
class BufferEntry:
    passage: int
    question: str
    fingerprint: str
    text_tokens: int
    question_tokens: int
    example_tokens: int
    """Of the distinct training examples that the question stands for."""


@dataclass(frozen=True)
class Due:
    """An earlier passage that a stage takes up."""

    entry: BufferEntry
    streak: int
    """How many checks in a row it has passed well."""
    seen_in: str
    """The last version known to regenerate it."""
    text: str | None = None
    """If that is not deleted yet."""


@dataclass(frozen=True)
class Withdrawn:
    """A superseded passage that the parent has learned."""

    due: Due
    heirs: tuple[int, ...]
    """The passages of the article that corrects it."""


@dataclass(frozen=True)
class Checkup:
    """How a due passage came out of a stage."""

    passage: int
    health: Health
    streak: int = 0
    interval: int = 1
    """The promotions until its next check."""
    text: str | None = None
    """The verified text of one that slipped."""
