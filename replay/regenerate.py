"""Getting learned passages back from a model, by their stored questions."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..core.buffer import BufferEntry
from ..core.learning import Pair
from ..core.progress import Tick
from ..core.text import fingerprint
from ..engine.model import Model
from ..learn.selfprompt import ANSWER_TOKENS, first_sentence
from ..learn.support import supports_answer

# Room for the reasoning block's markers.
BLOCK_TOKENS = 24
ANSWER_WORDS = 40
# A passage that has just slipped has a token or two a little under the likeliest.
SAMPLES, TEMPERATURE = 6, 0.7


@dataclass(frozen=True)
class Regenerated:
    text: str
    pair: Pair | None = None
    """The stored question with the model's answer, if the passage supports that."""


def regenerate(
    model: Model, entries: Sequence[BufferEntry], tick: Tick, *, answers: bool, seed: int | None = None
) -> dict[int, Regenerated]:
    """The passages that came back and match their fingerprints. Whatever else was recited is thrown away.

    With a seed, each has several sampled tries in the place of the greedy one.
    """
    tries = [entry for entry in entries for _ in range(1 if seed is None else SAMPLES)]
    replies = model.reply(
        [entry.question for entry in tries],
        max((entry.text_tokens for entry in entries), default=0) + BLOCK_TOKENS + ANSWER_TOKENS * answers,
        words=ANSWER_WORDS if answers else 0,
        temperature=0.0 if seed is None else TEMPERATURE,
        seed=seed or 0,
        tick=tick,
    )
    back = {}
    for entry, reply in zip(tries, replies, strict=True):
        if reply.recital is not None and fingerprint(reply.recital) == entry.fingerprint:
            answer = first_sentence(reply.answer, ended=len(reply.answer.split()) < ANSWER_WORDS)
            pair = Pair(entry.question, answer or "")
            supported = answers and supports_answer(reply.recital, pair)
            back[entry.passage] = Regenerated(reply.recital, pair if supported else None)
    return back
