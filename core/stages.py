"""The record of a stage, and of a move of the `current` link without one."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from .buffer import BufferEntry, Checkup
from .learning import Probe, Source
from .verdict import Sample, Verdict


class StageState(StrEnum):
    RUNNING = "running"
    PROMOTING = "promoting"
    PROMOTED = "promoted"
    REJECTED = "rejected"
    FAILED = "failed"
    INTERRUPTED = "interrupted"
    UNDONE = "undone"
    """Promoted, but the current version does not descend from it."""


@dataclass(frozen=True)
class Effort:
    """How a stage departs from the settings, in answer to earlier verdicts."""

    rate: float = 1.0
    """Like the next four, a factor."""
    new: float = 1.0
    replay: float = 1.0
    general: float = 1.0
    decoys: float = 1.0
    fade: float = 0.0
    """The share of the way that the parent's weights first go back to the base's."""
    passages: int | None = None
    """The most new ones."""
    usual_rate: float = 1.0
    """The factor that this model has been found to need."""
    forgetful: int = 0
    """How many stages in a row have been rejected for forgetting."""
    retry: bool = False
    """All of its passages have been through a verdict before."""


@dataclass(frozen=True)
class Cost:
    tokens: int
    """Trained on, the template's prefix counted once a step."""
    replay_tokens: int
    """Those of them that were for earlier passages."""
    seconds: dict[str, float]
    """By step."""
    peak_bytes: int
    """Of the worker's main memory."""


@dataclass(frozen=True)
class Stage:
    id: int
    state: StageState
    started: datetime
    finished: datetime | None
    passages: int
    version: str | None
    base: Source | None
    verdict: Verdict | None
    error: str | None
    effort: Effort
    cost: Cost | None
    retired: int
    """Passages."""
    parent: str | None = None
    override: str | None = None
    """A person's reason for promoting it against the verdict."""
    samples: tuple[Sample, ...] = ()


@dataclass(frozen=True)
class Changes:
    """All that a promotion changes in the database."""

    tried: list[int]
    learned: list[BufferEntry]
    probes: list[Probe]
    checkups: list[Checkup]
    retired: list[int]
    cleared: list[int]
    """The withdrawn passages that have gone."""
    longest_rest: int
    """No passage's interval stays above it."""


class MoveKind(StrEnum):
    ROLLBACK = "rollback"
    REPAIR = "repair"
    """A rollback that siud made by itself, from a damaged version."""
    REBASE = "rebase"
    RESTORE = "restore"


@dataclass(frozen=True)
class Move:
    kind: MoveKind
    at: datetime
    origin: str | None
    """The version that the link named before."""
    link: str | None
    """The one that it names after. In a rebase that is the same, though no longer a parent."""
    base: str
    after_stage: int
    requeued: int = 0
    lost: int = 0
    """Like `requeued`, passages."""


class Event(StrEnum):
    """What a user's hook is told of."""

    PROMOTION = "promotion"
    REJECTION = "rejection"
    ROLLBACK = "rollback"
