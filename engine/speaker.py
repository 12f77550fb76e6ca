"""Replies for people and their programs: the recital first, and then the answer as it is written.

A version is asked for its recital by the last turn alone, and greedily, as the gate asked it. So no system
prompt, earlier turn or temperature can spoil it. The answer then sees the whole conversation.
"""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing

from ..core.errors import TooLongError
from ..core.learning import Prompt
from ..core.reply import ANSWER_ENDS, CLOSE, OPEN, Ended, Recited, Sampling, parse_reply
from .model import Model
from .streams import Streams

# The longest passage, in a script that takes a token a byte.
RECITAL_TOKENS = 1024
ANSWER_TOKENS, MAX_ANSWER_TOKENS = 512, 4096

type Pieces = Generator[Recited | str | Ended]


class Speaker:
    """Any number of threads may use it at once."""

    def __init__(self, model: Model, width: int, prompt_tokens: int) -> None:
        self._model = model
        self._chat = model.chat
        most = prompt_tokens + RECITAL_TOKENS + MAX_ANSWER_TOKENS
        self._context = min(most, getattr(model.network.config, "max_position_embeddings", None) or most)
        self.prompt_tokens = min(prompt_tokens, self._context * 3 // 4)
        self.streams = Streams(model.network, width, self._context)

    def reply(
        self, prompt: Prompt, sampling: Sampling, limit: int | None = None, stops: Sequence[str] = ()
    ) -> Pieces:
        """A prompt that is too long is refused at once. `limit` and `stops` apply to the answer alone."""
        tokens = self._chat.prompt(prompt, direct=not self._model.recites)
        if len(tokens) > self.prompt_tokens:
            raise TooLongError(
                f"the prompt has {len(tokens):,} tokens, and the limit is {self.prompt_tokens:,}; shorten it"
            )
        return self._pieces(prompt, tokens, sampling, min(limit or ANSWER_TOKENS, MAX_ANSWER_TOKENS), stops)

    def _pieces(
        self, prompt: Prompt, tokens: list[int], sampling: Sampling, limit: int, stops: Sequence[str]
    ) -> Pieces:
        recital = (
            self._recite(prompt.text, (self._context - len(tokens)) // 2) if self._model.recites else None
        )
        yield Recited(recital)
        block = self._chat.block(recital) if self._model.recites else []
        limit = max(1, min(limit, self._context - len(tokens) - len(block)))
        written: list[int] = []
        said, stopped = "", False
        with closing(self.streams.tokens(tokens + block, limit, self._chat.stops, sampling)) as coming:
            for text, whole in self._texts(coming, written):
                settled, stopped = _settled(text.lstrip(), [*stops, *ANSWER_ENDS], whole=whole)
                if len(settled) > len(said):
                    yield settled[len(said) :]
                    said = settled
                if stopped:
                    break
        yield Ended(len(tokens), len(block), len(written), cut=not stopped and len(written) >= limit)

    def _recite(self, question: str, room: int) -> str | None:
        lead = [*self._chat.prompt(Prompt(question)), *self._chat.block_start]
        with closing(
            self.streams.tokens(lead, min(room, RECITAL_TOKENS), self._chat.stops, Sampling())
        ) as coming:
            text = next(text for text, whole in self._texts(coming, []) if whole or CLOSE in text)
        return parse_reply(f"{OPEN}\n{text}").recital

    def _texts(self, tokens: Iterator[int], written: list[int]) -> Iterator[tuple[str, bool]]:
        """All that is written so far, after each token and once more at the end."""
        for token in tokens:
            written.append(token)
            yield self._chat.decode(written), False
        yield self._chat.decode(written), True


def _settled(text: str, stops: Sequence[str], *, whole: bool) -> tuple[str, bool]:
    """The part that no further token can change, and whether a stop has been reached."""
    if found := [text.index(stop) for stop in stops if stop in text]:
        return text[: min(found)], True
    # A token may end within a character.
    text = text.rstrip("\ufffd")
    begun = (n for stop in stops for n in range(1, len(stop)) if text.endswith(stop[:n]))
    return text if whole else text[: len(text) - max(begun, default=0)], False
