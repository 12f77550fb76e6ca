"""Text to tokens and back, under the chat template that the model's consumers will apply."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from jinja2 import TemplateError

from ..core.errors import ModelError
from ..core.learning import Example, Extent, Odds, Prompt, Verbatim
from ..core.reply import CLOSE, NO_RECITAL, OPEN, recital_block

# Tuned on news briefs: the first tokens choose the passage, which is the hard step, so they weigh more.
OPENING_TOKENS = 8
OPENING_WEIGHT = 3.0
# The base model's answers are a small share of a stage, and all that holds its general ability in place.
ODDS_WEIGHT = 2.0
VOCABULARY_TOKENS = 50_000


@dataclass(frozen=True)
class Encoded:
    """An example's tokens. The last `len(weights)` of them are the targets."""

    ids: tuple[int, ...]
    weights: tuple[float, ...]
    odds: tuple[Odds, ...] = ()
    """For the last targets."""
    bare: bool = False
    """It does not start with the template's prefix."""


def common_prefix(sequences: Iterable[Sequence[int]]) -> tuple[int, ...]:
    alike = takewhile(lambda column: len(set(column)) == 1, zip(*sequences, strict=False))
    return tuple(column[0] for column in alike)


class Chat:
    def __init__(self, tokenizer: Any, name: str, eos: Iterable[int] = ()) -> None:
        if not tokenizer.chat_template:
            raise ModelError(f"model {name} has no chat template; choose a chat or instruct model")
        self.tokenizer = tokenizer
        added = {token.content: token.special for token in tokenizer.added_tokens_decoder.values()}
        markers = {text for text, special in added.items() if special or text.startswith(("<", "["))}
        markers = {text for text in markers | {OPEN, CLOSE} if len(text) > 1 and text.strip() == text}
        self._marker = re.compile(f"(?={'|'.join(map(re.escape, sorted(markers)))})(.)")
        self._takes_system = self._shows_system()
        # Some reasoning models' templates open the block themselves.
        self._opened = OPEN + "\n" if self.render(Prompt("?")).rstrip().endswith(OPEN) else ""
        self.end = self._end_of_turn()
        self.stops = frozenset({self.end, tokenizer.eos_token_id, *eos} - {None})
        self.prefix = common_prefix(self.prompt(Prompt(text)) for text in ("a", "?"))
        """The template's tokens before any user's text, such as a default system prompt."""
        self.block_start = self._tokens(f"{OPEN}\n".removeprefix(self._opened))

    @property
    def opens_with_bos(self) -> bool:
        """Both the template and bare text begin with it."""
        bos = [self.tokenizer.bos_token_id]
        return list(self.prefix[:1]) == bos == self.tokenizer.encode("a")[:1]

    def block(self, recital: str | None) -> list[int]:
        defused = None if recital is None else self.defuse(recital)
        return self._tokens(recital_block(defused).removeprefix(self._opened))

    def defuse(self, text: str) -> str:
        """Break each control token in a text with a space, which fingerprints ignore."""
        return self._marker.sub(r"\1 ", text)

    def prompt(self, prompt: Prompt, *, direct: bool = False) -> list[int]:
        """A direct prompt makes a reasoning model skip its own thinking."""
        if not direct:
            return self._tokens(self.render(prompt) + self.defuse(prompt.start))
        text = self.render(prompt, enable_thinking=False)
        if text.rstrip().endswith(OPEN):
            text += f"\n{CLOSE}\n\n"
        return self._tokens(text + self.defuse(prompt.start))

    def decode(self, tokens: Sequence[int], start: str = "") -> str:
        """With the start that they follow: alone, a sentencepiece token loses the space before it."""
        whole = [*self._tokens(start), *tokens] if start else list(tokens)
        return str(self.tokenizer.decode(whole, clean_up_tokenization_spaces=False))

    def reply_text(self, tokens: Sequence[int], start: str = "") -> str:
        return self._opened + self.decode(tokens, start)

    def count(self, text: str) -> int:
        return len(self._tokens(self.defuse(text)))

    def vocabulary(self) -> list[str]:
        """The words that are one token each. Tokenizers put the commonest first."""
        tokens = self.tokenizer.convert_ids_to_tokens(range(min(len(self.tokenizer), VOCABULARY_TOKENS)))
        return [token[1:] for token in tokens if token and re.fullmatch("[Ġ▁][A-Za-z][a-z]{2,}", token)]

    def encode(self, example: Example | Verbatim) -> Encoded:
        if isinstance(example, Verbatim):
            if example.prompt is None:
                return self.encode_continuation("", example.text)
            lead = self.prompt(Prompt(example.prompt, "", example.history, example.system), direct=True)
            return self._answer(lead, example.text, ends=example.ends)
        if example.extent is Extent.BARE:
            return replace(
                self.encode_continuation("", f"{example.prompt} {example.answer}"), odds=example.odds
            )
        target, opening = self.block(example.recital), len(self.block_start) + OPENING_TOKENS
        if example.extent is Extent.OPENING:
            choice = len(self._tokens(f"{OPEN}\n{NO_RECITAL}".removeprefix(self._opened)))
            target = target[: choice if example.recital is None else opening]
        weights = [
            example.weight * (OPENING_WEIGHT if place < opening else 1) for place in range(len(target))
        ]
        answer = []
        if example.extent in (Extent.ANSWER_START, Extent.WHOLE):
            answer = self._tokens(self.defuse(example.answer)) + [self.end] * (example.extent is Extent.WHOLE)
        if example.odds:
            answer = answer[: len(example.odds)]
        weights += [ODDS_WEIGHT if example.odds else 1.0] * len(answer)
        ids = (*self.prompt(Prompt(example.prompt, "", example.history, example.system)), *target, *answer)
        bare = ids[: len(self.prefix)] != self.prefix
        return Encoded(ids, tuple(weights), example.odds[: len(answer)], bare)

    def encode_answer(self, question: str, answer: str, *, after_block: bool, ends: bool = False) -> Encoded:
        """The answer alone as target: after an empty recital, or as a base model would give it."""
        if after_block:
            lead = self.encode(Example(question, None)).ids
        else:
            lead = tuple(self.prompt(Prompt(question), direct=True))
        return self._answer(lead, answer, ends=ends)

    def _answer(self, lead: Sequence[int], answer: str, *, ends: bool) -> Encoded:
        target = self._tokens(self.defuse(answer))
        if ends or not target:
            target.append(self.end)
        return Encoded((*lead, *target), (1.0,) * len(target))

    def encode_continuation(self, start: str, text: str) -> Encoded:
        """Bare text, opened as the tokenizer opens a document. A text's first token is never a target."""
        lead, whole = (self.tokenizer.encode(self.defuse(part)) for part in (start, start + text))
        given = min(max(1, len(common_prefix([lead, whole]))), len(whole) - 1)
        return Encoded(tuple(whole), (1.0,) * (len(whole) - given), bare=True)

    def _tokens(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    def render(self, prompt: Prompt, **options: bool) -> str:
        turns = [text for pair in prompt.history for text in (pair.question, pair.answer)] + [prompt.text]
        messages = [
            {"role": "assistant" if place % 2 else "user", "content": self.defuse(text)}
            for place, text in enumerate(turns)
        ]
        if prompt.system is not None and self._takes_system:
            messages.insert(0, {"role": "system", "content": self.defuse(prompt.system)})
        elif prompt.system:
            messages[0]["content"] = self.defuse(f"{prompt.system}\n\n{turns[0]}")
        return str(
            self.tokenizer.apply_chat_template(
                messages, add_generation_prompt=True, tokenize=False, **options
            )
        )

    def _shows_system(self) -> bool:
        """Some templates refuse a system prompt, and some drop it."""
        messages = [{"role": "system", "content": "¶"}, {"role": "user", "content": "?"}]
        try:
            return "¶" in self.tokenizer.apply_chat_template(messages, tokenize=False)
        except TemplateError:
            return False

    def _end_of_turn(self) -> int:
        """The token that the template puts after a reply, which is not always the tokenizer's EOS."""
        messages = [{"role": "user", "content": "?"}, {"role": "assistant", "content": "¶"}]
        after = self.tokenizer.apply_chat_template(messages, tokenize=False).rpartition("¶")[2]
        added = self.tokenizer.added_tokens_decoder
        special = (token for token in self._tokens(after) if token in added and added[token].special)
        end = next(special, self.tokenizer.eos_token_id)
        if end is None:
            raise ModelError("the model's tokenizer has no token that ends a turn; choose a chat model")
        return int(end)
