"""From marks to figures, each with its count and its 95% interval."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from statistics import fmean, harmonic_mean

from ..core.articles import body_of
from ..core.text import normalised

Z = 1.96
RESAMPLES = 1000
MATCHING_SHARE = 0.9


@dataclass(frozen=True)
class Rate:
    count: int
    of: int
    value: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class Ratio:
    value: float
    of: int
    interval: tuple[float, float] | None
    """None where the questions are too few to bound it."""


@dataclass(frozen=True)
class Quality:
    bertscore: float
    answer_consistency: float
    context_consistency: float
    consistency_f1: float


def rate(marks: Iterable[bool]) -> Rate | None:
    listed = list(marks)
    return share(sum(listed), len(listed))


def share(count: int, of: int) -> Rate | None:
    """With Wilson's interval."""
    if not of:
        return None
    spread = Z * math.sqrt(count * (of - count) / of + Z * Z / 4)
    low, high = ((count + Z * Z / 2 + sign * spread) / (of + Z * Z) for sign in (-1, 1))
    return Rate(count, of, count / of, (max(0.0, low), min(1.0, high)))


def gain_ratio(now: Sequence[bool], full: Sequence[bool], floor: Sequence[bool]) -> Ratio | None:
    """(now − floor) / (full − floor) on the same questions, which the interval resamples together."""
    rows = [(a - c, b - c) for a, b, c in zip(now, full, floor, strict=True)]

    def ratio(sample: Sequence[tuple[int, int]]) -> float | None:
        gained, possible = (sum(row[side] for row in sample) for side in (0, 1))
        return gained / possible if possible > 0 else None

    if (value := ratio(rows)) is None:
        return None
    random = Random(0)
    drawn = (ratio(random.choices(rows, k=len(rows))) for _ in range(RESAMPLES))
    found, tail = sorted(one for one in drawn if one is not None), RESAMPLES // 40
    return Ratio(value, len(rows), (found[tail], found[-1 - tail]) if len(found) > RESAMPLES - tail else None)


def invented(recitals: Iterable[str], read: Sequence[str]) -> list[bool]:
    """Whether each has under 90% of its words in common with every text read. Titles and dates aside."""
    texts = [Counter(normalised(body_of(text))) for text in read]
    exact = set(read)

    def matches(recital: str) -> bool:
        own = Counter(normalised(body_of(recital)))
        return any((own & text).total() >= MATCHING_SHARE * max(own.total(), text.total()) for text in texts)

    return [recital not in exact and not matches(recital) for recital in recitals]


def quality(scores: Sequence[Mapping[str, float]]) -> Quality:
    bertscore, answer, context = (
        fmean(s[name] for s in scores) for name in ("bertscore", "answer", "context")
    )
    return Quality(bertscore, answer, context, harmonic_mean([answer, context]))
