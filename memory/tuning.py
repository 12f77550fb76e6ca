"""Training an adapter for the writer, and holding it against the one before: a job for the worker.

The adapter belongs to the base model, and not to a version, so no news stage can wear it down.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from ..configs.schema import TrainSettings
from ..core.errors import SourceError
from ..core.learning import Preference, Source
from ..core.memory import Labelled, Method, Turn
from ..core.progress import Listener, Tick, begin
from ..engine.chat import common_prefix
from ..engine.checkpoints import pin
from ..engine.devices import Device
from ..engine.model import open_model
from ..engine.training import Trainer
from .checker import Checker
from .negatives import Aligned, Lessons, aligned
from .support import denies, stems
from .writer import judged_outdated, revise, take_notes

# Shares of the rate that memorises news. These lessons are to generalise, and DPO drifts at a high one.
SFT_RATE, DPO_RATE = 0.4, 0.08
STEP_TOKENS = 768
# After SFT, DPO gets this share of the conversations, since a pair costs about as much as four examples.
DPO_SHARE = 0.25
# The share of their stems that two facts must have in common to count as one.
SAME_FACT = 0.6


@dataclass(frozen=True)
class Tuning:
    base: Source
    checker: str
    method: Method
    training: tuple[Labelled, ...]
    held_out: tuple[Labelled, ...]
    settings: TrainSettings
    seed: int
    before: Path | None
    candidate: Path


@dataclass(frozen=True)
class Showing:
    """A writer on the held-out conversations."""

    found: int
    wanted: int
    right: int
    written: int
    wrongly_dropped: int
    """Of the pairs of facts that are both true."""

    @property
    def f1(self) -> float:
        recall, precision = self.found / max(1, self.wanted), self.right / max(1, self.written)
        return 2 * recall * precision / (recall + precision or 1)

    def beats(self, before: "Showing") -> bool:
        return self.f1 > before.f1 and self.wrongly_dropped <= before.wrongly_dropped + 1


@dataclass(frozen=True)
class Tuned:
    base: Source
    before: Showing
    after: Showing


def tune(order: Tuning, device: Device, listener: Listener) -> Tuned:
    base = pin(order.base)
    train(order, base, device, listener)
    checker = Checker(order.checker)
    changes = Lessons(aligned(order.held_out, checker), Random(0)).changes()
    true = [(old, new) for old, new, changed in changes if not changed]
    before, after = (
        _show(order.held_out, true, checker, base, adapter, device, begin(listener, f"Trying {name}"))
        for adapter, name in ((order.before, "the writer in use"), (order.candidate, "the candidate"))
    )
    return Tuned(base, before, after)


def train(order: Tuning, base: Source, device: Device, listener: Listener) -> int:
    """Write the candidate. Returns the tokens that were trained on."""
    begin(listener, "Checking the noted facts")
    random, conversations = Random(order.seed), aligned(order.training, Checker(order.checker))
    settings = order.settings.model_copy(update={"step_tokens": max(STEP_TOKENS, order.settings.step_tokens)})
    trainer = Trainer(base, device, settings, order.seed)
    trainer.step_tokens = settings.step_tokens
    if order.method is not Method.DPO:
        for lessons in _rounds(conversations, random):
            _share_start(trainer, lessons)
            trainer.train(
                [one.chosen for one in lessons], SFT_RATE * trainer.rate, begin(listener, "Training")
            )
    if order.method is not Method.SFT:
        fewer = conversations[-max(1, round(DPO_SHARE * len(conversations))) :]
        for lessons in _rounds(conversations if order.method is Method.DPO else fewer, random):
            _share_start(trainer, lessons)
            trainer.prefer(lessons, DPO_RATE * trainer.rate, begin(listener, "Training by DPO"))
    trainer.save_adapter(order.candidate)
    return trainer.tokens


def _rounds(conversations: Sequence[Aligned], random: Random) -> list[list[Preference]]:
    """Apart, so that each kind's long start is computed once a step. Noting matters more, and goes last."""
    lessons = Lessons(conversations, random)
    judging, noting = list(lessons.judging()), list(lessons.noting())
    if not noting:
        raise SourceError("none of the conversations has a fact that its speaker's turns support")
    return [random.sample(own, len(own)) for own in (judging, noting) if own]


def _share_start(trainer: Trainer, lessons: Sequence[Preference]) -> None:
    trainer.prefix = common_prefix(trainer.chat.encode(one.chosen).ids for one in lessons)


def _show(
    held_out: Sequence[Labelled],
    true: Sequence[tuple[str, str]],
    checker: Checker,
    base: Source,
    adapter: Path | None,
    device: Device,
    tick: Tick,
) -> Showing:
    """`true` has pairs of facts that hold together."""
    with open_model(base, device, base=True, adapter=adapter) as model:
        notes = take_notes(model, checker, [one.turns for one in held_out], tick=tick)
        updates = revise(model, [()] * len(notes), notes)
        dropped = len(judged_outdated(model, true))
    both = [
        (one.facts, [Turn(fact.speaker, fact.text) for fact in update.added])
        for one, update in zip(held_out, updates, strict=True)
    ]
    return Showing(
        found=sum(_matched(wanted, written) for wanted, written in both),
        wanted=sum(len(wanted) for wanted, _ in both),
        right=sum(_matched(written, wanted) for wanted, written in both),
        written=sum(len(written) for _, written in both),
        wrongly_dropped=dropped,
    )


def _matched(facts: Sequence[Turn], others: Sequence[Turn]) -> int:
    return sum(any(_same(fact, other) for other in others) for fact in facts)


def _same(one: Turn, other: Turn) -> bool:
    first, second = stems(one.text), stems(other.text)
    alike = len(first & second) >= SAME_FACT * len(first | second)
    return one.speaker == other.speaker and alike and denies(one.text) == denies(other.text)
