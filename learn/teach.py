"""Training each passage until it comes back exactly, and no longer."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ..configs.schema import TrainSettings
from ..core.learning import Lesson, Role
from ..core.progress import Listener, begin
from ..engine.packing import own_length
from ..engine.training import Trainer
from .recipe import Recipe, checked

# At the full rate, an extra pass on a few passages pushes as many others under the margin.
EXTRA_RATE_SHARE = 0.08
# At that rate, a passage that is so far over the margin is not pushed under it, and is not measured again.
SAFE_LEAD = 0.25


@dataclass(frozen=True)
class Taught:
    sizes: dict[int, int]
    """For each new passage, the tokens of its distinct examples in the main pass."""
    margins: dict[int, float]
    """Of the passages that needed no drilling. For one that has rested, the lower of before and after."""
    tokens: int
    replay_tokens: int


def teach(trainer: Trainer, recipe: Recipe, settings: TrainSettings, listener: Listener) -> Taught:
    lessons, examples = [*recipe.lessons, *recipe.withdrawn], recipe.main_pass(settings.min_examples)
    rate = trainer.rate * recipe.rate_share(settings.min_examples)
    rested = [lesson for lesson in lessons if lesson.role is Role.RESTED]
    worn = _margins(trainer, rested)
    trainer.shield(recipe.shielded(), begin(listener, "Measuring the shield"))
    trainer.train(examples, rate, begin(listener, "Training"))
    replayed = [example for example in examples if example.replay]
    if settings.corrections == "dpo" and (preferences := recipe.preferences()):
        trainer.prefer(preferences, rate * EXTRA_RATE_SHARE, begin(listener, "Preferring the corrections"))

    tick = begin(listener, "Drilling until exact")
    margins: dict[int, float] = {}
    drilled: set[int] = set()
    for _ in range(settings.max_rounds):
        watched = [one for one in lessons if not margins.get(one.passage, 0) >= settings.margin + SAFE_LEAD]
        margins |= _margins(trainer, watched)
        weak = [lesson for lesson in watched if not margins[lesson.passage] >= settings.margin]
        tick(len(lessons) - len(weak), len(lessons))
        if not weak:
            break
        drilled.update(lesson.passage for lesson in weak)
        extra = recipe.extra_pass(weak)
        trainer.train(extra, rate * EXTRA_RATE_SHARE, decay=False)
        replayed += [example for example in extra if example.replay]

    chat = trainer.chat
    sizes: Counter[str | None] = Counter()
    for example in {example for example in examples if not example.replay}:
        sizes[example.recital] += len(chat.encode(example).ids)
    return Taught(
        {lesson.passage: sizes[lesson.text] for lesson in lessons if lesson.role is Role.NEW},
        {p: min(margin, worn.get(p, 1)) for p, margin in margins.items() if p not in drilled},
        trainer.tokens,
        sum(own_length(chat.encode(example), len(chat.prefix)) for example in replayed),
    )


def _margins(trainer: Trainer, lessons: Sequence[Lesson]) -> dict[int, float]:
    each = {lesson.passage: checked(lesson) for lesson in lessons}
    scores = iter(trainer.score([example for own in each.values() for example in own]))
    return {passage: min([next(scores).margin for _ in own]) for passage, own in each.items()}
