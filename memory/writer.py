"""The memory's writer: from a conversation and the facts so far, to what is added, replaced and removed."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, count, islice

from ..core.learning import Prompt, Verbatim
from ..core.memory import FACT_WORDS, Fact, Party, Turn, Update
from ..core.progress import Tick, unheard
from ..core.text import one_line
from ..engine.model import Completion, Model
from .checker import Checker
from .clauses import as_fact, clauses
from .prompts import BOTH, CHANGED, KNOWN_PAIRS, NOTHING, Piece, judging, pieces
from .support import VERBS, denies, names, stems, supports, well_formed
from .topics import ends_something, only_denies, surely_outdates, topic_of

NOTE_TOKENS, MOST_LINES = 56, 5
RETRY_TEMPERATURE = 0.7
# A fact that is wrongly dropped is worse than one that is wrongly kept.
SURE = 0.95
MOST_JUDGED = 3


@dataclass(frozen=True)
class Notes:
    facts: tuple[Turn, ...]
    """Only those that the conversation supports."""
    readable: bool
    written: tuple[Turn, ...]
    """The model's own lines, unchecked."""


def take_notes(
    model: Model,
    checker: Checker,
    conversations: Sequence[Sequence[Turn]],
    *,
    tries: int = 0,
    tick: Tick = unheard,
) -> list[Notes]:
    """A later try is sampled, or it would be just as unreadable."""
    each = [list(pieces(turns)) for turns in conversations]
    written = iter(
        model.complete(
            [piece.prompt for own in each for piece in own],
            NOTE_TOKENS,
            enough=_repeats,
            temperature=RETRY_TEMPERATURE * bool(tries),
            seed=tries,
            tick=tick,
        )
    )
    return [_checked(checker, own, [_lines(one) for one in islice(written, len(own))]) for own in each]


def _repeats(text: str) -> bool:
    lines = text.split("\n")[:-1]
    return len(lines) >= MOST_LINES or len(set(lines)) < len(lines)


def _lines(written: Completion) -> list[str]:
    lines = written.text.split("\n")[: None if written.ended else -1]
    return [text for line in lines if (text := one_line(re.sub(r"^\s*(?:[-*•]|\d+[.)])\s", "", line)))]


def _offered(lines: Sequence[str]) -> list[str]:
    facts = (as_fact(part) for line in lines for part in clauses(line))
    return [fact for fact in facts if well_formed(fact)]


def _checked(checker: Checker, own: Sequence[Piece], written: Sequence[list[str]]) -> Notes:
    each = [_offered(lines) for lines in written]
    offered = [(piece, fact) for piece, found in zip(own, each, strict=True) for fact in found]
    passed = set(compress(offered, checker.passes(offered)))
    facts: list[Turn] = []
    raw: list[Turn] = []
    readable = not own
    heard = stems(" ".join(piece.said for piece in own if piece.speaker == Party.USER))
    for piece, lines, found in zip(own, written, each, strict=True):
        readable |= any(len(line.split()) <= 2 * FACT_WORDS for line in lines)
        kept = [fact for fact in found if (piece, fact) in passed]
        raw += [Turn(piece.speaker, line) for line in lines if line.strip(".") != NOTHING]
        for fact in [*_verbatim(piece), *kept]:
            # Small models take what they are told for their own life.
            if piece.speaker != Party.ASSISTANT or not (stems(fact) & heard or topic_of(fact)):
                facts.append(Turn(piece.speaker, fact))
    return Notes(tuple(facts), readable or bool(facts), tuple(raw))


def _verbatim(piece: Piece) -> Iterator[str]:
    """What matters most is taken in the speaker's own words, whatever the model made of it."""
    for clause in clauses(piece.said):
        fact = as_fact(
            clause if len(clause.split()) <= FACT_WORDS else re.split(",| which | who ", clause)[0]
        )
        if (topic_of(fact) or ends_something(fact)) and well_formed(fact) and supports(clause, "", fact):
            yield fact


def says_no_more(new: str, old: str) -> bool:
    return (
        stems(new) <= stems(old)
        and denies(new) == denies(old)
        and not ends_something(old) > ends_something(new)
    )


def revise(model: Model, known: Sequence[Sequence[Fact]], notes: Sequence[Notes]) -> list[Update]:
    """For each conversation, with the facts that were known before it."""
    doubtful = list(
        {
            (old, new.text): None
            for facts, own in zip(known, notes, strict=True)
            for new in own.facts
            for old in _related(new, facts)
        }
    )
    changed = judged_outdated(model, doubtful)
    return [_update(facts, own.facts, changed) for facts, own in zip(known, notes, strict=True)]


def _related(new: Turn, facts: Sequence[Fact]) -> list[str]:
    """Those that differ from it in one thing, as a changed fact does."""
    own = stems(new.text)
    near = [
        fact.text
        for fact in reversed(facts)
        if fact.speaker == new.speaker
        and len(stems(fact.text) - own) == 1
        and own & stems(fact.text) - VERBS
        and not says_no_more(new.text, fact.text)
    ]
    return near[:MOST_JUDGED]


def judged_outdated(model: Model, pairs: Sequence[tuple[str, str]]) -> set[tuple[str, str]]:
    """Those whose second fact outdates the first. None, if the model fails on pairs whose answer is known."""
    if not pairs:
        return set()
    chances = _chances(model, [*KNOWN_PAIRS, *pairs])
    if any((chance > 0.5) != changed for chance, changed in zip(chances, KNOWN_PAIRS.values(), strict=False)):
        return set()
    return {pair for pair, chance in zip(pairs, chances[len(KNOWN_PAIRS) :], strict=True) if chance >= SURE}


def _chances(model: Model, pairs: Sequence[tuple[str, str]]) -> list[float]:
    scores = model.score_replies(
        [reply(judging(*pair), word, ends=False) for pair in pairs for word in (CHANGED, BOTH)]
    )
    odds = (
        both.loss * model.chat.count(BOTH) - changed.loss * model.chat.count(CHANGED)
        for changed, both in zip(scores[::2], scores[1::2], strict=True)
    )
    return [(1 + math.tanh(own / 2)) / 2 for own in odds]


def reply(prompt: Prompt, text: str, *, ends: bool = True) -> Verbatim:
    return Verbatim(prompt.text, text, ends, prompt.history, prompt.system)


def _update(known: Sequence[Fact], noted: Sequence[Turn], changed: set[tuple[str, str]]) -> Update:
    facts, numbers = list(known), count(min([0, *(fact.id for fact in known)]) - 1, -1)
    stored = {fact.id for fact in known}
    for new in noted:
        own = [fact for fact in facts if fact.speaker == new.speaker]
        gone = [f for f in own if surely_outdates(new.text, f.text) or (f.text, new.text) in changed]
        if (
            ends_something(new.text)
            and not names(new.text)
            and len({n for f in gone for n in names(f.text)}) > 1
        ):
            # "My dog died" does not say which.
            gone = []
        repeated = new.speaker == Party.ASSISTANT and any(
            stems(new.text) & stems(fact.text) - VERBS for fact in facts if fact.speaker == Party.USER
        )
        repeated |= any(says_no_more(new.text, fact.text) for fact in own if fact not in gone)
        facts = [fact for fact in facts if fact not in gone]
        if not repeated and not only_denies(new.text):
            replaced = tuple(n for f in gone for n in ((f.id,) if f.id in stored else f.replaced))
            facts.append(Fact(next(numbers), new.speaker, new.text, replaced))
    left = {fact.id for fact in facts}
    return Update(
        tuple(f for f in facts if f.id not in stored), tuple(f.id for f in known if f.id not in left)
    )
