"""Telling that a text has changed in substance, when the earlier one is no longer there.

An edition has a short hash of each sentence, less advertisements, timestamps and counters, and a MinHash of
their words. To take an advertisement for news costs some training; to miss a correction keeps a falsehood.
"""

import hashlib
import re
import struct
from collections import Counter
from dataclasses import dataclass
from typing import Self

from .sketch import HASHES, likeness, minima
from .text import content_words

# The share of their distinct words that two editions of one story have in common.
MIN_LIKENESS = 0.5
# A sentence that sells something is about the story if it shares so many of its words with the other
# sentences.
ON_TOPIC = 0.5

_TOKEN = re.compile(r"(?<!\w)[-−]?\d+(?:[.,:]\d+)*|\w+|[%$€£¥]")
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+|(?<=[.!?][\"”’')])\s+|\s+[|·•]\s+")
_LABEL = (
    r"(?:ads?|advert(?:isement)?s?|sponsor(?:ed)?(?: (?:content|post|"
    r"message|link))?|promo(?:ted|tion)?|anzeige)"
)
_ADVERTISEMENT = re.compile(
    rf"(?im)^[\[(]?{_LABEL}[\])]?:?\n.*|(?:^|(?<=[.!?] ))(?:[\[(]{_LABEL}[\])]|"
    rf"{_LABEL} ?(?::|[-–—|] )|sponsored by ).*"
)
_SELLING = re.compile(
    r"(?i)^(?:buy|shop|save|try|get|order|book|subscribe|sign up|download|"
    r"follow|visit|join|click|donate|discover|"
    r"read (?:more|also|next)|related|see also)\b|\d ?% off\b|\b(?:use|promo|"
    r"discount) code\b|\bfree (?:trial|shipping)\b"
    r"|\bbrought to you by\b|\bsponsored by\b|\bour (?:newsletter|sponsor)\b"
)
_TIME = (
    r"(?:\d[\d:./,+-]*(?:st|nd|rd|th|t[\d:.+-]+z?|z|[ap]m)?|[ap]\.?m|at|on|ago|an?|just now|today|yesterday|"
    r"(?:second|minute|min|hour|hr|day|week)s?|utc|gmt|bst|[ecmp][sd]?t|ces?t|"
    r"(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?|"
    r"jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|"
    r"(?:nov|dec)(?:ember)?)\b"
)
_TIMES = rf"{_TIME}(?:[ ,.]{{1,3}}{_TIME}){{0,12}}"
_COUNTER = r"(?:comments?|views?|points?|shares?|likes?|replies|reads)"
_STAMP = re.compile(
    r"(?im)(?:^|(?<=[.!?|·•–—-] )|"
    r"(?<=[(\[]))(?:(?:this )?(?:page|story|article) (?:was )?)?(?:(?:last|first) )?"
    rf"(?:updated?|published|posted|modified|edited|generated|retrieved|fetched):? {_TIMES}"
    rf"|^\W{{0,3}}(?:\d{{1,2}}:\d\d|\d+ \w+ ago)(?:[ ,.]{{1,3}}{_TIME}){{0,12}}\W{{0,3}}$"
    rf"|^{_TIMES},? \d{{1,2}}:\d\d(?:[ ,.]{{1,3}}{_TIME}){{0,3}}\W{{0,3}}$"
    rf"|(?:^|(?<=[.!?|·•] )|(?<=[(\[]))(?:# )?(?:\d[\d,.]*k? {_COUNTER}|{_COUNTER}:? \(?\d[\d,.]*k?)"
    r"(?=\W{0,3}$|[.)\]]|"
    r""
    r""
    r""
    r" [|·•])"
)


def substance(text: str) -> list[str]:
    """Its sentences in lower case, with no punctuation but that of figures."""
    bare = _STAMP.sub("\n", _ADVERTISEMENT.sub("", text))
    sentences = [sentence for line in bare.splitlines() for sentence in _SENTENCE_END.split(line)]
    selling = [bool(_SELLING.search(sentence.strip())) for sentence in sentences]
    if any(selling):
        spread = Counter(
            word
            for s, sells in zip(sentences, selling, strict=True)
            if not sells
            for word in content_words(s)
        )
        sentences = [
            sentence
            for sentence, sells, own in zip(sentences, selling, map(content_words, sentences), strict=True)
            if not (sells and spread) or sum(word in spread for word in own) >= ON_TOPIC * len(own)
        ]
    return [own for sentence in sentences if (own := " ".join(_TOKEN.findall(sentence.lower())))]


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
