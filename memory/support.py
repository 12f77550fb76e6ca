"""Whether a fact keeps to a speaker's own words."""

import re
from collections.abc import Iterable

from ..core.memory import FACT_WORDS
from ..core.text import STOP_WORDS
from .clauses import clauses, plain, speaks_of_self

_ALIKE = [
    "like love enjoy favorite favourite fan prefer fun adore hobby",
    "live lives move relocate based reside home hometown settled",
    "work job career",
    "named called name",
    "mom mother mum",
    "dad father",
    "kid child children",
    "want hope plan would",
    "dog puppy",
    "cat kitten",
    "movie film",
    *("two 2", "three 3", "four 4", "five 5", "six 6", "ten 10"),
]
_EMPTY = frozenset(
    """am me my mine myself own got get just really very too lot now currently recently still also anymore
    longer never really actually go going went year years old thing things time ever both""".split()  # noqa: SIM905
)
_DENIAL = re.compile(r"(?i)n't\b|\b(?:not|no|never|cannot|dont|cant|neither)\b")
_KIN = (
    "sister|brother|mom|mum|mother|dad|father|parents|son|daughter|kids?|children|friend|wife|husband|partner|"
    "girlfriend|boyfriend|boss|neighbou?r|aunt|uncle|cousin|grand\\w+|colleague|roommate|dog|cat"
)
_OF_OTHERS = re.compile(
    r"(?i)(?:\w+,? )?(?:i(?:'m| am)? (?:bet|hope|think|guess|know|sure|glad|see|imagine) (?:that )?)?"
    rf"(you|your|he|she|they|his|her|their|(?:my|our) (?:\w+ )?(?:{_KIN}))\b"
)
_DOUBT = re.compile(
    r"(?i)\b(?:maybe|might|perhaps|could|should|would|wish|someday|one day|rather than|instead of)\b|'d\b"
)
_PAST = re.compile(
    r"(?i)\bused to\b|\b(?:want|hope|plan|like|love|need|going)(?:ing)? to (?:be|live|move|have|get)\b"
)
_PRAISE = re.compile(r"(?i)\b(?:great|best|awesome|amazing|wonderful|delicious|(?<!sounds )fun)\b")
WITHIN_CLAUSE, STEMS_FOR_ONE_MISSING = 0.5, 4


def _stem(word: str) -> str:
    if len(word) > 3:
        word = re.sub(r"(?<=\w\w\w)(?:ing|ed)$|(?<![su])s$", "", re.sub(r"ie[sd]$", "y", word))
    return re.sub(r"(?<=\w\w\w)e$|(?<=([a-z]))\1$", "", word)


_SAME = {_stem(word): _stem(group.split()[0]) for group in _ALIKE for word in group.split()}


def stems(text: str) -> set[str]:
    bare = re.sub(r"\b(?:can|won)'t|n't\b|'(?:s|m|ve|re|ll|d)\b", "", plain(text).lower())
    own = (word for word in re.findall(r"\w+", bare) if word not in STOP_WORDS and word not in _EMPTY)
    return {_SAME.get(stem, stem) for stem in map(_stem, own)}


VERBS = frozenset(stems("like live work named"))


def denies(text: str) -> bool:
    return bool(_DENIAL.search(plain(text)))


def well_formed(fact: str) -> bool:
    return (
        len(fact.split()) <= FACT_WORDS
        and speaks_of_self(fact)
        and (len(fact.split()) > 3 or bool(re.search(r"^(?:I|We)\b|ed\W*$", fact)))
        and bool(
            stems(fact) - stems("like think know sure glad sorry happy hear agree bet guess hope good well")
        )
        and not re.search(r"\?|\b[Yy]ou(?:rs?|rself)?\b|\b(?:it|that|this|them|those)\W*$", fact)
    )


def supports(said: str, asked: str, fact: str) -> bool:
    """`asked` is the question that was answered. It may lend words, but most must be the speaker's own."""
    wanted, own = stems(fact), clauses(said)
    if not (wanted and own):
        return False
    # That one "likes" something is seldom said in that word.
    lent = stems(asked) | stems("named") | (stems("like") if _PRAISE.search(said) else set())
    missing = wanted - _stems_of(own) - lent
    if len(missing) > len(wanted) // STEMS_FOR_ONE_MISSING or missing & (VERBS | names(fact)):
        return False
    needed, telling = WITHIN_CLAUSE * len(wanted - stems("like named") or wanted), wanted - VERBS or wanted
    return any(
        telling & stems(clause) and len(wanted & stems(clause)) >= needed and _agrees(clause, fact)
        for clause in own
        if asked or speaks_of_self(clause) or _PRAISE.search(clause)
    )


def _stems_of(texts: Iterable[str]) -> set[str]:
    return {stem for text in texts for stem in stems(text)}


def _agrees(clause: str, fact: str) -> bool:
    """In who it is about, in whether it is so, and in whether it is so now."""
    if (other := _OF_OTHERS.match(clause)) and not (stems(other[1]) & stems(fact) or _OF_OTHERS.match(fact)):
        return False
    if _DOUBT.search(clause) and not (_DOUBT.search(fact) or stems("want") <= stems(fact)):
        return False
    return (
        denies(clause) == denies(fact)
        and (not _PAST.search(clause) or bool(_PAST.search(fact)) or not stems(fact) & VERBS - stems("like"))
        and (not names(fact) or bool(names(fact) & stems(clause)))
    )


def names(fact: str) -> set[str]:
    return stems(" ".join(re.findall(r"(?<!^)\b(?:[A-Z][a-z]+|\d+)", fact)))
