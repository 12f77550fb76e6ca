"""The writer and the replies, for the memory's benchmark: jobs for the worker."""

from collections.abc import Sequence

from ..core.memory import Fact, Turn
from ..core.progress import Listener, begin
from ..engine.devices import Device
from ..engine.model import open_model
from ..memory import tuning
from ..memory.checker import Checker
from ..memory.writer import revise, take_notes
from .orders import Noting, Replying

REPLY_TOKENS = 40


def train(order: tuning.Tuning, device: Device, listener: Listener) -> dict[str, int]:
    return {"tokens": tuning.train(order, order.base, device, listener)}


def write(order: Noting, device: Device, listener: Listener) -> dict[str, list[list[tuple[str, str]]]]:
    """Each conversation's facts from an empty memory, and each pair's memory after both of its own."""
    with open_model(order.base, device, base=True, adapter=order.adapter) as model:
        turns = [one.turns for own in order.series for one in own]
        notes = take_notes(model, Checker(order.checker), turns, tick=begin(listener, "Writing the memories"))
        alone = [update.added for update in revise(model, [()] * len(notes), notes)]
        first = alone[::2]
        updates = revise(model, first, notes[1::2])
    return {
        "unchecked": [_plain(own.written) for own in notes],
        "summary": [_plain(own) for own in alone],
        "update": [_plain(update.applied_to(own)) for own, update in zip(first, updates, strict=True)],
    }


def _plain(facts: Sequence[Fact | Turn]) -> list[tuple[str, str]]:
    return [(fact.speaker, fact.text) for fact in facts]


def reply(order: Replying, device: Device, listener: Listener) -> list[str]:
    with open_model(order.base, device, base=True) as model:
        return [
            one.text.strip()
            for one in model.complete(order.prompts, REPLY_TOKENS, tick=begin(listener, "Replying"))
        ]
