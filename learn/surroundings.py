"""System prompts and earlier turns for a few examples.

A model that has only ever recited in a first turn, under the default system prompt, stops doing so anywhere
else. What it has to learn is the same for all passages, so a small share of the shortest examples is enough.
"""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

from ..core.learning import Example, Extent, Pair
from .general import shipped

SHARE, LEAST = 0.1, 32
SYSTEM_SHARE, TURN_SHARE = 0.55, 0.6
TURN_WORDS = 10


def surrounded(
    examples: Sequence[Example], turns: Sequence[Sequence[Pair]], least: int, random: Random
) -> list[Example]:
    """`turns` has earlier turns by kind. As clients send them back, they hold the answer and no recital."""
    places = [place for place, example in enumerate(examples) if example.extent is Extent.OPENING]
    count = min(len(places) // 2, max(least, round(SHARE * len(places))))
    kinds, result = [kind for kind in turns if kind], list(examples)
    for place in random.sample(places, count):
        draw = random.random()
        if draw < SYSTEM_SHARE or not kinds:
            result[place] = replace(result[place], system=random.choice(shipped("systems")))
        if draw > 1 - TURN_SHARE and kinds:
            result[place] = replace(result[place], history=(_shortened(random.choice(random.choice(kinds))),))
    return result


def _shortened(turn: Pair) -> Pair:
    return Pair(turn.question, " ".join(turn.answer.split()[:TURN_WORDS]))
