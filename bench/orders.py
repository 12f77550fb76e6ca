"""What the benchmark's workers are given. A worker reads these before it may import a model's libraries."""

from dataclasses import dataclass, field
from pathlib import Path

from ..configs.schema import Settings
from ..core.learning import Prompt, Question, Source
from ..core.memory import Labelled, Turn
from .corpus import Choice
from .methods import Form, Method

type Written = list[tuple[str, str]]
"""A document's questions, each with its answer."""


@dataclass(frozen=True)
class Asking:
    source: Source
    form: Form
    prompts: tuple[str, ...]
    recitable: tuple[str, ...]
    """The texts that a reply must have room for."""
    choices: tuple[Choice, ...] = ()


@dataclass(frozen=True)
class Answered:
    question: Question
    answer: str
    document: str | None


@dataclass(frozen=True)
class Scoring:
    settings: Settings
    answers: tuple[Answered, ...]


@dataclass(frozen=True)
class Writing:
    base: Source
    documents: tuple[str, ...]
    seed: int


@dataclass(frozen=True)
class Training:
    settings: Settings
    method: Method
    base: Source
    parent: Path | None
    new: tuple[tuple[str, Written], ...]
    """Each document with what the base model wrote on it."""
    earlier: tuple[tuple[str, Written], ...]
    tokens: int
    seed: int
    to: Path
    cache: Path


@dataclass(frozen=True)
class Noting:
    base: Source
    checker: str
    adapter: Path | None
    series: tuple[tuple[Labelled, ...], ...]
    """Two conversations each."""


@dataclass(frozen=True)
class Replying:
    base: Source
    prompts: tuple[Prompt, ...]


@dataclass(frozen=True)
class Marking:
    settings: Settings = field(repr=False)
    written: tuple[tuple[Turn, ...], ...]
    wanted: tuple[tuple[Turn, ...], ...]


@dataclass(frozen=True)
class Replies:
    settings: Settings = field(repr=False)
    conversations: tuple[Labelled, ...]
    facts: tuple[tuple[Turn, ...], ...]
    """Stored from each of those."""
    replies: tuple[tuple[str, tuple[str, ...]], ...]
    """Each with its speaker's noted facts."""
