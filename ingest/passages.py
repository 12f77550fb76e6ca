"""Cutting an article at sentence ends into passages that stand alone.

Short passages come back exactly with less training; long ones keep a fact with what it refers to.
"""

import textwrap
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from ..core.articles import Cut, Document
from ..core.sentences import sentences
from ..core.text import content_words, share_in

# Sizes are in UTF-8 bytes, which follow the number of tokens in any script better than characters do.
PASSAGE_BYTES = 400
SENTENCE_BYTES = 700
"""Only a sentence longer than this is cut within."""
SHORT_BYTES = 80
SUBJECT_BYTES = 100
MAX_ARTICLE_CHARACTERS = 500_000

_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905


def prepare(document: Document, today: datetime) -> tuple[Document, list[Cut]]:
    """The document with its passages, or with the reason why it has none."""
    if len(document.text) > MAX_ARTICLE_CHARACTERS:
        return replace(
            document, skip=f"it is longer than {MAX_ARTICLE_CHARACTERS:,} characters; split it"
        ), []
    if not content_words(document.text):
        return replace(document, skip=document.skip or "it has no text"), []
    bodies = list(_grouped(document.text))
    when = _day(document.published) if document.published else f"read {_day(today)}"
    subjects = (_subject(document.title or "", bodies[0], body) for body in bodies)
    return document, [
        Cut(body, f"{subject}, {when}" if subject else when)
        for body, subject in zip(bodies, subjects, strict=True)
    ]


def _size(text: str) -> int:
    return len(text.encode())


def _day(moment: datetime) -> str:
    return f"{moment.day} {_MONTHS[moment.month - 1]} {moment.year}"


def _pieces(text: str, most: int) -> list[str]:
    """Cut at spaces, where there are any."""
    if _size(text) <= most:
        return [text]
    return textwrap.wrap(text, most * len(text) // _size(text), break_on_hyphens=False)


def _grouped(text: str) -> Iterator[str]:
    body = ""
    units = [
        piece
        for paragraph in text.splitlines()
        for sentence in sentences(paragraph)
        for piece in ([sentence] if _size(sentence) <= SENTENCE_BYTES else _pieces(sentence, PASSAGE_BYTES))
    ]
    for number, unit in enumerate(units, 1):
        # A scrap, such as a heading or a last short sentence, cannot stand alone.
        scrap = _size(body) < SHORT_BYTES or (number == len(units) and _size(unit) < SHORT_BYTES)
        if _size(body) + _size(unit) >= PASSAGE_BYTES and not scrap:
            yield body
            body = ""
        body = f"{body} {unit}".lstrip()
    yield body


def _subject(title: str, lead: str, body: str) -> str:
    """The title, unless the passage says as much; where the title says little, the article's first words."""
    if len(content_words(title)) < 2 and body is not lead:
        title = f"{title}: {lead}" if title else lead
    if not title or share_in(title, body) == 1:
        return ""
    first, *rest = _pieces(title[: 2 * SUBJECT_BYTES], SUBJECT_BYTES)
    return first.replace("[", "(").replace("]", ")") + ("…" if rest else "")
