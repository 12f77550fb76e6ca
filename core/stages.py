"""The record of a stage."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from .learning import BufferEntry, Probe, Source
from .verdict import Verdict


class StageState(StrEnum):
    RUNNING = "running"
    PROMOTING = "promoting"
    PROMOTED = "promoted"
    REJECTED = "rejected"
    FAILED = "failed"
    INTERRUPTED = "interrupted"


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


@dataclass(frozen=True)
class Changes:
    """All that a promotion changes in the database."""

    tried: list[int]
    learned: list[BufferEntry]
    probes: list[Probe]
    slipped: dict[int, str]
    lost: list[int]
