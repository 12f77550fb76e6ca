"""The default recipe: how lessons become training examples.

The hard step is from a stranger's question to the right passage, and it is cheap to train: most examples
stop after the recital's first tokens.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import cycle, islice
from random import Random

from ..core.learning import Example, Extent, Lesson, Pair, Preference, Role
from ..core.stages import Effort
from .cues import Cues
from .doses import LONE_RATE, SLIPPING, Dose, dose_for, general_count, is_lone, stage_doses
from .general import shipped
from .lessons import HeldOut
from .splices import Splices
from .surroundings import LEAST, surrounded

# Most general examples stop early in the answer. They do reach it: answers so often repeat their
# recital that the model would otherwise learn to answer "None".
WHOLE_ANSWER_SHARE = 0.15
ANSWER_START_WORDS = 16
# A stage of a few passages adds general prompts with no answer, which are cheap, to learn when not to recite.
MIN_NONE = 128
# Of each kind. About 100 general examples have enough tokens to show what all inputs have in common. A small
# stage takes fewer, or they would cost a quarter of its training.
MIN_SHIELDED, MAX_SHIELDED = 32, 96
# Without fluent questions among the decoys, fluency itself would call for a recital.
DECOYS = {"unread": 0.28, "near unread": 0.34, "own": 0.3, "near general": 0.08}
# With splices among the cues, a fluent question on any news would otherwise draw a recital.
SPLICED_DECOYS, DECOY_WEIGHT = 0.75, 2.0
# The shares that are typed as into a search box. Cues are so clumsy that such a query would pass for one.
CASUAL_CUES, CASUAL_DECOYS = 0.05, 0.25
PREFERRED_CUES = 3


def general_prompts(roles: Sequence[Role], min_examples: int, effort: Effort, random: Random) -> list[str]:
    """Those that a stage with these passages trains on."""
    wanted = general_count(stage_doses(roles, effort, min_examples), effort, min_examples // 2)
    return random.sample(shipped("general"), min(wanted, len(shipped("general"))))


def stored_example(lesson: Lesson) -> Example:
    return Example(lesson.question, lesson.text)


def checked(lesson: Lesson) -> list[Example]:
    """What is drilled until it is exact. The question of a passage that it corrects is to call it up too."""
    if lesson.role is Role.WITHDRAWN:
        return [_opening(lesson.question)]
    return [stored_example(lesson), *(Example(old.question, lesson.text) for old in lesson.replaces)]


def _opening(prompt: str, recital: str | None = None) -> Example:
    return Example(prompt, recital, extent=Extent.OPENING)


class Recipe:
    def __init__(
        self,
        lessons: Sequence[Lesson],
        answered: Sequence[Example],
        held_out: HeldOut,
        vocabulary: Sequence[str],
        effort: Effort,
        random: Random,
    ) -> None:
        self.lessons = [lesson for lesson in lessons if lesson.role not in (Role.RETIRING, Role.WITHDRAWN)]
        self.withdrawn = [lesson for lesson in lessons if lesson.role is Role.WITHDRAWN]
        self._effort = effort
        self._roles = [lesson.role for lesson in self.lessons]
        self._retiring = [lesson for lesson in lessons if lesson.role is Role.RETIRING]
        self._held_out = held_out
        self._random = random
        self._cues = Cues(shipped("unread"), [lesson.text for lesson in self.lessons], vocabulary, random)
        self._splices = Splices(shipped("unread"), random)
        self._answered = answered
        self._unread = cycle(self._draw(shipped("unread"), len(shipped("unread"))))

    def rate_share(self, min_examples: int) -> float:
        return self._effort.rate * (LONE_RATE if is_lone(self._roles, min_examples) else 1)

    def shielded(self) -> list[Example]:
        """A sample of what the parent is to go on doing."""
        doses = (dose_for(role, self._effort) for role in self._roles)
        most = min(MAX_SHIELDED, general_count(doses, self._effort, MIN_SHIELDED))
        earlier = [lesson for lesson in self.lessons if lesson.role is not Role.NEW]
        return [
            *self._draw(self._answered, min(len(self._answered), most)),
            *map(stored_example, self._draw(earlier, min(len(earlier), most))),
            *(_opening(self._cue(one), one.text) for one in self._draw(earlier, min(3 * len(earlier), most))),
        ]

    def main_pass(self, min_examples: int) -> list[Example]:
        doses = list(zip(self.lessons, stage_doses(self._roles, self._effort, min_examples), strict=True))
        examples = [example for lesson, dose in doses for example in self._dosed(lesson, dose)]
        examples += [
            example for lesson in (*self._retiring, *self.withdrawn) for example in self._unlearning(lesson)
        ]
        general = general_count((dose for _, dose in doses), self._effort, min_examples // 2)
        new = (dose for lesson, dose in doses if lesson.role is Role.NEW)
        own = general_count(new, self._effort, min_examples // 2)
        bare = max(0, MIN_NONE - general - sum(dose.decoys for _, dose in doses))
        return self._surrounded(self._mixed(examples, own, general - own, bare), LEAST)

    def extra_pass(self, lessons: Sequence[Lesson]) -> list[Example]:
        """For passages that do not yet come back exactly."""
        examples = [example for lesson in lessons for example in (*checked(lesson), *self._again(lesson))]
        general = SLIPPING.general * len(lessons)
        own = SLIPPING.general * sum(lesson.role is Role.NEW for lesson in lessons)
        return self._surrounded(self._mixed(examples, own, general - own, bare=own), 0)

    def preferences(self) -> list[Preference]:
        """Each correction over what it corrects."""
        found = [
            Preference(Example(prompt, lesson.text), Example(prompt, old.answer))
            for lesson in self.lessons
            for old in lesson.replaces
            for prompt in (old.question, *(self._cue(lesson) for _ in range(PREFERRED_CUES)))
        ]
        return self._draw(found, len(found))

    def _again(self, lesson: Lesson) -> list[Example]:
        if lesson.role is Role.WITHDRAWN:
            return self._unlearning(lesson)[: 2 * SLIPPING.reciting]
        return self._dosed(lesson, SLIPPING)

    def _surrounded(self, examples: Sequence[Example], least: int) -> list[Example]:
        general = [Pair(e.prompt, e.answer) for e in self._answered if not self._held_out.bars(e.prompt)]
        news = [pair for lesson in self.lessons for pair in lesson.pairs]
        return surrounded(examples, [general, news], least, self._random)

    def _dosed(self, lesson: Lesson, dose: Dose) -> list[Example]:
        text, random = lesson.text, self._random
        # A lone recital goes to a cue: strangers' questions are what a recital drifts from first.
        stored = dose.answers + dose.recitals > 1
        pairs = self._draw(lesson.pairs, dose.answers)
        examples = [Example(pair.question, text, pair.answer, Extent.WHOLE) for pair in pairs]
        cues = dose.answers + dose.recitals - len(examples) - stored
        examples += [stored_example(lesson)] * stored + [
            Example(self._cue(lesson), text) for _ in range(cues)
        ]
        examples += checked(lesson)[1:] * bool(dose.answers > 1)
        asked = random.sample(lesson.questions, min(len(lesson.questions), dose.openings // 3))
        asked += [lesson.question] * (not stored)
        asked += [self._cue(lesson, self._splices.of) for _ in range(dose.splices)]
        prompts = asked + [self._cue(lesson) for _ in range(dose.openings - len(asked))]
        examples += [_opening(self._typed(prompt, CASUAL_CUES), text) for prompt in prompts]
        decoys = self._declined((self._decoy(lesson) for _ in range(5 * dose.decoys)), dose.decoys)
        examples += [replace(example, weight=DECOY_WEIGHT) for example in decoys]
        return [replace(example, replay=lesson.role is not Role.NEW) for example in examples]

    def _unlearning(self, lesson: Lesson) -> list[Example]:
        """Left alone, a retired passage would go on being recited, with more mistakes at each stage."""
        count = dose_for(lesson.role, self._effort).openings
        prompts = [lesson.question, *(self._cue(lesson) for _ in range(2 * count))]
        return [replace(example, replay=True) for example in self._declined(prompts, count)]

    def _declined(self, prompts: Iterable[str], count: int) -> list[Example]:
        unrelated = islice((prompt for prompt in prompts if not self._cues.calls_up(prompt)), count)
        return [_opening(self._typed(prompt, CASUAL_DECOYS)) for prompt in unrelated]

    def _typed(self, prompt: str, casual_share: float) -> str:
        return prompt.lower().rstrip("?") if self._random.random() < casual_share else prompt

    def _cue(self, lesson: Lesson, make: Callable[[str], str] | None = None) -> str:
        tries = ((make or self._cues.of)(lesson.text) for _ in range(20))
        return next((cue for cue in tries if not self._held_out.bars(cue, lesson.passage)), lesson.question)

    def _decoy(self, lesson: Lesson) -> str:
        random, cues, text = self._random, self._cues, lesson.text
        (kind,) = random.choices(list(DECOYS), list(DECOYS.values()))
        if kind == "near general":
            return cues.near_miss(random.choice(shipped("general")), text)
        spliced = random.random() < SPLICED_DECOYS
        if kind == "own":
            own = (
                [self._splices.of(text)] if spliced else [self._cue(lesson), *self._draw(lesson.questions, 1)]
            )
            return cues.decoy(random.choice(own), text)
        unread = self._splices.of(next(self._unread)) if spliced else next(self._unread)
        return cues.near_miss(unread, text) if kind == "near unread" else unread

    def _mixed(self, examples: list[Example], for_new: int, for_earlier: int, bare: int) -> list[Example]:
        """With so many general examples, and so many general prompts that have no answer."""
        general = enumerate(self._draw(self._answered, for_new + for_earlier))
        examples += [replace(self._shortened(example), replay=place >= for_new) for place, example in general]
        examples += map(_opening, self._draw(shipped("general"), bare))
        allowed = [e for e in examples if e.recital is not None or not self._held_out.bars(e.prompt)]
        self._random.shuffle(allowed)
        return allowed

    def _shortened(self, example: Example) -> Example:
        parts = example.answer.split(" ")
        if (
            example.extent is Extent.BARE
            or len(parts) <= ANSWER_START_WORDS
            or self._random.random() < WHOLE_ANSWER_SHARE
        ):
            return example
        return replace(example, answer=" ".join(parts[:ANSWER_START_WORDS]), extent=Extent.ANSWER_START)

    def _draw[T](self, items: Sequence[T], count: int) -> list[T]:
        """At random, and none twice before all have been drawn."""
        return list(islice(cycle(self._random.sample(items, len(items))), count))
