"""Dividing what was asked about a passage: some to train on, some held out as probes, one to store."""

from collections import Counter
from collections.abc import Iterable, Sequence
from random import Random

from ..core.articles import Passage, body_of
from ..core.buffer import BufferEntry
from ..core.learning import Lesson, Pair, Probe, Role
from ..core.text import content_words, fingerprint, normalised, words
from .gaps import gaps
from .support import key_of, same_question

PAIRS = 6
# A stage has at least so many probes if its passages yield them, and each passage at least one.
STAGE_PROBES = 24
MAX_PASSAGE_PROBES = 4
STORED_QUESTION_WORDS = 20


def set_aside(passage: Passage, pairs: Sequence[Pair], passages: int, random: Random) -> list[Probe]:
    """A passage's probes: the model's own questions where they have a short answer, then gaps."""
    wanted = min(MAX_PASSAGE_PROBES, -(-STAGE_PROBES // passages))
    offered = [(pair.question, key_of(pair)) for pair in random.sample(pairs, len(pairs))]
    offered += [(gap.question, gap.key) for gap in gaps(body_of(passage.text), random)]
    probes: list[Probe] = []
    for question, key in offered:
        if key and len(probes) < wanted and not any(same_question(question, p.question) for p in probes):
            probes.append(Probe(passage.id, question, key, fingerprint(passage.text)))
    return probes


def wording(question: str) -> str:
    """The same for two questions that differ only in case, punctuation and articles."""
    return " ".join(normalised(question))


class HeldOut:
    """The probes' questions and the gate's others, which nothing may train on."""

    def __init__(self, probes: Iterable[Probe], others: Iterable[str] = ()) -> None:
        self._exact = set(map(wording, others))
        self._by_passage: dict[int, list[str]] = {}
        for probe in probes:
            self._exact.add(wording(probe.question))
            self._by_passage.setdefault(probe.passage, []).append(probe.question)

    def bars(self, prompt: str, passage: int | None = None) -> bool:
        """Any such question's own words, or nearly those of a probe on the same passage."""
        near = self._by_passage.get(passage, []) if passage is not None else []
        return wording(prompt) in self._exact or any(same_question(prompt, probe) for probe in near)


class Composer:
    """Makes a stage's lessons, so that no prompt calls for two passages."""

    def __init__(self, texts: Iterable[str], taken: set[str], held_out: HeldOut, random: Random) -> None:
        """`taken` has the wordings of the stored questions."""
        self._spread = Counter(word for text in texts for word in content_words(text))
        self._taken = set(taken)
        self._held_out = held_out
        self._random = random

    def new(self, passage: Passage, questions: Sequence[str], pairs: Sequence[Pair]) -> Lesson:
        number, text = passage.id, passage.text
        own = [question for question in questions if self._claim(question, number)]
        kept = [pair for pair in pairs if pair.question in own] + (filler := self._filler(number, text))
        free = own + [pair.question for pair in filler]
        question = self._most_specific(text, own, free) or self._last_resort(number, text)
        return Lesson(number, text, question, tuple(own), tuple(kept[:PAIRS]))

    def earlier(self, entry: BufferEntry, role: Role, text: str, pair: Pair | None) -> Lesson:
        pairs = [*filter(None, [pair]), *self._filler(entry.passage, text)]
        return Lesson(entry.passage, text, entry.question, (), tuple(pairs[:PAIRS]), role)

    def _filler(self, passage: int, text: str) -> list[Pair]:
        found = gaps(body_of(text), self._random)[:PAIRS]
        return [Pair(gap.question, gap.sentence) for gap in found if self._claim(gap.question, passage)]

    def _claim(self, question: str, passage: int) -> bool:
        key = wording(question)
        if key in self._taken or self._held_out.bars(question, passage):
            return False
        self._taken.add(key)
        return True

    def _most_specific(self, text: str, own: Sequence[str], free: Sequence[str]) -> str | None:
        """The model's question with the most words that are rare in the stage; a gap if none has enough."""
        present = content_words(text)

        def specificity(question: str) -> float:
            return sum(1 / self._spread[word] for word in sorted(content_words(question) & present))

        short = [question for question in free if len(words(question)) <= STORED_QUESTION_WORDS]
        good = [question for question in short if question in own and specificity(question) >= 3]
        return max(good or short, key=specificity, default=None)

    @staticmethod
    def _last_resort(passage: int, text: str) -> str:
        return f"What does note {passage} say about {' '.join(words(text)[:3])}?"
