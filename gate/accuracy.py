"""Whether an answer is right, by containment."""

from collections.abc import Iterable

from ..core.text import normalised

ANSWER_WORDS = 25


def opening(answer: str) -> str:
    """The part that counts: a long enough answer would contain anything."""
    return " ".join(answer.split()[:ANSWER_WORDS])


def contains(answer: str, golds: Iterable[str]) -> bool:
    """Whether a gold answer's words stand together in the answer's opening, normalised as SQuAD does."""
    said = f" {' '.join(normalised(opening(answer)))} "
    return any(f" {' '.join(wanted)} " in said for wanted in map(normalised, golds) if wanted)
