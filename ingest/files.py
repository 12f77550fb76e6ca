"""The user's own files as documents. They are only ever read."""

import json
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt

from ..core.articles import Document
from ..core.errors import SourceError, brief
from ..core.paths import is_dir, is_file
from ..core.text import clean, fingerprint, one_line
from .addresses import redacted_link
from .dates import parse_date
from .markup import fragment_text, page_document
from .passages import SUBJECT_BYTES

type Fields = dict[str, Any]

SUFFIXES = (".txt", ".md", ".markdown", ".html", ".htm", ".jsonl")
MAX_CHARACTERS = 20 << 20
"""Of a file, or of one line of a .jsonl file."""

_WRAP = re.compile(r"(?<=\S)[ \t]*\n[ \t]*(?![-*•] |\d{1,2}[.)] )(?=\S)")
_FRONT_MATTER = re.compile(r"\A---\n(?=\w+:)(.*?)\n---\n", re.S)


def read_path(path: Path) -> Iterator[Document | SourceError]:
    """Errors are yielded, not raised, so that the rest is still read."""
    if not is_dir(path):
        yield from _read_file(path)
        return
    errors: list[OSError] = []
    found = False
    for directory, subdirectories, names in os.walk(path, onerror=errors.append):
        subdirectories[:] = sorted(name for name in subdirectories if not name.startswith("."))
        for name in sorted(names):
            if name.lower().endswith(SUFFIXES) and not name.startswith("."):
                found = True
                yield from _read_file(Path(directory, name))
    yield from (SourceError(f"{error.filename} cannot be read: {brief(error)}") for error in errors)
    if not found:
        yield SourceError(f"{path} holds no .txt, .md, .html or .jsonl file")


def _read_file(file: Path) -> Iterator[Document | SourceError]:
    try:
        size, suffix = file.stat().st_size, file.suffix.lower()
        if suffix not in SUFFIXES or not is_file(file):
            raise SourceError("it is not a .txt, .md, .html or .jsonl file")
        if suffix == ".jsonl":
            yield from _read_lines(file, document_of)
        elif size > MAX_CHARACTERS:
            raise SourceError(f"it is larger than {MAX_CHARACTERS >> 20} MB; split it")
        else:
            yield _whole(file, suffix)
    except Exception as error:
        # Whatever a parser makes of one file, the others are still read.
        yield _unreadable(file, error)


def read_records[T](file: Path, parse: Callable[[Fields], T]) -> Iterator[T | SourceError]:
    """A JSON object on each line, whatever the file's name."""
    try:
        yield from _read_lines(file, parse)
    except (OSError, UnicodeError, SourceError) as error:
        yield _unreadable(file, error)


def _unreadable(file: Path, error: Exception) -> SourceError:
    if isinstance(error, UnicodeError):
        return SourceError(f"{file} is not UTF-8 text; save it as UTF-8")
    return SourceError(f"{file} cannot be read: {brief(error)}")


def _whole(file: Path, suffix: str) -> Document:
    if suffix in (".html", ".htm"):
        document = page_document(file.read_bytes()) or Document("")
    else:
        text = file.read_text("utf-8-sig")
        if "\0" in text:
            raise UnicodeError
        document = _plain(text) if suffix == ".txt" else _markdown(text)
    if not document.text:
        raise SourceError("it has no text")
    title, item = document.title or one_line(file.stem), fingerprint(f"file|{file.resolve()}")
    return Document(document.text, title, published=document.published, item=item)


def _unwrapped(text: str) -> str:
    return clean(_WRAP.sub(" ", text.replace("\r\n", "\n")))


def _plain(text: str) -> Document:
    """A short first paragraph that does not end as a sentence is the title."""
    first, _, rest = (whole := _unwrapped(text)).partition("\n")
    titled = rest and len(first.encode()) <= SUBJECT_BYTES and first.rstrip("\"”’')")[-1:] not in ".:;,!?。"
    return Document(rest, first) if titled else Document(whole)


def _markdown(text: str) -> Document:
    front = _FRONT_MATTER.match(text)
    fields = dict(re.findall(r"(?m)^(title|date): *[\"']?(.+?)[\"']? *$", front[1])) if front else {}
    html = MarkdownIt().enable("table").render(text[front.end() :] if front else text)
    title, body = fields.get("title"), fragment_text(html)
    if not title and html.startswith("<h") and "\n" in body:
        title, _, body = body.partition("\n")
    return Document(
        body, title and one_line(title), published=parse_date(fields["date"]) if "date" in fields else None
    )


def _read_lines[T](file: Path, parse: Callable[[Fields], T]) -> Iterator[T | SourceError]:
    # Bytes that are not UTF-8 are let through here, so that they cost their line alone.
    with file.open(encoding="utf-8-sig", errors="surrogateescape") as stream:
        for number, line in enumerate(iter(lambda: stream.readline(MAX_CHARACTERS + 1), ""), 1):
            if len(line) > MAX_CHARACTERS:
                raise SourceError(f"line {number} is longer than {MAX_CHARACTERS >> 20} MB")
            if number == 1 and "\0" in line:
                raise UnicodeError
            if number == 1 and line.strip() == "[":
                raise SourceError("it is one JSON array; write an object on each line instead")
            try:
                if line := line.strip().lstrip("\ufeff"):
                    yield parse(fields_of(json.loads(line.encode())))
            except UnicodeError:
                yield SourceError(f"{file} line {number} is not UTF-8 text; save the file as UTF-8")
            except json.JSONDecodeError as error:
                yield SourceError(f"{file} line {number} is not JSON: {error.msg} (column {error.colno})")
            except RecursionError:
                yield SourceError(f"{file} line {number} is nested too deeply")
            except (SourceError, ValueError) as error:
                yield SourceError(f"{file} line {number}: {brief(error)}")


def fields_of(record: object) -> Fields:
    if not isinstance(record, dict):
        raise SourceError("each line must be one JSON object, in braces")
    return {name.strip().lower(): value for name, value in record.items()}


def document_of(fields: Fields) -> Document:
    if not isinstance(fields.get("text"), str) or not (text := _unwrapped(fields["text"])):
        raise SourceError('it has no "text", or that is empty or not a string')

    def optional(name: str) -> str | None:
        value = fields.get(name)
        if isinstance(value, dict | list | bool):
            raise SourceError(f'"{name}" must be a string')
        return None if value is None else one_line(str(value)) or None

    url, published = optional("url"), optional("published")
    when = parse_date(published) if published else None
    name = optional("id")
    item = fingerprint(f"id|{name}" if name else f"url|{url}") if name or url else None
    return Document(text, optional("title"), url and redacted_link(url), when, name, item=item)
