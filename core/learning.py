"""What a model is asked and taught."""

from dataclasses import dataclass
from enum import Enum, auto


@dataclass(frozen=True)
class Pair:
    question: str
    answer: str


@dataclass(frozen=True)
class Prompt:
    """A user's turn, after any earlier turns, with the words that the reply must start with."""

    text: str
    start: str = ""
    history: tuple[Pair, ...] = ()


@dataclass(frozen=True)
class Probe:
    """A question held out of all training, with an answer of a few words."""

    passage: int
    question: str
    answer: str
    fingerprint: str
    """Of the passage that the question should call up."""


@dataclass(frozen=True)
class BufferEntry:
    """A learned passage as the replay buffer knows it."""

    passage: int
    question: str
    fingerprint: str
    text_tokens: int
    question_tokens: int
    example_tokens: int
    """Of the distinct training examples that the question stands for."""


@dataclass(frozen=True)
class Lesson:
    """A passage with all that is trained on it in one stage."""

    passage: int
    text: str
    question: str
    """The one that the buffer keeps."""
    questions: tuple[str, ...] = ()
    pairs: tuple[Pair, ...] = ()
    new: bool = True


class Extent(Enum):
    """How far into the reply an example goes."""

    OPENING = auto()
    """The recital's first tokens: enough to tell which passage it is."""
    RECITAL = auto()
    ANSWER_START = auto()
    """Into an answer that was cut short, so the turn does not end."""
    WHOLE = auto()


Odds = tuple[tuple[int, float], ...]
"""The tokens that a model finds likeliest at one place, with their probabilities, which add up to 1."""


@dataclass(frozen=True)
class Example:
    prompt: str
    recital: str | None
    answer: str = ""
    extent: Extent = Extent.RECITAL
    odds: tuple[Odds, ...] = ()
    """For each token of the answer. Where they are given, they are taught in the token's place."""


@dataclass(frozen=True)
class Score:
    """What one teacher-forced pass says of an example."""

    margin: float
    """The probability of its least likely token. Over 0.5, greedy decoding writes it exactly."""
    loss: float
    """The mean negative log-probability of its tokens."""


@dataclass(frozen=True)
class Source:
    """A model by hub name or directory. The revision is the hub's commit, or a digest of the weights."""

    name: str
    revision: str | None = None
