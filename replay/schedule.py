"""When a passage is next checked, and how much is retired so that the checks fit their budget.

A check regenerates a passage and trains on it. Once it has proved firm, each check doubles its interval.
A model near its capacity lets more slip, so the intervals shrink, the load grows, and the oldest news goes.
"""

import math

from ..core.buffer import Checkup, Due, Health
from ..core.learning import Role

# On news briefs with a 135M model, a quarter of the passages with one firm margin slipped in a stage without
# replay. So a passage rests only after many.
FIRM_MARGIN, PROVING_CHECKS = 0.9, 5
MAX_DOUBLINGS = 4
# How far a passage may fade between its checks. On the 135M model, a tenth left all of 31 passages exact.
RESTING_FADE = 0.1
# Little more goes than comes, so that neither a burst of news nor a slip in the settings sweeps history away.
RETIRED_FOR_NEW = 1.25
# Of the passages, after rejections that nothing else has answered.
FORCED_SHARE = 0.15


def role_of(old: Due, came_back: frozenset[int]) -> Role:
    if not (old.streak and old.entry.passage in came_back):
        return Role.WEAK
    return Role.RESTED if old.streak > PROVING_CHECKS else Role.STABLE


def checkup(old: Due, text: str | None, margin: float | None, *, held: bool) -> Checkup:
    """`held`: the candidate regenerates it. `margin` is None if the parent did not, or it was drilled."""
    passage = old.entry.passage
    if not held:
        return Checkup(passage, Health.LOST if text is None else Health.SLIPPED, text=text)
    streak = 0 if margin is None else old.streak + 1 if margin >= FIRM_MARGIN else 1
    return Checkup(passage, Health.HELD, streak, 2 ** min(MAX_DOUBLINGS, max(0, streak - PROVING_CHECKS)))


def longest_rest(fade: float) -> int:
    """In promotions, if each fades so much."""
    return max(1, int(min(2**MAX_DOUBLINGS, RESTING_FADE / fade if fade else math.inf)))


def most_retired(new: int) -> int:
    return math.ceil(RETIRED_FOR_NEW * new)


def forced_count(held: int, stage_passages: int) -> int:
    return min(stage_passages, math.ceil(FORCED_SHARE * held))
