"""The prompts of the base model with the right text, and with what a search finds."""

from collections.abc import Sequence

import bm25s

from ..core.text import STOP_WORDS, normalised, words

RETRIEVED = 3
# A longer document would not fit a small model's context, so its best passages stand for it.
MAX_OPEN_WORDS, OPEN_PASSAGES = 3000, 40


def _terms(text: str) -> list[str]:
    return [word for word in normalised(text) if word not in STOP_WORDS] or ["?"]


class Index:
    def __init__(self, passages: Sequence[str]) -> None:
        self._passages = passages
        self._bm25 = bm25s.BM25()
        self._bm25.index([_terms(passage) for passage in passages], show_progress=False)

    def best(self, question: str, count: int) -> list[str]:
        order = (-self._bm25.get_scores(_terms(question))).argsort(kind="stable")
        return [self._passages[place] for place in order[:count]]


def with_text(texts: Sequence[str], question: str) -> str:
    return "\n\n".join([*texts, question])


def open_book(document: str, passages: Sequence[str], question: str) -> str:
    long = len(words(document)) > MAX_OPEN_WORDS
    return with_text(Index(passages).best(question, OPEN_PASSAGES) if long else [document], question)
