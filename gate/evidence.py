"""What the gate's checks are decided on."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Marks:
    """One model's reply to one probe."""

    contained: bool
    likeness: float
    """BERTScore recall of the probe's answer."""
    recited: bool
    """The recital was exactly the probe's passage."""

    @property
    def answer(self) -> float:
        return (self.contained + self.likeness) / 2

    @property
    def score(self) -> float:
        return (self.contained + self.likeness + self.recited) / 3


@dataclass(frozen=True)
class Paired:
    """The same probes, put to both models."""

    parent: tuple[Marks, ...]
    candidate: tuple[Marks, ...]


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
    recitals: Share
    base_facts: Share
    facts: Share
    matched: float
    """Mean BERTScore F1 with the base model's answer to the same prompt."""
    unmatched: float
    """The same with its answer to another prompt: what chance gives."""
    base_loss: float
    loss: float


@dataclass(frozen=True)
class Evidence:
    new_probes: Paired
    new_passages: Share
    earlier_probes: Paired
    earlier_passages: Share
    """Of those that the parent regenerated."""
    general: General
