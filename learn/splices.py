"""Splices: a run of a text's words, as written, inside the start and end of a question on something else.

Other cues are clumsy, and most fluent prompts are decoys. Trained on those alone, a model comes to say
"None" to whatever reads like a real question. A splice has such a question's style, whichever its text is.
"""

from collections.abc import Sequence
from random import Random

from ..core.articles import body_of
from ..core.sentences import sentences
from ..core.text import content_words, words

_ASKING = frozenset({"which", "what", "who", "whom", "how", "where"})
_TIMES = ("this week", "recently", "last week", "on Monday")
_MAX_ENDING = 5


class Splices:
    def __init__(self, frames: Sequence[str], random: Random) -> None:
        self._frames = [words(frame) for frame in frames]
        # Such as "in which country?", of a question that starts as a statement.
        self._endings = [
            frame[place - 1 :]
            for frame in self._frames
            for place in range(max(4, len(frame) - _MAX_ENDING), len(frame))
            if frame[place].rstrip("?") in _ASKING
        ]
        self._random = random

    def of(self, text: str) -> str:
        random, found = self._random, sentences(body_of(text)) or [text]
        (sentence,) = random.choices(found, [len(one) for one in found])
        own, length = words(sentence.rstrip(".?")), random.randint(5, 11)
        if self._endings and random.random() < 0.5:
            own = own[:length]
            while len(own) > 3 and not content_words(own[-1]):
                own.pop()
            when = [random.choice(_TIMES)] * (random.random() < 0.4)
            return " ".join(own + when + random.choice(self._endings))
        start, frame = random.randint(0, max(0, len(own) - length)), random.choice(self._frames)
        before, after = frame[: random.randint(1, 4)], frame[len(frame) - random.randint(0, 3) :]
        return " ".join(before + own[start : start + length] + after).rstrip("?") + "?"
