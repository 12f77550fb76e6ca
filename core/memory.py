"""Conversations, and the facts that are kept of them."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

FACT_WORDS = 15


class Party(StrEnum):
    USER = "user"
    ASSISTANT = "assistant"


class Method(StrEnum):
    SFT = "sft"
    DPO = "dpo"
    BOTH = "sft+dpo"


@dataclass(frozen=True)
class Turn:
    speaker: str
    text: str


@dataclass(frozen=True)
class Fact:
    """One sentence in the first person."""

    id: int
    speaker: str
    text: str
    replaced: tuple[int, ...] = ()


@dataclass(frozen=True)
class Update:
    """A new fact's id is negative. It may replace a stored fact, but never another new one."""

    added: tuple[Fact, ...] = ()
    ended: tuple[int, ...] = ()
    """The stored facts that are replaced or removed."""

    def applied_to(self, facts: tuple[Fact, ...]) -> tuple[Fact, ...]:
        return (*(fact for fact in facts if fact.id not in self.ended), *self.added)


@dataclass(frozen=True)
class Kept:
    """A stored fact, with where it came from."""

    fact: Fact
    conversation: int
    at: datetime
    ended_in: int | None


@dataclass(frozen=True)
class Conversation:
    """One that is closed, and not yet in the memory."""

    id: int
    user: str
    turns: tuple[Turn, ...]
    tries: int
    """Those in which the writer's notes were unreadable."""
    error: str | None


@dataclass(frozen=True)
class Labelled:
    """A conversation with the facts that people noted of each speaker."""

    turns: tuple[Turn, ...]
    facts: tuple[Turn, ...]
    next_opening: str | None = None
