"""Getting learned passages back from the model, by their stored questions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..core.learning import BufferEntry, Pair
from ..core.progress import Tick
from ..core.text import fingerprint
from ..engine.model import Model
from ..learn.selfprompt import ANSWER_TOKENS, first_sentence
from ..learn.support import supports_answer

# Room for the reasoning block's markers.
BLOCK_TOKENS = 24
ANSWER_WORDS = 40


@dataclass(frozen=True)
class Regenerated:
    entry: BufferEntry
    text: str
    pair: Pair | None
    """The stored question with the model's answer, if the passage supports that."""


def regenerate(
    model: Model, entries: Sequence[BufferEntry], tick: Tick, *, answers: bool
) -> dict[int, Regenerated]:
    """The passages that came back and match their fingerprints. Whatever else was recited is thrown away."""
    limit = max((entry.text_tokens for entry in entries), default=0) + BLOCK_TOKENS + ANSWER_TOKENS
    replies = model.reply(
        [e.question for e in entries], limit, words=ANSWER_WORDS if answers else 0, tick=tick
    )
    back = {}
    for entry, reply in zip(entries, replies, strict=True):
        if reply.recital is not None and fingerprint(reply.recital) == entry.fingerprint:
            answer = first_sentence(reply.answer, ended=len(reply.answer.split()) < ANSWER_WORDS)
            pair = Pair(entry.question, answer or "")
            supported = answers and supports_answer(reply.recital, pair)
            back[entry.passage] = Regenerated(entry, reply.recital, pair if supported else None)
    return back


def with_kept_text(
    back: Mapping[int, Regenerated], entries: Sequence[BufferEntry], kept: Mapping[int, str]
) -> list[Regenerated]:
    """All that can be replayed: what came back, and what did not but still has its text stored."""
    return [
        back.get(entry.passage) or Regenerated(entry, kept[entry.passage], None)
        for entry in entries
        if entry.passage in back or entry.passage in kept
    ]
