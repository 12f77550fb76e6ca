"""The default recipe: how lessons become training examples.

The hard step is from a stranger's question to the right passage, and it is cheap to train: most examples
stop after the recital's first tokens. The counts were tuned on news briefs with a 135M model.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from random import Random
from typing import TypeVar

from ..core.learning import Example, Extent, Lesson
from .cues import Cues
from .general import shipped
from .lessons import HeldOut

T = TypeVar("T")


@dataclass(frozen=True)
class Dose:
    """A passage's examples in one pass."""

    answers: int
    recitals: int
    openings: int


NEW = Dose(answers=5, recitals=5, openings=26)
REPLAYED = Dose(answers=2, recitals=1, openings=10)
SLIPPING = Dose(answers=1, recitals=1, openings=3)

# Examples with nothing to recite, for each one with a recital: general prompts, and unread news.
GENERAL_SHARE, UNREAD_SHARE = 0.25, 0.15
MIN_GENERAL, MIN_UNREAD = 96, 32
# Most general examples stop early in the answer. They do reach it: answers so often repeat their
# recital that the model would otherwise learn to answer "None".
WHOLE_ANSWER_SHARE = 0.15
ANSWER_START_WORDS = 16
# A stage of a few passages has few steps. It repeats its whole recitals to get them exact, and adds general
# prompts with no answer, which are cheap, to learn when not to recite.
MIN_EXAMPLES, MAX_REPEATS, MIN_NONE = 200, 3, 224


def _size(dose: Dose) -> int:
    return dose.answers + dose.recitals + dose.openings


def general_prompts(new: int, replayed: int, random: Random) -> list[str]:
    """Those that a stage of this size trains on."""
    wanted = max(MIN_GENERAL, round(GENERAL_SHARE * (new * _size(NEW) + replayed * _size(REPLAYED))))
    return random.sample(shipped("general"), min(wanted, len(shipped("general"))))


def stored_example(lesson: Lesson) -> Example:
    return Example(lesson.question, lesson.text)


class Recipe:
    def __init__(self, answered: Sequence[Example], held_out: HeldOut, random: Random) -> None:
        self._answered = answered
        self._held_out = held_out
        self._random = random
        self._cues = Cues(shipped("unread"), random)

    def main_pass(self, lessons: Sequence[Lesson]) -> list[Example]:
        doses = [(lesson, NEW if lesson.new else REPLAYED) for lesson in lessons]
        times = min(MAX_REPEATS, -(-MIN_EXAMPLES // sum(_size(dose) for _, dose in doses)))
        reciting = [
            example
            for lesson, dose in doses
            for example in self._dosed(
                lesson, Dose(times * dose.answers, times * dose.recitals, dose.openings)
            )
        ]
        general = max(MIN_GENERAL, round(GENERAL_SHARE * len(reciting)))
        unread = max(MIN_UNREAD, round(UNREAD_SHARE * len(reciting)))
        return self._mixed(reciting, general, unread, bare=max(0, MIN_NONE - general - unread))

    def extra_pass(self, lessons: Sequence[Lesson], missed: Sequence[Example]) -> list[Example]:
        """For passages that do not yet come back exactly: the examples that they missed, and a few more."""
        reciting = [*missed, *(example for lesson in lessons for example in self._dosed(lesson, SLIPPING))]
        general, unread = (max(1, round(share * len(reciting))) for share in (GENERAL_SHARE, UNREAD_SHARE))
        return self._mixed(reciting, general, unread, bare=general)

    def fresh_recital(self, lesson: Lesson) -> Example:
        return Example(self._cue(lesson), lesson.text)

    def _dosed(self, lesson: Lesson, dose: Dose) -> list[Example]:
        text, random = lesson.text, self._random
        pairs = self._draw(lesson.pairs, dose.answers)
        examples = [Example(pair.question, text, pair.answer, Extent.WHOLE) for pair in pairs]
        examples.append(stored_example(lesson))
        examples += [self.fresh_recital(lesson) for _ in range(dose.answers + dose.recitals - len(examples))]
        asked = random.sample(lesson.questions, min(len(lesson.questions), dose.openings // 3))
        prompts = asked + [self._cue(lesson) for _ in range(dose.openings - len(asked))]
        return examples + [Example(prompt, text, extent=Extent.OPENING) for prompt in prompts]

    def _cue(self, lesson: Lesson) -> str:
        tries = (self._cues.of(lesson.text) for _ in range(20))
        return next((cue for cue in tries if not self._held_out.bars(cue, lesson.passage)), lesson.question)

    def _mixed(self, reciting: list[Example], general: int, unread: int, bare: int) -> list[Example]:
        texts = [example.recital or "" for example in reciting]
        prompts = [self._unread(question, texts) for question in self._draw(shipped("unread"), unread)]
        prompts += self._draw(shipped("general"), bare)
        others = [self._shortened(example) for example in self._draw(self._answered, general)]
        others += [Example(prompt, None) for prompt in prompts]
        examples = reciting + [example for example in others if not self._held_out.bars(example.prompt)]
        self._random.shuffle(examples)
        return examples

    def _unread(self, question: str, texts: Sequence[str]) -> str:
        random, kind = self._random, self._random.random()
        if kind < 0.25:
            return self._cues.of(question)
        frame = question if kind < 0.65 else random.choice(shipped("general"))
        return self._cues.near_miss(frame, random.choice(texts))

    def _shortened(self, example: Example) -> Example:
        parts = example.answer.split(" ")
        if len(parts) <= ANSWER_START_WORDS or self._random.random() < WHOLE_ANSWER_SHARE:
            return example
        return replace(example, answer=" ".join(parts[:ANSWER_START_WORDS]), extent=Extent.ANSWER_START)

    def _draw(self, items: Sequence[T], count: int) -> list[T]:
        """At random, and none twice before all have been drawn."""
        return list(islice(cycle(self._random.sample(items, len(items))), count))
