"""What a model is asked and taught."""

from dataclasses import dataclass, field
from enum import Enum, auto


@dataclass(frozen=True)
class Pair:
    question: str
    answer: str


@dataclass(frozen=True)
class Question:
    """With every answer that counts as right. It is never trained on."""

    text: str
    answers: tuple[str, ...]


@dataclass(frozen=True)
class Prompt:
    """A user's turn, after any earlier turns, with the words that the reply must start with."""

    text: str
    start: str = ""
    history: tuple[Pair, ...] = ()
    system: str | None = None
    """With None, the template's own default."""


@dataclass(frozen=True)
class Probe:
    """A question held out of all training, with an answer of a few words."""

    passage: int
    question: str
    answer: str
    fingerprint: str
    """Of the passage that the question should call up."""
    when_new: float = 0.0
    """Its score with the version that learned the passage."""


class Role(Enum):
    """Why a passage is in a stage."""

    NEW = auto()
    WEAK = auto()
    """Learned before, and not yet seen to last."""
    STABLE = auto()
    RESTED = auto()
    """Stable, and not replayed in the last stage."""
    RETIRING = auto()
    """To be recited no more."""
    WITHDRAWN = auto()
    """The same, because it is wrong, and so the gate checks."""


@dataclass(frozen=True)
class Outdated:
    """A withdrawn passage, as far as a stage has got it back."""

    passage: int
    question: str
    fingerprint: str
    text: str | None
    probe: str | None
    """A question that is not trained on."""
    heir: int | None
    correction: str | None
    """The heir's text."""


@dataclass(frozen=True)
class Lesson:
    """A passage with all that is trained on it in one stage."""

    passage: int
    text: str
    question: str
    """The one that the buffer keeps."""
    questions: tuple[str, ...] = ()
    pairs: tuple[Pair, ...] = ()
    role: Role = Role.NEW
    replaces: tuple[Pair, ...] = ()
    """The stored question and the text of each passage that it corrects."""


class Extent(Enum):
    """How far into the reply an example goes."""

    OPENING = auto()
    """The recital's first tokens: enough to tell which passage it is."""
    RECITAL = auto()
    ANSWER_START = auto()
    """Into an answer that was cut short, so the turn does not end."""
    WHOLE = auto()
    BARE = auto()
    """No reply at all: the prompt and the answer as running text, outside the chat template."""


type Odds = tuple[tuple[int, float], ...]
"""The tokens that a model finds likeliest at one place, with their probabilities. Others share the rest."""


@dataclass(frozen=True)
class Example:
    prompt: str
    recital: str | None
    answer: str = ""
    extent: Extent = Extent.RECITAL
    odds: tuple[Odds, ...] = ()
    """For each token of the answer, or of a bare text. They are taught in the token's place."""
    replay: bool = field(default=False, compare=False)
    """Whether it is trained for the sake of an earlier passage."""
    history: tuple[Pair, ...] = ()
    system: str | None = None
    weight: float = 1.0
    """A factor on its recital block's loss."""


@dataclass(frozen=True)
class Verbatim:
    """An example with no reasoning block: a reply to a prompt, or with no prompt a bare text."""

    prompt: str | None
    text: str
    ends: bool = True
    history: tuple[Pair, ...] = ()
    system: str | None = None


@dataclass(frozen=True)
class Preference:
    """Two replies to one prompt."""

    chosen: Example | Verbatim
    rejected: Example | Verbatim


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


@dataclass(frozen=True)
class Fade:
    """Before a stage trains, each weight goes this share of the way back to the base model's."""

    base: Source
    share: float
