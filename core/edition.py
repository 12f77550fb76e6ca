"""Telling that a text has changed in substance, when the earlier one is no longer there.

An edition has a short hash of each sentence of its substance, and a MinHash of their words.
"""

import hashlib
import struct
from dataclasses import dataclass
from typing import Self

from .sketch import HASHES, likeness, minima
from .substance import substance


def _short(text: str) -> int:
    return int.from_bytes(hashlib.shake_128(text.encode()).digest(4))


@dataclass(frozen=True)
class Edition:
    minima: int
    whole: int
    """Of all the words, wherever the sentences end."""
    sentences: tuple[int, ...]

    @classmethod
    def of(cls, text: str) -> Self:
        own = substance(text)
        return cls(minima(set(" ".join(own).split())), _short(" ".join(own)), tuple(map(_short, own)))

    def likeness(self, other: "Edition") -> float:
        return likeness(self.minima, other.minima)

    def changes(self, earlier: "Edition") -> bool:
        """Not if it is only the earlier one's opening, as a paywall or a shortened feed leaves."""
        count = len(self.sentences)
        same = self.sentences == earlier.sentences[:count] or (
            count > 1 and self.sentences[:-1] == earlier.sentences[: count - 1]
        )
        teaser = same and 2 * count < len(earlier.sentences)
        return bool(count) and self.whole != earlier.whole and not teaser

    def packed(self) -> bytes:
        return self.minima.to_bytes(HASHES) + struct.pack(
            f"<{len(self.sentences) + 1}I", self.whole, *self.sentences
        )

    @classmethod
    def unpacked(cls, packed: bytes) -> Self:
        whole, *sentences = struct.unpack_from(f"<{(len(packed) - HASHES) // 4}I", packed, HASHES)
        return cls(int.from_bytes(packed[:HASHES]), whole, tuple(sentences))
