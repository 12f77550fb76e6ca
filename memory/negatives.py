"""The writer's lessons: for each prompt the right reply, and a wrong one that differs in one thing."""

import re
from collections.abc import Iterator, Sequence
from random import Random

from ..core.learning import Preference
from ..core.memory import FACT_WORDS, Labelled
from .clauses import as_fact, speaks_of_self
from .prompts import BOTH, CHANGED, NOTHING, Piece, judging, pieces
from .support import VERBS, stems, supports
from .topics import Topic, topic_of
from .writer import MOST_LINES, reply

# Many a piece has no fact only because its noted one failed the check, and all of them would teach silence.
EMPTY_SHARE = 0.15
_FIGURES = ("two", "three", "four", "five", "six", "ten", "12", "20", "35")
_FIGURE = re.compile(rf"\b(?:\d+|{'|'.join(_FIGURES)})\b")


def aligned(conversation: Labelled) -> dict[Piece, list[str]]:
    """Each piece with the noted facts that it supports best. Facts that none supports are left out."""
    found: dict[Piece, list[str]] = {piece: [] for piece in pieces(conversation.turns)}
    for noted in conversation.facts:
        for sentence in re.split(r"(?<=\.) (?=[A-Z])", noted.text):
            fact = as_fact(sentence)
            own = [p for p in found if p.speaker == noted.speaker and supports(p.said, p.asked, fact)]
            if own and speaks_of_self(fact) and len(fact.split()) <= FACT_WORDS:
                found[max(own, key=lambda piece: len(stems(fact) & stems(piece.said)))].append(fact)
    return found


class Lessons:
    def __init__(self, conversations: Sequence[Labelled], random: Random) -> None:
        self._each = [aligned(conversation) for conversation in conversations]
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
