"""All that a run finds. The JSON has these names; a measure that does not apply is null."""

from dataclasses import dataclass

from .measures import Quality, Rate, Ratio


@dataclass(frozen=True)
class Baseline:
    accuracy: Rate | None
    quality: Quality
    accuracy_by_set: list[Rate | None]
    quality_by_set: list[Quality | None]


@dataclass(frozen=True)
class Ability:
    arc_easy: Rate | None
    nq_open: Rate | None
    consistency: float | None
    """Of the replies to general instructions, with those that people wrote."""


@dataclass(frozen=True)
class Buffer:
    regenerated_when_new: Rate | None
    """Of the new passages of promoted stages."""
    unlearned_by_set: list[int]
    """The passages that were queued or had failed, after each set."""
    not_regenerated: Rate | None
    """By the last version, of all that are not retired."""
    retired: int
    ratio: float | None
    text_ratio: float | None
    probes: int
    probe_characters: int
    promoted: Rate | None
    """Of the stages."""
    tokens_a_document: int | None
    """In promoted stages, replay aside."""


@dataclass(frozen=True)
class SelfPrompted:
    """Of one of the paper's recipes."""

    questioned: Rate | None
    """The documents on which the base model wrote a question and its answer."""
    stored_ratio: float | None
    """Tokens of the questions that the last set replayed, over those of the examples that they stand for."""


@dataclass(frozen=True)
class Result:
    accuracy: Rate | None
    """At the end."""
    accuracy_when_new: Rate | None
    learned_share: Ratio | None
    """Of each set just after it was learned, pooled."""
    retention: Ratio | None
    """Of all sets but the last, pooled."""
    accuracy_by_set: list[list[Rate | None]]
    """After each set, for it and those before it."""
    retention_by_set: list[list[float | None]]
    quality: Quality
    quality_by_set: list[Quality | None]
    """At the end."""
    quality_when_new: list[Quality | None]
    """Of each set just after it was learned."""
    false_recall_general: Rate | None
    false_recall_unread: Rate | None
    invented_recitals: Rate | None
    ability: Ability
    arc_easy_kept: Ratio | None
    nq_open_kept: Ratio | None
    buffer: Buffer | None
    self_prompted: SelfPrompted | None
    tokens: int
    minutes: float


@dataclass(frozen=True)
class Report:
    settings: dict[str, object]
    documents: list[int]
    """In each set."""
    passages: int
    baselines: dict[str, Baseline]
    base_ability: Ability
    recipes: dict[str, Result]
