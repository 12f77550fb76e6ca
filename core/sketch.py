"""Telling that two texts are one story in nearly the same words, when one of them is no longer there.

To learn a story twice costs some training, but to drop another story loses it. So beside a MinHash of its
words, a sketch has short hashes of a text's names and figures, and a retelling may not change any of them.
"""

import hashlib
import re
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from .text import content_words, normalised, words

HASHES = 128
# The share of their distinct words that two tellings have in common. In a short text every word is the story.
MIN_LIKENESS, MIN_WORDS = 0.7, 15
MAX_ADDED_NAMES = 3
MAX_FACTS = 2000

_AGENCY = re.compile(r"\b(Reuters|(The )?Associated Press|AP|AFP|dpa|PA Media|UPI|Bloomberg)\b")
# With the commonest words that turn a story into its opposite.
_NEGATION = re.compile(
    r"(?i)n['’]t\b|\b(?:not|no|never|cannot|down|lower|less|fewer|fell|falls?|drop(?:s|ped)?|declin\w+|decreas\w+|"
    r"cuts?|los[et]s?|loss|reject\w*|den(?:y|ies|ied)|fail\w*|against|acquit\w+|block\w*)\b"
)
_FIGURE = re.compile(
    r"(?i)\d+(?:[.,]\d+)*|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|"
    r"(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|"
    r"hundred|thousand|[mb]illion|trillion)\b"
)
_HEAD = struct.Struct(f"<{HASHES}sII")


def _short(facts: list[str]) -> tuple[int, ...]:
    return tuple(int.from_bytes(hashlib.shake_128(fact.lower().encode()).digest(2)) for fact in facts)


def minima(distinct: Iterable[str]) -> int:
    """A MinHash: for each of many hashes, a byte of the word that has the least."""
    each = (
        struct.unpack(f"<{HASHES}I", hashlib.shake_128(word.encode()).digest(4 * HASHES)) for word in distinct
    )
    least = (2**32 - 1,) * HASHES
    for own in each:
        least = tuple(map(min, least, own))
    return int.from_bytes(bytes(value & 0xFF for value in least))


def likeness(one: int, other: int) -> float:
    """About the share of their words that the texts of two MinHashes have in common."""
    return (one ^ other).to_bytes(HASHES).count(0) / HASHES


@dataclass(frozen=True)
class Sketch:
    minima: int
    negations: int
    names: tuple[int, ...]
    figures: tuple[int, ...]

    @classmethod
    def of(cls, text: str) -> Self | None:
        """None for a text that is too short to tell, a table of facts, or in a script that marks no names."""
        text = _AGENCY.sub("", text)
        uncased = sum(letter.isalpha() and letter.lower() == letter.upper() for letter in text)
        if len(distinct := set(normalised(text))) < MIN_WORDS or uncased >= MIN_WORDS:
            return None
        capitals = (word for word in words(text) if word.lstrip("\"“‘'([")[:1].isupper())
        names = tuple(dict.fromkeys(_short([name for word in capitals for name in content_words(word)])))
        figures = _short(_FIGURE.findall(text))
        if len(names) + len(figures) > MAX_FACTS:
            return None
        return cls(minima(distinct), len(_NEGATION.findall(text)), names, figures)

    def retells(self, earlier: "Sketch") -> bool:
        if likeness(self.minima, earlier.minima) < MIN_LIKENESS:
            return False
        added, dropped = set(self.names) - set(earlier.names), set(earlier.names) - set(self.names)
        return (
            self.negations == earlier.negations
            and not (added and dropped)
            and len(added) <= MAX_ADDED_NAMES
            and _within([name for name in self.names if name not in added], earlier.names)
            and _within(self.figures, earlier.figures)
        )

    def packed(self) -> bytes:
        facts = (*self.names, *self.figures)
        head = _HEAD.pack(self.minima.to_bytes(HASHES), self.negations, len(self.names))
        return head + struct.pack(f"<{len(facts)}H", *facts)

    @classmethod
    def unpacked(cls, packed: bytes) -> Self:
        least, negations, names = _HEAD.unpack_from(packed)
        facts = struct.unpack_from(f"<{(len(packed) - _HEAD.size) // 2}H", packed, _HEAD.size)
        return cls(int.from_bytes(least), negations, facts[:names], facts[names:])


def _within(facts: Iterable[int], earlier: Iterable[int]) -> bool:
    """In the same order too, which alone says who beat whom."""
    left = iter(earlier)
    return all(fact in left for fact in facts)
