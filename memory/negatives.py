"""The writer's lessons: for each prompt the right reply, and a wrong one that differs in one thing."""

import re
from collections.abc import Iterator, Sequence
from itertools import compress
from random import Random

from ..core.learning import Preference
from ..core.memory import FACT_WORDS, Labelled
from .checker import Checker
from .clauses import as_fact, speaks_of_self
from .prompts import BOTH, CHANGED, NOTHING, Piece, judging, pieces
from .support import VERBS, stems, supports
from .topics import Topic, topic_of
from .writer import MOST_LINES, reply

# Many a piece has no fact only because its noted one failed the check, and all of them would teach silence.
EMPTY_SHARE = 0.15
_FIGURES = ("two", "three", "four", "five", "six", "ten", "12", "20", "35")
_FIGURE = re.compile(rf"\b(?:\d+|{'|'.join(_FIGURES)})\b")


type Aligned = dict[Piece, list[str]]


def aligned(conversations: Sequence[Labelled], checker: Checker) -> list[Aligned]:
    """Each one's pieces with their noted facts. Those that would not be stored would teach it to guess."""
    each = [_nearest(conversation) for conversation in conversations]
    offered = [(piece, fact) for own in each for piece, facts in own.items() for fact in facts]
    passed = set(compress(offered, checker.passes(offered)))
    return [{p: [fact for fact in facts if (p, fact) in passed] for p, facts in own.items()} for own in each]


def _nearest(conversation: Labelled) -> Aligned:
    found: Aligned = {piece: [] for piece in pieces(conversation.turns)}
    for noted in conversation.facts:
        own = [piece for piece in found if piece.speaker == noted.speaker]
        for fact in map(as_fact, re.split(r"(?<=\.) (?=[A-Z])", noted.text)):
            if own and speaks_of_self(fact) and len(fact.split()) <= FACT_WORDS:
                fits = {p: (supports(p.said, p.asked, fact), len(stems(fact) & stems(p.said))) for p in own}
                found[max(fits, key=fits.__getitem__)].append(fact)
    return found


class Lessons:
    def __init__(self, conversations: Sequence[Aligned], random: Random) -> None:
        self._each = conversations
        self._facts = [fact for own in self._each for facts in own.values() for fact in facts]
        self._words = [word for fact in self._facts for word in self._entities(fact)] or ["pianos"]
        self._random = random

    def noting(self) -> Iterator[Preference]:
        for own in self._each:
            for piece, facts in own.items():
                others = [
                    f for other, theirs in own.items() if other.speaker != piece.speaker for f in theirs
                ]
                right, wrong = facts[:MOST_LINES], self._wrong(facts[:MOST_LINES], others or self._facts)
                if wrong != right and (right or self._random.random() < EMPTY_SHARE):
                    yield Preference(*(reply(piece.prompt, "\n".join(f) or NOTHING) for f in (right, wrong)))

    def judging(self) -> Iterator[Preference]:
        for old, new, changed in self.changes():
            right, wrong = (CHANGED, BOTH) if changed else (BOTH, CHANGED)
            yield Preference(*(reply(judging(old, new), word, ends=False) for word in (right, wrong)))

    def changes(self) -> Iterator[tuple[str, str, bool]]:
        """Pairs of facts, and whether to keep the first would be to keep an outdated one."""
        for own in self._each:
            for facts in own.values():
                for fact in facts:
                    if (earlier := self._outdated(fact)) != fact:
                        yield earlier, fact, True
            noted = [(piece.speaker, fact) for piece, facts in own.items() for fact in facts]
            together = [
                (old, new, False)
                for place, (speaker, new) in enumerate(noted)
                for same, old in noted[:place]
                if same == speaker and stems(old) & stems(new) - VERBS
            ]
            yield from together[:2]

    def _outdated(self, fact: str) -> str:
        """What may have been true before, if only one such thing is true at a time."""
        if topic_of(fact) in (Topic.HOME, Topic.EMPLOYER, Topic.NAME) or re.match(
            r"My favou?rite .+ is ", fact
        ):
            return f"{fact.rpartition(' ')[0]} {self._random.choice(self._words)}."
        present = re.match(r"I (?:have|am|own)\b", fact)
        return _FIGURE.sub(self._random.choice(_FIGURES), fact, count=1) if present else fact

    def _wrong(self, facts: list[str], others: Sequence[str]) -> list[str]:
        random = self._random
        foreign = [random.choice(others)] if others else []
        if not facts:
            return foreign
        place = random.randrange(len(facts))
        fact = facts[place]
        # Without omissions among the wrong replies, the surest way to be right is to note nothing.
        match random.choices(["entity", "cause", "speaker", "omission"], [3, 2, 2, 3])[0]:
            case "entity" if own := self._entities(fact):
                changed = [fact.replace(random.choice(own), random.choice(self._words), 1)]
            case "cause":
                effect, because, cause = fact.removesuffix(".").partition(" because ")
                invented = random.choice(self._facts).replace("My ", "my ", 1)
                changed = [
                    as_fact(f"{cause} because {effect}") if because else f"{effect} because {invented}"
                ]
            case "speaker":
                changed = foreign
            case _:
                changed = []
        return [*facts[:place], *changed, *facts[place + 1 :]]

    @staticmethod
    def _entities(fact: str) -> list[str]:
        return [word for word in re.findall(r"\w{3,}", fact)[1:] if stems(word) - VERBS]
