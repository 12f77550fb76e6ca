"""What the gate's checks are decided on."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Marks:
    """One model's reply to one probe."""

    contained: bool
    likeness: float
    """BERTScore recall of the probe's answer."""
    recited: bool
    """The recital was exactly the probe's passage."""
    grounded: bool = True
    """What the answer adds to the question comes from the recital, if there is one."""
    began: str = ""
    """The answer's first words."""

    @property
    def score(self) -> float:
        return (self.contained + self.likeness + self.recited) / 3


@dataclass(frozen=True)
class Share:
    count: int
    of: int

    @property
    def value(self) -> float | None:
        return self.count / self.of if self.of else None

    def __str__(self) -> str:
        return f"{self.count} of {self.of}"


@dataclass(frozen=True)
class General:
    """One model on the prompts that have nothing to do with the news."""

    recitals: Share
    facts: tuple[bool, ...]
    matched: float
    """Mean BERTScore F1 with the base model's answer to the same prompt."""
    unmatched: float
    """The same with its answer to another prompt: what chance gives."""
    loss: float
    """On the base model's answers."""


@dataclass(frozen=True)
class Showing:
    """One model's marks for all that the gate asks. The parent and the candidate get the same questions."""

    new: tuple[Marks, ...]
    earlier: tuple[Marks, ...]
    general: General
    must_hold: dict[str, bool]


@dataclass(frozen=True)
class Evidence:
    base: General
    parent: Showing
    candidate: Showing
    when_new: tuple[float, ...]
    """The earlier probes' scores with the versions that learned them."""
    new_passages: Share
    earlier_passages: Share
    """Of those that the parent regenerated."""
    withdrawn: Share = field(default_factory=lambda: Share(0, 0))
    """Those that have gone."""
