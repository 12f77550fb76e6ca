"""When a passage is next checked, and how much is retired so that the checks fit their budget.

A check regenerates a passage and trains on it. Once it has proved firm, each check doubles its interval.
A model near its capacity lets more slip, so the intervals shrink, the load grows, and the oldest news goes:
capacity is found by the model's own showing, whatever its size.
"""

from ..core.buffer import Checkup, Due, Health
from ..core.learning import Role

# On news briefs with a 135M model, a quarter of the passages with one firm margin slipped in a stage without
# replay. So a passage rests only after many.
FIRM_MARGIN, PROVING_CHECKS = 0.9, 5
MAX_DOUBLINGS = 4
# So that a budget that was lowered, perhaps by mistake, takes effect over several stages.
MAX_RETIRED_SHARE = 0.25
# Of the load, after rejections that nothing else has answered.
FORCED_SHARE = 0.15


def role_of(old: Due, came_back: frozenset[int]) -> Role:
    return Role.STABLE if old.streak and old.entry.passage in came_back else Role.WEAK


def checkup(old: Due, text: str | None, margin: float | None, *, held: bool) -> Checkup:
    """`held`: the candidate regenerates it. `margin` is None if the parent did not, or it was drilled."""
    passage = old.entry.passage
    if not held:
        return Checkup(passage, Health.LOST if text is None else Health.SLIPPED, text=text)
    streak = 0 if margin is None else old.streak + 1 if margin >= FIRM_MARGIN else 1
    return Checkup(passage, Health.HELD, streak, 2 ** min(MAX_DOUBLINGS, max(0, streak - PROVING_CHECKS)))


def load_to_retire(load: float, budget: int, *, forced: bool) -> float:
    return min(max(load - budget, FORCED_SHARE * load if forced else 0.0), MAX_RETIRED_SHARE * load)
