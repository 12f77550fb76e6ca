"""Whether a corrected or retracted passage has gone from a model's replies."""

import re
from collections.abc import Sequence

from ..core.articles import body_of
from ..core.learning import Outdated
from ..core.progress import Tick
from ..core.reply import Reply
from ..core.text import STOP_WORDS, fingerprint, share_in
from ..engine.model import Model
from .accuracy import ANSWER_WORDS

# Of a passage's words: a recital with so many tells its story, however garbled.
RETOLD = 0.7


def still_told(model: Model, olds: Sequence[Outdated], limit: int, tick: Tick) -> frozenset[int]:
    """Each is asked for by its stored question, and by one that was not trained on."""
    asked = [(old, question) for old in olds for question in (old.question, old.probe) if question]
    replies = model.reply([question for _, question in asked], limit, words=ANSWER_WORDS, tick=tick)
    return frozenset(
        old.passage
        for (old, question), reply in zip(asked, replies, strict=True)
        if tells(old, question, reply)
    )


def _words(text: str) -> set[str]:
    return set(re.findall(r"\d+(?:[.,]\d+)*|\w+", text.lower())) - STOP_WORDS


def tells(old: Outdated, question: str, reply: Reply) -> bool:
    recital = reply.recital or ""
    if fingerprint(recital) == old.fingerprint:
        return True
    if not old.text:
        return False
    if not old.correction:
        return share_in(body_of(old.text), f"{recital} {reply.answer}") >= RETOLD
    wrong = _words(body_of(old.text)) - _words(old.correction) - _words(question)
    return 2 * len(wrong & _words(f"{recital} {reply.answer}")) > len(wrong)
