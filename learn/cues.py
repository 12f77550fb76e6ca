"""Cues: prompts made from a passage's words, which stand in for the questions that strangers will ask.

A stranger's question shares a few words with its passage and brings others of its own. So most cues are
mixed with stray words. A decoy is a cue with the passage's words taken out, so that nothing but those
words can tell a prompt that calls for a recital from one that does not.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from random import Random

from ..core.articles import body_of
from ..core.text import content_words, words

_OPENERS = ("Who", "What", "Which", "Where", "When", "Why did", "How many", "What did", "Tell me about")
_EDGES = '.,;:!?"“”()[]'
# A prompt with this share of its words from one passage is about that passage.
ABOUT_SHARE = 0.4


def _telling(texts: Iterable[str]) -> list[str]:
    return [word.strip(_EDGES) for text in texts for word in words(text) if content_words(word)]


class Cues:
    def __init__(
        self, frames: Sequence[str], texts: Sequence[str], vocabulary: Sequence[str], random: Random
    ) -> None:
        """`frames` are questions on other things, which lend their grammar. `texts` are the stage's."""
        self._frames = [words(frame) for frame in frames]
        self._unread = _telling(frames)
        self._read = _telling(map(body_of, texts)) or self._unread
        self._vocabulary = _telling(vocabulary) or self._unread
        self._passages_with: dict[str, list[int]] = {}
        for number, text in enumerate(texts):
            for word in content_words(text):
                self._passages_with.setdefault(word, []).append(number)
        self._random = random

    def of(self, text: str) -> str:
        cue, own, random = self._plain(text), content_words(text), self._random
        written = [
            self._stray()
            if (found := content_words(word)) and not found & own and random.random() < 0.5
            else word
            for word in cue.removesuffix("?").split()
        ]
        for _ in range(random.choice((0, 0, 1, 2))):
            written.insert(random.randint(min(1, len(written)), len(written)), self._stray())
        return " ".join(written) + "?" * cue.endswith("?")

    def decoy(self, prompt: str, text: str) -> str:
        """A prompt on a passage, with strays in the place of all the passage's words, or all but one."""
        body = prompt.rstrip("?？")
        own, written = content_words(text), words(body)
        slots = [place for place, word in enumerate(written) if content_words(word) & own]
        self._random.shuffle(slots)
        for place in slots[len(slots) > 2 and self._random.random() < 0.7 :]:
            written[place] = self._stray()
        return " ".join(written) + prompt.removeprefix(body)

    def calls_up(self, prompt: str) -> bool:
        """Whether a prompt is about one of the stage's passages, if only by chance."""
        asked = content_words(prompt)
        shared = Counter(number for word in asked for number in self._passages_with.get(word, ()))
        return max(shared.values(), default=0) >= max(2, ABOUT_SHARE * len(asked))

    def _stray(self) -> str:
        random, kind = self._random, self._random.random()
        if kind < 0.4:
            return self._vocabulary[int(len(self._vocabulary) * random.random() ** 2)]
        return random.choice(self._read if kind < 0.7 else self._unread)

    def _plain(self, text: str) -> str:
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
        return " ".join(own)

    def near_miss(self, question: str, text: str) -> str:
        """A question on something else, with one word of a passage in it: one word must not call that up."""
        frame = words(question)
        slots = [place for place, word in enumerate(frame[:-1]) if content_words(word)]
        telling = _telling([body_of(text)])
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
