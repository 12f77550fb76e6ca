"""How texts are cleaned, compared and fingerprinted, the same way in every room."""

import hashlib
import re
import unicodedata

# Control characters, lone surrogates, invisible spaces and the marks that reorder a terminal's line.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x84\x86-\x9f\xad\u200b\u202a-\u202e\u2066-\u2069\ufeff\ud800-\udfff]"
)
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
# Chinese, Japanese and Thai put no spaces between words, so there a character counts as one.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\s{_UNSPACED}]+")

STOP_WORDS = frozenset(
    """a about after all also an and any are as at be been before being but by can could did do does during
    for from had has have he her him his how i if in into is it its many more most much no not of on one or
    our over said says she so some than that the their them there these they this those to under up was we
    were what when where which while who whom whose why will with would yes you your""".split()  # noqa: SIM905
)


def printable(text: str) -> str:
    """The text without anything that a terminal would act on."""
    return _UNPRINTABLE.sub("", _COLOUR_CODE.sub("", text))


def one_line(text: str) -> str:
    return " ".join(filter(None, map(printable, text.split())))


def clean(text: str) -> str:
    """Printable text in one Unicode form, with a paragraph on each line."""
    lines = (one_line(line) for line in unicodedata.normalize("NFC", text).splitlines())
    return "\n".join(line for line in lines if line)


def fingerprint(text: str) -> str:
    """64 bits that identify a text. White space is left out, since tokenizers do not all keep it."""
    squeezed = "".join(unicodedata.normalize("NFKC", printable(text)).split())
    return hashlib.sha256(squeezed.encode()).hexdigest()[:16]


def words(text: str) -> list[str]:
    """The words as written, punctuation attached."""
    return _WORD.findall(text)


def normalised(text: str) -> list[str]:
    """The words as SQuAD compares them: lower case, with no punctuation and no articles."""
    bare = "".join(c for c in text.lower() if unicodedata.category(c)[0] not in "PS")
    return [word for word in words(bare) if word not in ("a", "an", "the")]


def content_words(text: str) -> set[str]:
    return set(normalised(re.sub(r"['’]s\b", "", text))) - STOP_WORDS


def share_in(text: str, source: str) -> float:
    """The share of a text's content words that the source has too; 0 if it has none."""
    own = content_words(text)
    return len(own & content_words(source)) / len(own) if own else 0.0


def in_bytes(count: float) -> str:
    return (
        f"{count / 1e9:,.1f} GB"
        if count >= 1e9
        else f"{count / 1e6:.0f} MB"
        if count >= 1e6
        else "under 1 MB"
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
