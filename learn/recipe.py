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
    """A passage's examples in one pass, and those with nothing to recite that go with them."""

    answers: int
    recitals: int
    openings: int
    decoys: int
    general: int

    def repeated(self, times: int) -> "Dose":
        return replace(
            self, answers=times * self.answers, recitals=times * self.recitals, openings=times * self.openings
        )


NEW = Dose(answers=5, recitals=4, openings=24, decoys=14, general=7)
REPLAYED = Dose(answers=2, recitals=1, openings=10, decoys=4, general=2)
SLIPPING = Dose(answers=1, recitals=1, openings=3, decoys=2, general=1)

# Most general examples stop early in the answer. They do reach it: answers so often repeat their
# recital that the model would otherwise learn to answer "None".
WHOLE_ANSWER_SHARE = 0.15
ANSWER_START_WORDS = 16
# A stage of a few passages has few steps. It has more examples of each, and adds general prompts with no
# answer, which are cheap, to learn when not to recite.
MAX_REPEATS, MIN_NONE = 3, 128
# Of each kind. About 100 general examples have enough tokens to show what all inputs have in common. A small
# stage takes fewer, or they would cost a quarter of its training.
MIN_SHIELDED, MAX_SHIELDED = 32, 96


def _general_count(new: int, replayed: int, least: int) -> int:
    return max(least, new * NEW.general + replayed * REPLAYED.general)


def general_prompts(new: int, replayed: int, min_examples: int, random: Random) -> list[str]:
    """Those that a stage of this size trains on."""
    wanted = _general_count(new, replayed, min_examples // 2)
    return random.sample(shipped("general"), min(wanted, len(shipped("general"))))


def stored_example(lesson: Lesson) -> Example:
    return Example(lesson.question, lesson.text)


class Recipe:
    def __init__(
        self,
        lessons: Sequence[Lesson],
        answered: Sequence[Example],
        held_out: HeldOut,
        vocabulary: Sequence[str],
        random: Random,
    ) -> None:
        self.lessons = lessons
        self._answered = answered
        self._held_out = held_out
        self._random = random
        self._cues = Cues(shipped("unread"), [lesson.text for lesson in lessons], vocabulary, random)

    def shielded(self) -> list[Example]:
        """A sample of what the parent is to go on doing."""
        earlier = [stored_example(lesson) for lesson in self.lessons if not lesson.new]
        most = min(MAX_SHIELDED, self._general(MIN_SHIELDED))
        return [e for kind in (self._answered, earlier) for e in self._draw(kind, min(len(kind), most))]

    def main_pass(self, min_examples: int) -> list[Example]:
        doses = [(lesson, NEW if lesson.new else REPLAYED) for lesson in self.lessons]
        reciting = sum(dose.answers + dose.recitals + dose.openings for _, dose in doses)
        times = min(MAX_REPEATS, -(-min_examples // reciting))
        examples = [e for lesson, dose in doses for e in self._dosed(lesson, dose.repeated(times))]
        general = self._general(min_examples // 2)
        return self._mixed(examples, general, max(0, MIN_NONE - general - sum(d.decoys for _, d in doses)))

    def extra_pass(self, lessons: Sequence[Lesson]) -> list[Example]:
        """For passages that do not yet come back exactly."""
        examples = [e for lesson in lessons for e in (stored_example(lesson), *self._dosed(lesson, SLIPPING))]
        general = SLIPPING.general * len(lessons)
        return self._mixed(examples, general, bare=general)

    def _general(self, least: int) -> int:
        new = sum(lesson.new for lesson in self.lessons)
        return _general_count(new, len(self.lessons) - new, least)

    def _dosed(self, lesson: Lesson, dose: Dose) -> list[Example]:
        text, random = lesson.text, self._random
        pairs = self._draw(lesson.pairs, dose.answers)
        examples = [Example(pair.question, text, pair.answer, Extent.WHOLE) for pair in pairs]
        examples.append(stored_example(lesson))
        examples += [
            Example(self._cue(lesson), text) for _ in range(dose.answers + dose.recitals - len(examples))
        ]
        asked = random.sample(lesson.questions, min(len(lesson.questions), dose.openings // 3))
        prompts = asked + [self._cue(lesson) for _ in range(dose.openings - len(asked))]
        examples += [Example(prompt, text, extent=Extent.OPENING) for prompt in prompts]
        tries = (self._decoy(lesson) for _ in range(5 * dose.decoys))
        decoys = islice((prompt for prompt in tries if not self._cues.calls_up(prompt)), dose.decoys)
        return examples + [Example(prompt, None, extent=Extent.OPENING) for prompt in decoys]

    def _cue(self, lesson: Lesson) -> str:
        tries = (self._cues.of(lesson.text) for _ in range(20))
        return next((cue for cue in tries if not self._held_out.bars(cue, lesson.passage)), lesson.question)

    def _decoy(self, lesson: Lesson) -> str:
        random, kind = self._random, self._random.random()
        if kind < 0.35:
            frame = random.choice(shipped("unread" if kind < 0.2 else "general"))
            return self._cues.near_miss(frame, lesson.text)
        asked = kind < 0.55 and lesson.questions
        return self._cues.decoy(random.choice(asked) if asked else self._cue(lesson), lesson.text)

    def _mixed(self, examples: list[Example], general: int, bare: int) -> list[Example]:
        examples += [self._shortened(example) for example in self._draw(self._answered, general)]
        examples += [Example(p, None, extent=Extent.OPENING) for p in self._draw(shipped("general"), bare)]
        allowed = [e for e in examples if e.recital is not None or not self._held_out.bars(e.prompt)]
        self._random.shuffle(allowed)
        return allowed

    def _shortened(self, example: Example) -> Example:
        parts = example.answer.split(" ")
        if len(parts) <= ANSWER_START_WORDS or self._random.random() < WHOLE_ANSWER_SHARE:
            return example
        return replace(example, answer=" ".join(parts[:ANSWER_START_WORDS]), extent=Extent.ANSWER_START)

    def _draw(self, items: Sequence[T], count: int) -> list[T]:
        """At random, and none twice before all have been drawn."""
        return list(islice(cycle(self._random.sample(items, len(items))), count))
