"""The documents to learn with their questions, and the questions on general ability."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice, pairwise
from pathlib import Path
from random import Random

from ..core.articles import Document
from ..core.errors import SourceError, UsageError
from ..core.learning import Question
from ..core.paths import exists
from ..core.text import counted, one_line
from ..ingest.files import Fields, document_of
from ..ingest.questions import all_records, question_of

MAX_UNREAD = 100


@dataclass(frozen=True)
class Item:
    document: Document
    questions: tuple[Question, ...]


@dataclass(frozen=True)
class Corpus:
    sets: tuple[tuple[Item, ...], ...]
    """Learned one after another."""
    unread: tuple[Question, ...]
    """On documents that are left out."""


@dataclass(frozen=True)
class Choice:
    question: str
    choices: tuple[str, ...]
    gold: int


@dataclass(frozen=True)
class GeneralData:
    arc_easy: tuple[Choice, ...] = ()
    nq_open: tuple[Question, ...] = ()
    instructions: tuple[Question, ...] = ()
    """Each with the reply that a person wrote."""


def read_corpus(files: Sequence[Path], documents: int | None, sets: int, since: datetime | None) -> Corpus:
    """Each file's first documents, in so many sets. With no count, all but the last tenth."""
    groups: list[tuple[Item, ...]] = []
    left_out: list[Item] = []
    for file in files:
        found = (item for item in all_records(file, _item) if _recent(item.document, since))
        items = list(islice(found, documents and documents + MAX_UNREAD))
        count = documents or len(items) - min(MAX_UNREAD, len(items) // 10)
        if not sets <= count <= len(items):
            some = counted(len(items), "document") + (f" since {since.date()}" if since else "")
            raise UsageError(f"{file} has {some}, too few for {max(count, sets):,} in {counted(sets, 'set')}")
        if not any(item.questions for item in items[:count]):
            raise SourceError(
                f"{file} has no questions to measure with; give some of its first {count:,} documents "
                '"questions": [{"question": "…", "answers": ["…"]}]'
            )
        ends = [count * number // sets for number in range(sets + 1)]
        groups += [tuple(items[start:end]) for start, end in pairwise(ends)]
        left_out += items[count:]
    read = {item.document.text for group in groups for item in group}
    unread = [item.questions[0] for item in left_out if item.questions and item.document.text not in read]
    return Corpus(tuple(groups), tuple(unread))


def _item(fields: Fields) -> Item:
    listed = fields.get("questions") or []
    if not isinstance(listed, list):
        raise SourceError('"questions" must be a list')
    return Item(document_of(fields), tuple(map(question_of, listed)))


def _recent(document: Document, since: datetime | None) -> bool:
    return since is None or document.published is None or document.published >= since


def read_general(directory: Path, size: int) -> GeneralData:
    """The same sample of each file at every run. A file that is absent leaves its measure out."""
    files = [directory / f"{name}.jsonl" for name in ("arc_easy", "nq_open", "dolly")]
    if not any(exists(file) for file in files):
        raise SourceError(f"{directory} holds none of {', '.join(file.name for file in files)}")

    def sample[T](file: Path, records: Iterator[T | None]) -> tuple[T, ...]:
        found = [record for record in records if record] if exists(file) else []
        return tuple(Random(0).sample(found, len(found))[:size])

    arc, nq, dolly = files
    return GeneralData(
        sample(arc, all_records(arc, _choice)),
        sample(nq, all_records(nq, question_of)),
        sample(dolly, all_records(dolly, _instruction)),
    )


def _choice(fields: Fields) -> Choice:
    question, choices, gold = (fields.get(name) for name in ("question", "choices", "gold"))
    if not (isinstance(question, str) and isinstance(choices, list) and gold in range(len(choices))):
        raise SourceError('it needs a "question", a list of "choices", and "gold", the right one\'s index')
    return Choice(one_line(question), tuple(one_line(str(choice)) for choice in choices), int(fields["gold"]))


def _instruction(fields: Fields) -> Question | None:
    """Only those that stand without an input."""
    if fields.get("input"):
        return None
    instruction, output = fields.get("instruction"), fields.get("output")
    if not (isinstance(instruction, str) and isinstance(output, str)):
        raise SourceError('it needs an "instruction" and an "output"')
    return Question(one_line(instruction), (one_line(output),))
