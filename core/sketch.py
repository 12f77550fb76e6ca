"""Telling that two texts are one story in nearly the same words, when one of them is no longer there.

To learn a story twice costs some training, but to drop another story loses it. So beside a MinHash of its
words, a sketch has short hashes of a text's names and figures, and a retelling may not change any of them.
"""

import hashlib
import re
import struct
from dataclasses import dataclass
from typing import Self

from .text import content_words, normalised, words

HASHES = 128
# The share of their distinct words that two tellings have in common. In a short text every word is the story.
MIN_LIKENESS, MIN_WORDS = 0.7, 15
MAX_ADDED_NAMES = 3
MAX_FACTS = 2000

_AGENCY = re.compile(r"\b(Reuters|(The )?Associated Press|AP|AFP|dpa|PA Media|UPI|Bloomberg)\b")
_NEGATION = re.compile(r"(?i)\b(not|no|never|cannot)\b|n['’]t\b")
_FIGURE = re.compile(
    r"(?i)\d+(?:[.,]\d+)*|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|"
    r"(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|"
    r"hundred|thousand|[mb]illion|trillion)\b"
)
_HEAD = struct.Struct(f"<{HASHES}sII")


def _short(facts: list[str]) -> tuple[int, ...]:
    """In the order of their first mention."""
    hashes = (hashlib.shake_128(fact.lower().encode()).digest(2) for fact in dict.fromkeys(facts))
    return tuple(dict.fromkeys(int.from_bytes(own) for own in hashes))


@dataclass(frozen=True)
class Sketch:
    minima: int
    """For each of many hashes, a byte of the word that has the least."""
    negations: int
    names: tuple[int, ...]
    figures: tuple[int, ...]

    @classmethod
    def of(cls, text: str) -> Self | None:
        """None for a text that is too short to tell, or that is a table of facts."""
        text = _AGENCY.sub("", text)
        if len(distinct := set(normalised(text))) < MIN_WORDS:
            return None
        capitals = (word for word in words(text) if word.lstrip("\"“‘'([")[:1].isupper())
        names = _short([name for word in capitals for name in content_words(word)])
        figures = _short(_FIGURE.findall(text))
        if len(names) + len(figures) > MAX_FACTS:
            return None
        least = (2**32 - 1,) * HASHES
        for word in distinct:
            own = struct.unpack(f"<{HASHES}I", hashlib.shake_128(word.encode()).digest(4 * HASHES))
            least = tuple(map(min, least, own))
        minima = int.from_bytes(bytes(value & 0xFF for value in least))
        return cls(minima, len(_NEGATION.findall(text)), names, figures)

    def retells(self, earlier: "Sketch") -> bool:
        if (self.minima ^ earlier.minima).to_bytes(HASHES).count(0) < MIN_LIKENESS * HASHES:
            return False
        added, dropped = set(self.names) - set(earlier.names), set(earlier.names) - set(self.names)
        return (
            self.negations == earlier.negations
            and not (added and dropped)
            and len(added) <= MAX_ADDED_NAMES
            and set(self.figures) <= set(earlier.figures)
            and _in_one_order(self.names, earlier.names)
            and _in_one_order(self.figures, earlier.figures)
        )

    def packed(self) -> bytes:
        facts = (*self.names, *self.figures)
        head = _HEAD.pack(self.minima.to_bytes(HASHES), self.negations, len(self.names))
        return head + struct.pack(f"<{len(facts)}H", *facts)

    @classmethod
    def unpacked(cls, packed: bytes) -> Self:
        minima, negations, names = _HEAD.unpack_from(packed)
        facts = struct.unpack_from(f"<{(len(packed) - _HEAD.size) // 2}H", packed, _HEAD.size)
        return cls(int.from_bytes(minima), negations, facts[:names], facts[names:])


def _in_one_order(one: tuple[int, ...], other: tuple[int, ...]) -> bool:
    """Who beat whom is in the order alone."""
    shared = set(one) & set(other)
    return [fact for fact in one if fact in shared] == [fact for fact in other if fact in shared]
