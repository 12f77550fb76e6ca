"""Dividing what was asked about a passage: some to train on, some held out as probes, one to store."""

from collections import Counter
from collections.abc import Iterable, Sequence
from random import Random

from ..core.articles import Passage, body_of
from ..core.learning import Lesson, Pair, Probe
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


class HeldOut:
    """The probes' questions, which nothing may train on."""

    def __init__(self, probes: Iterable[Probe]) -> None:
        self._exact: set[tuple[str, ...]] = set()
        self._by_passage: dict[int, list[str]] = {}
        for probe in probes:
            self._exact.add(tuple(normalised(probe.question)))
            self._by_passage.setdefault(probe.passage, []).append(probe.question)

    def bars(self, prompt: str, passage: int | None = None) -> bool:
        """Any probe's own words, or nearly those of a probe on the same passage."""
        near = self._by_passage.get(passage, []) if passage is not None else []
        return tuple(normalised(prompt)) in self._exact or any(same_question(prompt, probe) for probe in near)


class Composer:
    """Makes a stage's lessons, so that no prompt calls for two passages."""

    def __init__(
        self, texts: Iterable[str], stored: Iterable[str], held_out: HeldOut, random: Random
    ) -> None:
        self._spread = Counter(word for text in texts for word in content_words(text))
        self._taken = {tuple(normalised(question)) for question in stored}
        self._held_out = held_out
        self._random = random

    def lesson(
        self,
        passage: int,
        text: str,
        questions: Sequence[str],
        pairs: Sequence[Pair],
        stored: str | None = None,
    ) -> Lesson:
        """A replayed passage comes with its stored question; a new one has it chosen here."""
        filler = [Pair(gap.question, gap.sentence) for gap in gaps(body_of(text), self._random)[:PAIRS]]
        free = [q for q in (*questions, *(pair.question for pair in filler)) if self._claim(q, passage)]
        kept = [pair for pair in (*pairs, *filler) if pair.question in (*free, stored)][:PAIRS]
        own = [question for question in free if question in questions]
        question = stored or self._most_specific(text, own, free) or self._last_resort(passage, text)
        return Lesson(passage, text, question, tuple(own), tuple(kept), new=stored is None)

    def _claim(self, question: str, passage: int) -> bool:
        key = tuple(normalised(question))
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
