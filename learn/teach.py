"""Training each passage until it comes back exactly, and no longer."""

from collections import Counter

from ..configs.schema import TrainSettings
from ..core.progress import Listener, begin
from ..engine.training import Trainer
from .recipe import Recipe, stored_example

# At the full rate, an extra pass on a few passages pushes as many others under the margin.
EXTRA_RATE_SHARE = 0.08


def teach(trainer: Trainer, recipe: Recipe, settings: TrainSettings, listener: Listener) -> dict[int, int]:
    """Returns, for each new passage, the tokens of its distinct examples in the main pass."""
    lessons, examples = recipe.lessons, recipe.main_pass(settings.min_examples)
    trainer.shield(recipe.shielded(), begin(listener, "Measuring the shield"))
    trainer.train(examples, settings.learning_rate, begin(listener, "Training"))

    tick = begin(listener, "Drilling until exact")
    stored = [stored_example(lesson) for lesson in lessons]
    for _ in range(settings.max_rounds):
        scores = trainer.score(stored)
        weak = [index for index, score in enumerate(scores) if not score.margin >= settings.margin]
        tick(len(lessons) - len(weak), len(lessons))
        if not weak:
            break
        extra = recipe.extra_pass([lessons[index] for index in weak])
        trainer.train(extra, settings.learning_rate * EXTRA_RATE_SHARE, decay=False)

    tokens: Counter[str | None] = Counter()
    for example in set(examples):
        tokens[example.recital] += len(trainer.chat.encode(example).ids)
    return {lesson.passage: tokens[lesson.text] for lesson in lessons if lesson.new}
