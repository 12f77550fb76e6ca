"""The reply's format: a recital in a reasoning block, then the answer."""

from dataclasses import dataclass

OPEN = "<think>"
CLOSE = "</think>"
NO_RECITAL = "None"
# A small model sometimes begins another block in its answer, or ends one that it never began.
ANSWER_ENDS = (OPEN, CLOSE)


@dataclass(frozen=True)
class Reply:
    recital: str | None
    answer: str

    def ended(self) -> "Reply":
        end = min((self.answer.index(mark) for mark in ANSWER_ENDS if mark in self.answer), default=None)
        return Reply(self.recital, self.answer[:end].rstrip())

    def cut_to(self, words: int) -> "Reply":
        rest = self.answer.split(maxsplit=words)[words:]
        return Reply(self.recital, self.answer.removesuffix("".join(rest)).rstrip())


@dataclass(frozen=True)
class Sampling:
    temperature: float = 0.0
    top_p: float = 1.0
    seed: int | None = None


@dataclass(frozen=True)
class Recited:
    """The first piece of a reply that comes as it is written. The answer's text follows, and then `Ended`."""

    recital: str | None


@dataclass(frozen=True)
class Ended:
    prompt_tokens: int
    recital_tokens: int
    answer_tokens: int
    cut: bool
    """The answer reached its limit."""


def recital_block(recital: str | None) -> str:
    return f"{OPEN}\n{NO_RECITAL if recital is None else recital}\n{CLOSE}\n"


def parse_reply(text: str) -> Reply:
    """Split a model's output. A base model writes no block; a block that never ends has no answer."""
    text = text.strip()
    if not text.startswith(OPEN):
        return Reply(None, "" if OPEN.startswith(text) else text)
    recital, _, answer = text.removeprefix(OPEN).partition(CLOSE)
    recital = recital.strip()
    return Reply(None if recital in ("", NO_RECITAL) else recital, answer.strip())
