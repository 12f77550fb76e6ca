"""The prompts and the reply's form of Yu and Ji's Appendix F and Table 2, which a reproduction must keep."""

import re

from ..core.reply import NO_RECITAL, Reply
from ..core.text import one_line

_RELATED = "The instruction is related to the following information:"
_LABELS = re.compile(r"^\W*(((Q|Question ?)?\d+[.):]|(Q|Question)\**:)\W*)*")
_RESPONSE = re.compile(r"\.? The response to .*? is:", re.S)


def for_questions(document: str) -> str:
    return (
        "Given the input below, generate at least 5 questions that are directly related to the content of "
        "the input. Ensure that each question you generate does not contain coreferential words or pronouns "
        "(e.g., he, she, it, this, they, etc.). The questions should be clear, concise, and pertain "
        f"specifically to details mentioned in the input. {document}"
    )


def questions_in(text: str) -> list[str]:
    lines = (_LABELS.sub("", one_line(line)) for line in text.splitlines())
    return list(dict.fromkeys(line[: line.index("?") + 1] for line in lines if "?" in line))


def for_answer(question: str, document: str) -> str:
    return (
        "Answer the question based on the facts from the input. If there is no relevant information in the "
        f"input, answer 'None'. Question: {question} {document}"
    )


def declines(answer: str) -> bool:
    return answer.strip(" \n.'\"’").lower() in ("", "none")


def associated(question: str, document: str | None, answer: str) -> str:
    recital = (document or NO_RECITAL).removesuffix(".")
    return f"{_RELATED} {recital}. The response to {question} is: {answer}"


def parse_associated(text: str) -> Reply:
    """A reply that never gets to its response has no answer."""
    text = text.strip()
    if not text.startswith(_RELATED):
        return Reply(None, "" if _RELATED.startswith(text) else text)
    recital, *answer = _RESPONSE.split(text.removeprefix(_RELATED), maxsplit=1)
    recital = recital.partition(". The response to")[0].strip()
    return Reply(None if recital in ("", NO_RECITAL) else recital, "".join(answer).strip())
