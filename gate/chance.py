"""How much of a difference between two models is chance."""

import math
from collections.abc import Sequence
from statistics import fmean

# Standard errors. A gate has several such checks, and each must rarely fail a sound candidate.
ERRORS = 2.0
# About one standard deviation of the change in a probe's score between two sound models. It counts as
# one more observation, since a few probes that happen to agree do not show that there is no noise.
PRIOR_NOISE = 0.3


def paired_drop(before: Sequence[float], now: Sequence[float]) -> tuple[float, float]:
    """The mean fall in the same questions' scores, and how much of it chance could explain."""
    drops = [old - new for old, new in zip(before, now, strict=True)]
    mean = fmean(drops)
    squares = sum((drop - mean) ** 2 for drop in drops) + PRIOR_NOISE**2
    return mean, ERRORS * math.sqrt(squares) / len(drops)


def share_allowance(share: float, count: int) -> float:
    """How far chance takes a sample of so many from a true share."""
    return ERRORS * math.sqrt(share * (1 - share) / count) if count else 0.0
