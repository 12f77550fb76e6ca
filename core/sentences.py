"""Sentence ends."""

import re

import pysbd

# The splitter's time grows faster than its input, so a long paragraph is read through a window.
WINDOW = 2000
# On a long list of citations it is exponential, so it is shown letters instead.
_CITATIONS = re.compile(r"(?<=\[)[\d,\s-]{10,}")


def sentences(paragraph: str) -> list[str]:
    """A line of text as sentences, which hold all of it but the spaces between them."""
    splitter = pysbd.Segmenter(char_span=True)
    found, start = [], 0
    while start < len(paragraph):
        window = paragraph[start : start + WINDOW]
        # Only its offsets are used: the splitter drops or rewrites some characters.
        spans = splitter.segment(_CITATIONS.sub(lambda found: "x" * len(found[0]), window))
        cuts = sorted({span.start for span in spans if _is_break(window, span.start)})
        if start + WINDOW >= len(paragraph):
            cuts.append(len(window))
        cuts = cuts or [window.rfind(" ") + 1 or len(window)]
        found += [window[begin:end].strip() for begin, end in zip([0, *cuts], cuts, strict=False)]
        start += cuts[-1]
    return [sentence for sentence in found if sentence]


def _is_break(text: str, at: int) -> bool:
    return at > 0 and (text[at - 1].isspace() or text[at - 1] in "。！？")
