"""What the writer is asked: to note a few sentences at a time, and to judge two facts.

So a fact's speaker is never in doubt, and no conversation is too long. The examples are model-written.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..core.learning import Pair, Prompt
from ..core.memory import Turn
from .clauses import sentences_of, speaks_of_self

NOTHING, CHANGED, BOTH = "None", "Changed", "Both"
PIECE_WORDS, QUESTION_WORDS = 70, 20

_NOTING = (
    "List what the speaker says about themselves, one short fact on "
    "each line. If there is nothing, write None."
)
_NOTES = (
    Pair(
        "Hi! I'm a welder and my wife and I keep two goats. You?",
        "I am a welder.\nI have a wife.\nI keep two goats.",
    ),
    Pair("Oh, I think that sounds lovely! Does your brother play too?", NOTHING),
    Pair(
        "Q: What do you do for fun?\nA: Mostly chess. I sold my boat, sadly.",
        "I play chess.\nI sold my boat.",
    ),
)
_JUDGING = f"Can both facts be true now, or has the first changed? Answer {BOTH} or {CHANGED}."
_JUDGEMENTS = (
    Pair("Before: I play chess.\nNow: I play tennis.", BOTH),
    Pair("Before: I keep two goats.\nNow: I keep five goats.", CHANGED),
)
# With whether the first is outdated. An untuned small model is sure of the same answer to all of them.
KNOWN_PAIRS = {
    ("I have one child.", "I have three children."): True,
    ("My favorite color is blue.", "My favorite color is green."): True,
    ("I have a black dog.", "I walk my dog daily."): False,
    ("I like red wine.", "I like white wine."): False,
    ("I have two cats.", "I have two sisters."): False,
}


@dataclass(frozen=True)
class Piece:
    speaker: str
    said: str
    asked: str
    """The other speaker's question, just before."""

    @property
    def prompt(self) -> Prompt:
        return Prompt(f"Q: {self.asked}\nA: {self.said}" if self.asked else self.said, "", _NOTES, _NOTING)


def judging(old: str, new: str) -> Prompt:
    return Prompt(f"Before: {old}\nNow: {new}", "", _JUDGEMENTS, _JUDGING)


def pieces(turns: Sequence[Turn]) -> Iterator[Piece]:
    """Those in which a speaker talks of themselves, or answers a question about themselves."""
    asked = ""
    for turn in turns:
        sentences = sentences_of(turn.text)
        for said in _grouped(sentences):
            if asked or speaks_of_self(said):
                yield Piece(turn.speaker, said, asked)
            asked = ""
        questions = [s for s in sentences if s.endswith("?") and "you" in s.lower()]
        asked = " ".join(questions[-1].split()[-QUESTION_WORDS:])[-10 * QUESTION_WORDS :] if questions else ""


def _grouped(sentences: Sequence[str]) -> Iterator[str]:
    group: list[str] = []
    for sentence in sentences:
        # Nobody states a fact about themselves that far into a sentence.
        own = sentence[: 10 * PIECE_WORDS].split()[:PIECE_WORDS]
        if len(group) + len(own) > PIECE_WORDS or sum(map(len, group)) > 10 * PIECE_WORDS:
            yield " ".join(group)
            group = []
        group += own
    if group:
        yield " ".join(group)
