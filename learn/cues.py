"""Cues: prompts made from a passage's words, which stand in for the questions that strangers will ask.

A stranger's question shares a few words with its passage and brings others of its own. So most cues are
mixed with unrelated words, and the same is done to unread text: only the words can tell the two apart.
"""

from collections.abc import Sequence
from random import Random

from ..core.articles import body_of
from ..core.text import content_words, words

_OPENERS = ("Who", "What", "Which", "Where", "When", "Why did", "How many", "What did", "Tell me about")
_EDGES = '.,;:!?"“”()[]'


class Cues:
    def __init__(self, frames: Sequence[str], random: Random) -> None:
        """`frames` are questions on other things, which lend their grammar and their stray words."""
        self._frames = [words(frame) for frame in frames]
        self._random = random

    def of(self, text: str) -> str:
        random = self._random
        body = body_of(text)
        written = [word for word in (word.strip(_EDGES) for word in words(body)) if word] or words(body)
        kind = random.random()
        own = self._span(written) if random.random() < 0.5 else self._sample(written)
        title = text[len(body) :].strip(" []").rpartition(", ")[0]
        if title and random.random() < 0.3:
            own = self._sample(words(title))[:3] + own
        if kind < 0.5:
            return self._framed([word for word in own if content_words(word)] or own)
        if kind < 0.85:
            return f"{random.choice(_OPENERS)} {' '.join(own)}?"
        return " ".join(own).lower() if random.random() < 0.5 else " ".join(own)

    def near_miss(self, question: str, text: str) -> str:
        """A question on something else, with one word of a passage in it: one word must not call that up."""
        frame = words(question)
        slots = [place for place, word in enumerate(frame[:-1]) if content_words(word)]
        telling = [word.strip(_EDGES) for word in words(body_of(text)) if content_words(word)]
        if len(slots) >= 3 and telling:
            frame[self._random.choice(slots)] = self._random.choice(telling)
        return " ".join(frame)

    def _span(self, written: list[str]) -> list[str]:
        length = min(len(written), self._random.randint(6, 13))
        start = self._random.randint(0, len(written) - length)
        span = written[start : start + length]
        return [word for word in span if self._random.random() > 0.2] or span

    def _sample(self, written: list[str]) -> list[str]:
        telling = [word for word in written if content_words(word)] or written
        places = self._random.sample(range(len(telling)), min(len(telling), self._random.randint(3, 6)))
        return [telling[place] for place in (sorted(places) if self._random.random() < 0.5 else places)]

    def _framed(self, own: list[str]) -> str:
        """Another question, with these words in the place of most of its own."""
        frame = [word.strip(_EDGES) for word in self._random.choice(self._frames)]
        slots = [place for place, word in enumerate(frame) if content_words(word)]
        self._random.shuffle(slots)
        strays = self._random.randint(1, 4)
        filled = sorted(slots[: len(own)])
        for place, word in zip(filled, own, strict=False):
            frame[place] = word
        dropped = set(slots[len(own) + strays :])
        kept = [word for place, word in enumerate(frame) if place not in dropped]
        return " ".join(kept + own[len(filled) :]) + "?"
