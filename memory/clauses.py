"""What a turn asserts, in pieces that each say one thing. The rules are for English."""

import re

_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\bSt\.)(?<!\b[DM]r\.)(?<!\bMrs\.)\s+|\n+")
_SUBJECT = r"(?:i|we|my|our|you|your|he|she|they|it|that)\b"
_ASKING = r"(?:do|does|did|are|is|have|can|could|would|will|what|where|when|who|why|how|which|any)\b"
_VERB = r"(?:am|work|live|have|own|keep|teach|study|love|like|enjoy|hate|play|drive|moved|got|started)\b"
_JOINT = (
    r"(?:[,;:]|\s[-–]|\s?—)\s*(?:(?:and|but|so|though|where)\s+)?|\s(?:and|but|so|though|where|because)\s+"
)
_BREAK = re.compile(rf"(?i)(?:{_JOINT})(?=(?:now |also |then )?(?:{_SUBJECT}|{_VERB}|{_ASKING}))")
_OWN = re.compile(r"(?i)\b(?:i|we|my|our)\b")
_UNREAL = re.compile(
    r"(?i)\b(?:if|unless|wish|imagine|pretend|suppose|whether|translate|says?|said|thinks|asked|claims?)\b|^write\b"
)
_HANDING_OVER = re.compile(r"(?i)(?<=\w)[ ,]+(?:(?:and |so )?(?:how|what) about|and) (?:you|u|yourself)\?+$")
_FILLER = (
    "hi|hello|hey|there|oh|well|so|and|but|yes|yeah|no|ok|okay|also|"
    "actually|anyway|btw|by the way|fyi|now|sadly|"
    "recently|currently|today|yesterday|(?:last|this) \\w+|(?:please "
    ")?(?:remember|note|know)(?: that)?|just so you know|"
    "you should know(?: that)?"
)
_LEAD = re.compile(rf"(?i)^(?:(?:{_FILLER})\W+)+(?=(?:i|we|my|our)\b)")
_PLACE = r"[A-ZÀ-Þ][\w'-]*(?:,? [A-ZÀ-Þ][\w'-]+)*"
_MOVED = re.compile(
    r"(?i)(?:\b(?:i|we)(?:'ve| have)?(?: just| recently| finally| now| actually)* |^(?:just|recently) )"
    r"(?:(?:moved|relocated)\b(?! on\b)|left (?=\S+ (?:\S+ )?(?:for|and moved)\b))"
)
_BOUND_FOR = re.compile(
    rf"\b(?:to|into|for) (?:(?:an?|the|our|my) (?:[\w-]+ ){{1,3}}(?:in|near) )?((?:the )?{_PLACE})"
)
# A move outdates the place, and must take nothing else with it.
_APART = [
    (r"(?i)^(.*\b(?:mov|relocat)(?:ed|ing)) (?:away |out )?(?:from|of) .+? (to .+)", r"\1 \2"),
    (r"(?i)^(.*\b(?:mov|relocat)(?:ed|ing) to .+?) from .+", r"\1"),
    (r"(?i)^((I|we)\b.*\b(?:live|living) in .+?),? (with (?:my|our|a|two|three) .+)", r"\1\n\2 live \3"),
    (r"(?i)^((I|we)\b.*\b(?:live|living) in .+?),? (?:working )?(as an? .+)", r"\1\n\2 work \3"),
    (rf"^({_PLACE}) is my home ?town$", r"My home town is \1"),
    (r"^([Ii](?:'m| am)) ([A-Z]\w+), (an? .+)", r"My name is \2\n\1 \3"),
    (
        rf"^([Ii](?:'m| am| work as) .+?),? (?:who lives|living|based) in ({_PLACE})(.*)",
        r"\1\3\nI live in \2",
    ),
    (rf"^([Ii](?:'m| am) (?:an? .+?|[A-Z]\w+)),? from ({_PLACE})$", r"\1\nI am from \2"),
    (rf"^([Ii](?:(?:'m| am) an?| work (?:as|at|for)) .+?) (?:here )?in ({_PLACE})$", r"\1\nI work in \2"),
]


def plain(text: str) -> str:
    return re.sub(r"\?[?!.]+", "?", re.sub(r"\b[Ii] ?m\b", "I'm", text.replace("’", "'")))


def sentences_of(turn: str) -> list[str]:
    return [sentence for sentence in map(str.strip, _SENTENCE_END.split(plain(turn))) if sentence]


def speaks_of_self(text: str) -> bool:
    return bool(_OWN.search(text) or _MOVED.search(text) or re.search(r"(?i)\b(?:me|mine|myself)\b", text))


def _without_tag(sentence: str) -> str:
    """An ending such as "what about you?" does not make a question of what is before it."""
    return sentence if re.match(f"(?i){_ASKING}", sentence) else _HANDING_OVER.sub(".", sentence)


def statements(turn: str) -> list[str]:
    """Its sentences; but of one that asks, supposes or quotes, only the clauses that assert."""
    return [
        statement
        for own in map(_without_tag, sentences_of(turn))
        for statement in (
            [f"{clause}." for clause in clauses(own)] if own.endswith("?") or _UNREAL.search(own) else [own]
        )
    ]


def clauses(turn: str) -> list[str]:
    """Questions, conditions and what others say are left out."""
    found = []
    for sentence in map(_without_tag, sentences_of(turn)):
        parts, subject = _BREAK.split(sentence), ""
        for place, part in enumerate(parts, 1):
            part = part.strip(" .!?,")
            own = _OWN.search(part)
            if _UNREAL.search(part[: own.end() + 6] if own else part):
                break
            if sentence.endswith("?") and (place == len(parts) or re.match(f"(?i){_ASKING}", part)):
                continue
            if subject and re.match(f"(?i)(?:now |also |then )?{_VERB}", part):
                part = f"{subject} {part}"
            subject = (re.findall(r"(?i)\b(?:i|we)\b", part) or [""])[0]
            found += apart(part)
    return [clause for clause in found if clause]


def apart(clause: str) -> list[str]:
    own = _LEAD.sub("", clause)
    if (moved := _MOVED.search(own)) and (place := _BOUND_FOR.search(own, moved.end())):
        beside = re.findall(r"\b(?:with (?:my|our) \w+(?: (?!to\b|from\b)\w+){0,3}|(?<=work )as an? .+)", own)
        return [f"I moved to {place[1]}", *(f"I {'work' if b[0] == 'a' else 'live'} {b}" for b in beside)]
    for pattern, parts in _APART:
        if re.match(pattern, own):
            return [
                piece for part in re.sub(pattern, parts, own, count=1).split("\n") for piece in apart(part)
            ]
    return [clause]


def as_fact(clause: str) -> str:
    text = re.sub(r"\bi\b", "I", _LEAD.sub("", clause)).strip(" .!,")
    return text[:1].upper() + text[1:] + "." * (not text.endswith(('."', ".”")))
