"""What a text says, less its advertisements, timestamps and counters. The words that show them are English.

To take an advertisement for news costs some training, and to miss a correction keeps a falsehood. So where in
doubt, a sentence stays.
"""

import re
from collections.abc import Iterator

from .text import content_words

# A sentence beside an advertisement's label is the story's if it has so many of its words from the rest.
ON_TOPIC = 0.3
# The most words of a sentence after such a label, and of one that only stands beside a sentence that sells.
AFTER_LABEL, BESIDE_SELLING = 20, 8
LINES_AFTER_LABEL = 2

_TOKEN = re.compile(r"(?<!\w)[-−]?\d+(?:[.,:]\d+)*|\w+|[%$€£¥©]")
_BREAK = re.compile(r"(?<=[.!?。]) |(?<=[.!?][\"”’')]) | [|·•–—-] |(?<= )(?=[(\[])")
_LABEL = r"(?:ads?|advert(?:isement)?s?|sponsor(?:ed)?(?: (?:content|post|message|link))?|promo(?:ted|tion)?)"
_LABELLED = re.compile(
    rf"(?i)\W?{_LABEL}(?:\W?$|[:\])])|sponsored by |[^.:]{{0,24}}\bsponsor:|brought to you by "
)
_CUES = [
    re.compile(pattern, re.I)
    for pattern in (
        r"^(?:buy|shop|save|try|get|order|book|subscribe|sign up|download|"
        r"follow|visit|join|click|donate|discover)[ !]",
        r"!$",
        r"\b(?:you|your|us|our)\b",
        r"\b(?:now|today|here|free)\b",
        r"\d ?% off\b|\bsave \$?\d|\b(?:use|promo|discount) code\b|\b(?:trial|shipping|newsletter)\b",
        r"\bwww\.|https?:|\w\.com\b",
    )
]
_STAMPS = frozenset(
    """updated update published posted modified edited generated retrieved fetched date ago read
    comment comments view views point points share shares like likes replies""".split()  # noqa: SIM905
)
_TIMES = _STAMPS | frozenset(
    """this page story article was last first as of in at on a an am pm p m z t h d k st nd rd th
    just now today yesterday second seconds minute minutes min mins hour hours hr hrs day days week
    weeks utc gmt bst cet cest et est edt ct cst cdt pt pst pdt mon tue wed thu fri sat sun monday
    tuesday wednesday thursday friday saturday sunday jan feb mar apr may jun jul aug sep sept oct
    nov dec january february march april june july august september october november december""".split()  # noqa: SIM905
)
_BYLINE = re.compile(r"\b[Bb]y(?: [A-Z][\w'.-]{0,30}){1,3}")
_CLOCK = re.compile(r"\d:\d\d|\d{4}-\d\d-\d\d")


def substance(text: str) -> list[str]:
    """Its sentences in lower case, with no punctuation but that of figures."""
    found = list(_sentences(text))
    story = {word for sentence, doubtful in found if not doubtful for word in content_words(sentence)}
    return [
        own
        for sentence, doubtful in found
        if not (doubtful and story and _off_topic(sentence, story))
        if (own := " ".join(_TOKEN.findall(sentence.lower())))
    ]


def _off_topic(sentence: str, story: set[str]) -> bool:
    own = content_words(sentence)
    return len(own & story) < ON_TOPIC * len(own)


def _sentences(text: str) -> Iterator[tuple[str, bool]]:
    """Those that are not plainly noise, with whether each may be part of an advertisement."""
    labelled_lines = 0
    for line in text.splitlines():
        parts = [part for part in _BREAK.split(" ".join(line.split())) if part]
        selling = [sum(bool(cue.search(part)) for cue in _CUES) >= 2 for part in parts]
        beside = BESIDE_SELLING * any(selling)
        labelled, labelled_lines = labelled_lines > 0, max(0, labelled_lines - 1)
        for part, sells in zip(parts, selling, strict=True):
            if _LABELLED.match(part):
                labelled = True
                labelled_lines = LINES_AFTER_LABEL * (len(line.split()) <= 2 and ": " not in line)
            elif not _is_stamp(part, alone=len(parts) == 1):
                most = AFTER_LABEL if labelled else beside
                yield part, sells or len(part.split()) <= most


def _is_stamp(part: str, *, alone: bool) -> bool:
    if part.lower().startswith(("©", "copyright ")):
        return True
    own = re.findall(r"[^\W\d]+", _BYLINE.sub("", part).lower())
    return _TIMES.issuperset(own) and (not _STAMPS.isdisjoint(own) or (alone and bool(_CLOCK.search(part))))
