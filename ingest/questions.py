"""Questions with their answers, as a user writes them: one JSON object a line."""

from collections.abc import Callable, Iterator
from pathlib import Path

from ..core.errors import SourceError
from ..core.learning import Question
from ..core.text import normalised, one_line
from .files import Fields, fields_of, read_records

MAX_QUESTION_CHARACTERS = 2000


def question_of(record: object) -> Question:
    if not isinstance(record, dict):
        raise SourceError('a question must be an object, such as {"question": "…", "answers": ["…"]}')
    fields = fields_of(record)
    text, given = fields.get("question"), fields.get("answers", fields.get("answer"))
    if not isinstance(text, str) or not one_line(text):
        raise SourceError('it has no "question", or that is empty or not a string')
    if len(text) > MAX_QUESTION_CHARACTERS:
        raise SourceError(f"its question is longer than {MAX_QUESTION_CHARACTERS:,} characters")
    listed = given if isinstance(given, list) else [given]
    if any(isinstance(answer, bool) or not isinstance(answer, str | int | float) for answer in listed):
        raise SourceError('"answers" must be a list of strings, or one string')
    answers = tuple(one_line(str(answer)) for answer in listed)
    if not any(answers):
        raise SourceError('its "answers" are empty')
    return Question(one_line(text), answers)


def all_records[T](file: Path, parse: Callable[[Fields], T]) -> Iterator[T]:
    """A line that cannot be read is an error: to leave it out would change what is measured."""
    for read in read_records(file, parse):
        if isinstance(read, SourceError):
            raise read
        yield read


def read_must_hold(file: Path, most: int) -> tuple[Question, ...]:
    questions: dict[str, Question] = {}
    for question in all_records(file, _answerable):
        known = questions.get(question.text, Question("", ())).answers
        questions[question.text] = Question(question.text, known + question.answers)
        if len(questions) > most:
            raise SourceError(f"{file} has more than {most:,} questions, and every stage asks them all")
    return tuple(questions.values())


def _answerable(fields: Fields) -> Question:
    if not any(map(normalised, (question := question_of(fields)).answers)):
        raise SourceError("its answers have no words but articles and punctuation, which are not compared")
    return question
