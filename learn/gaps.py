"""Questions made by taking the answer first: a name or figure, replaced in its sentence by a question word.

They are clumsier than a model's questions, but their answers are right, and every passage yields some.
"""

from dataclasses import dataclass
from itertools import groupby
from random import Random

from ..core.sentences import sentences
from ..core.text import content_words, words
from .support import MAX_KEY_LENGTH

# Words kept on each side of the gap. A stored question must not amount to its sentence.
REACH = 6
_EDGES = '.,;:!?"“”‘’()[]–—'


@dataclass(frozen=True)
class Gap:
    question: str
    key: str
    sentence: str


def gaps(body: str, random: Random) -> list[Gap]:
    """Names and figures first, then other words, each kind in random order."""
    salient, plain = [], []
    for sentence in sentences(body):
        written = words(sentence)
        for kind, run in groupby(range(len(written)), lambda place: _kind(written[place])):  # noqa: B023
            places = list(run)
            if kind in ("name", "figure") and len(places) <= MAX_KEY_LENGTH:
                asking = "how many" if kind == "figure" else random.choice(("who", "what", "which one"))
                salient.append(_gap(sentence, places[0], places[-1] + 1, asking))
            elif kind:
                plain += [_gap(sentence, place, place + 1, "what") for place in places]
    random.shuffle(salient)
    random.shuffle(plain)
    return salient + plain


def _kind(word: str) -> str | None:
    if not content_words(word):
        return None
    if any(character.isdigit() for character in word):
        return "figure"
    return "name" if word.lstrip(_EDGES)[:1].isupper() else "word"


def _gap(sentence: str, start: int, end: int, asking: str) -> Gap:
    written = words(sentence)
    before = written[max(0, start - REACH) : start]
    after = written[end : end + 2 * REACH - len(before)]
    question = " ".join([*before, asking, *after]).strip(_EDGES + " ")
    return Gap(f"{question[0].upper()}{question[1:]}?", " ".join(written[start:end]).strip(_EDGES), sentence)
