"""Whether a passage supports a question or an answer.

The tests are lexical. They let through an answer that misuses the passage's own words, but they need no
second model and stop what small models do most: invent names and figures.
"""

import re

from ..core.learning import Pair
from ..core.text import content_words, normalised, share_in, words

MIN_QUESTION_SHARE = 0.4
MIN_QUESTION_WORDS = 2
MAX_QUESTION_LENGTH = 28
MIN_ANSWER_SHARE = 0.85
MAX_KEY_LENGTH = 5
SAME_QUESTION = 0.8

_FIGURE = re.compile(r"\d+(?:[.,]\d+)*")
# A question that points at its prompt means nothing to a model that has no prompt.
_POINTS_AT_PROMPT = re.compile(
    r"\b(the following|(this|the|above) (news|text|passage|article|quiz|question|information|document))\b",
    re.I,
)


def _invents_figures(text: str, passage: str) -> bool:
    return not set(_FIGURE.findall(text)) <= set(_FIGURE.findall(passage))


def supports_question(passage: str, question: str) -> bool:
    return (
        question.endswith(("?", "？"))
        and len(words(question)) <= MAX_QUESTION_LENGTH
        and len(content_words(question) & content_words(passage)) >= MIN_QUESTION_WORDS
        and share_in(question, passage) >= MIN_QUESTION_SHARE
        and not _invents_figures(question, passage)
        and not _POINTS_AT_PROMPT.search(question)
    )


def supports_answer(passage: str, pair: Pair) -> bool:
    """The answer adds something to the question, and takes that from the passage."""
    added = content_words(pair.answer) - content_words(pair.question)
    foreign = added - content_words(passage)
    names = content_words(" ".join(word for word in words(pair.answer) if word[0].isupper()))
    return (
        bool(added)
        and len(foreign) <= (1 - MIN_ANSWER_SHARE) * len(added)
        and not foreign & names
        and not _invents_figures(pair.answer, passage)
    )


def key_of(pair: Pair) -> str | None:
    """The few words of an answer that its question does not give away, if they stand together."""
    known = content_words(pair.question)
    written = words(pair.answer)
    new = [place for place, word in enumerate(written) if content_words(word) - known]
    if not new or new[-1] - new[0] >= MAX_KEY_LENGTH:
        return None
    return " ".join(written[new[0] : new[-1] + 1]).strip('.,;:!?"“”')


def same_question(one: str, other: str) -> bool:
    """Alike enough that training on one would give the other away."""
    first, second = set(normalised(one)), set(normalised(other))
    return len(first & second) >= SAME_QUESTION * len(first | second)
