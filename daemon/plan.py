"""What a worker is given, and what it gives back."""

from dataclasses import dataclass, field
from pathlib import Path

from ..configs.schema import Settings
from ..core.articles import Passage
from ..core.buffer import BufferEntry, Checkup, Due, Withdrawn
from ..core.learning import Probe, Question, Source
from ..core.stages import Cost, Effort
from ..core.verdict import Sample, Verdict
from ..gate.evidence import General


@dataclass(frozen=True)
class Plan:
    stage: int
    seed: int
    settings: Settings
    base: Source
    passages: tuple[Passage, ...]
    candidate: Path
    cache: Path
    work: Path | None = None
    """Where its finished steps are kept."""
    resumes: int | None = None
    """The stage that left them."""
    effort: Effort = field(default_factory=Effort)
    parent: Path | None = None
    """None in the first stage, whose parent is the base."""
    parent_general: General | None = None
    due: tuple[Due, ...] = ()
    retiring: tuple[Due, ...] = ()
    withdrawn: tuple[Withdrawn, ...] = ()
    stored: tuple[str, ...] = ()
    """Every question that must go on calling up its own passage."""
    probes: tuple[Probe, ...] = ()
    longest_probed: int = 0
    """The most tokens of those probes' passages."""
    must_hold: tuple[Question, ...] = ()


@dataclass(frozen=True)
class Outcome:
    base: Source
    """With its revision."""
    verdict: Verdict
    cost: Cost
    learned: tuple[BufferEntry, ...] = ()
    """The new passages that the candidate regenerates."""
    probes: tuple[Probe, ...] = ()
    """On those."""
    checkups: tuple[Checkup, ...] = ()
    """Of the due passages."""
    general: General | None = None
    samples: tuple[Sample, ...] = ()
    still_told: frozenset[int] = frozenset()
    """Of the withdrawn passages."""


@dataclass(frozen=True)
class Salvage:
    """An order to regenerate passages that are to be learned again."""

    passages: tuple[Due, ...]
    versions: tuple[Path, ...]
    """In the order in which they are asked."""
    seed: int


@dataclass(frozen=True)
class Fitness:
    weights: int
    dtype: str
    device_bytes: int | None
