"""What the worker process is given, and what it gives back. Neither is ever written to disk."""

from dataclasses import dataclass
from pathlib import Path

from ..configs.schema import Settings
from ..core.articles import Passage
from ..core.learning import BufferEntry, Probe, Source
from ..core.verdict import Verdict


@dataclass(frozen=True)
class Plan:
    stage: int
    seed: int
    settings: Settings
    base: Source
    parent: Path | None
    """None in the first stage, whose parent is the base."""
    passages: tuple[Passage, ...]
    due: tuple[BufferEntry, ...]
    kept_text: dict[int, str]
    """Of the due passages whose text is not deleted yet."""
    probes: tuple[Probe, ...]
    candidate: Path
    cache: Path


@dataclass(frozen=True)
class Cost:
    tokens: int
    """Trained on, the template's prefix counted once a step."""
    seconds: dict[str, float]
    """By step."""
    peak_bytes: int
    """Of the worker's main memory."""


@dataclass(frozen=True)
class Outcome:
    base: Source
    """With its revision."""
    verdict: Verdict
    learned: tuple[BufferEntry, ...]
    """The new passages that the candidate regenerates."""
    probes: tuple[Probe, ...]
    """On the new passages."""
    slipped: dict[int, str]
    """Earlier passages that the candidate does not regenerate, with their verified text."""
    lost: frozenset[int]
    """Earlier passages with no text, that neither parent nor candidate regenerates."""
    cost: Cost
