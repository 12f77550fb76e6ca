"""Which probes the buffer keeps: a bounded sample that covers the whole history evenly."""

from collections.abc import Sequence
from random import Random

from ..core.learning import Probe

MAX_PROBES = 64


def thinned(
    earlier: Sequence[Probe], new: Sequence[Probe], passages: tuple[int, int], random: Random
) -> list[Probe]:
    """`passages` counts the earlier and the new ones. Each side gets its share, and what the other leaves."""
    share = max(1, round(MAX_PROBES * passages[1] / max(1, sum(passages))))
    fresh = random.sample(new, min(len(new), max(share, MAX_PROBES - len(earlier))))
    return random.sample(earlier, min(len(earlier), MAX_PROBES - len(fresh))) + fresh
