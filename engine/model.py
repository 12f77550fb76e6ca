"""A model that is asked things: what the other rooms see of the engine, beside the trainer."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from ..core.errors import ModelError
from ..core.learning import Example, Extent, Pair, Prompt, Score, Source, Verbatim
from ..core.progress import Tick, unheard
from ..core.reply import Reply, parse_reply
from . import checkpoints
from .chat import Chat, Encoded, common_prefix
from .devices import Device
from .generation import Decoding, generate
from .network import Network
from .packing import Shape
from .scoring import odds, score, shape_for

SCORING_TOKENS = 512


@dataclass(frozen=True)
class Completion:
    text: str
    ended: bool
    """The model ended its turn, or wrote all that was needed, before the limit."""


class Model:
    def __init__(self, network: Network, chat: Chat, *, recites: bool) -> None:
        self.network = network
        self.chat = chat
        self.recites = recites
        """Whether it was trained to open its replies with a recital, as every version was."""

    def complete(
        self,
        prompts: Sequence[Prompt],
        limit: int,
        *,
        enough: Callable[[str], bool] | None = None,
        temperature: float = 0.0,
        seed: int = 0,
        tick: Tick = unheard,
    ) -> list[Completion]:
        """What the model writes for each prompt, with the prompt's own start."""
        chat = self.chat
        text = chat.reply_text if self.recites else chat.decode
        encoded = [chat.prompt(prompt, direct=not self.recites) for prompt in prompts]
        longest = max(map(len, encoded), default=0)
        context = getattr(self.network.config, "max_position_embeddings", None) or longest + limit
        if longest >= context:
            raise ModelError(
                f"a prompt of {longest:,} tokens is too long: the model reads {context:,} at most"
            )
        stop = (lambda tokens: enough(text(tokens))) if enough else None
        decoding = Decoding(min(limit, context - longest), chat.stops, stop, temperature, seed)
        written = self.network.device.team.divide(
            encoded, lambda own: generate(self.network, own, decoding, tick)
        )
        return [
            Completion(text(tokens, prompt.start), len(tokens) < decoding.limit)
            for prompt, tokens in zip(prompts, written, strict=True)
        ]

    def reply(
        self,
        questions: Sequence[str],
        limit: int,
        *,
        words: int | None = None,
        temperature: float = 0.0,
        seed: int = 0,
        parse: Callable[[str], Reply] = parse_reply,
        tick: Tick = unheard,
    ) -> list[Reply]:
        """Each is stopped after so many words of its answer."""
        enough = None if words is None else lambda text: len(parse(text).answer.split()) > words
        prompts = [Prompt(question) for question in questions]
        written = self.complete(prompts, limit, enough=enough, temperature=temperature, seed=seed, tick=tick)
        replies = [parse(completion.text).ended() for completion in written]
        return replies if words is None else [reply.cut_to(words) for reply in replies]

    def score_answers(self, pairs: Sequence[Pair]) -> list[Score]:
        """How likely the model finds each answer, when it has nothing to recite."""
        examples = [self.chat.encode_answer(p.question, p.answer, after_block=self.recites) for p in pairs]
        return score(self.network, examples, self._shape(examples))

    def score_replies(self, replies: Sequence[Verbatim]) -> list[Score]:
        """What all their prompts start with is computed once."""
        examples = [self.chat.encode(reply) for reply in replies]
        start = common_prefix(example.ids for example in examples)
        return score(self.network, examples, shape_for(self.network, examples, start, 2 * SCORING_TOKENS))

    def score_continuations(self, pairs: Sequence[Pair]) -> list[Score]:
        """How likely each answer is to follow its question as bare text, with no chat template."""
        examples = [self.chat.encode_continuation(pair.question, pair.answer) for pair in pairs]
        return score(self.network, examples, self._shape(examples))

    def with_odds(self, examples: Sequence[Example]) -> list[Example]:
        """The examples with this model's own odds for each token of their answers."""
        encoded = [
            self.chat.encode(e)
            if e.extent is Extent.BARE
            else self.chat.encode_answer(e.prompt, e.answer, after_block=self.recites, ends=True)
            for e in examples
        ]
        found = odds(self.network, encoded, self._shape(encoded))
        return [replace(example, odds=own) for example, own in zip(examples, found, strict=True)]

    def _shape(self, examples: Sequence[Encoded]) -> Shape:
        return shape_for(self.network, examples, self.chat.prefix, SCORING_TOKENS)


def load_model(source: Source, device: Device, *, base: bool, adapter: Path | None = None) -> Model:
    """The base model in the device's fastest dtype, or a checkpoint in the one that its config states."""
    weights, chat = checkpoints.load(source, torch.float32 if adapter else device.working if base else None)
    if adapter:
        weights = checkpoints.with_adapter(weights, adapter).to(device.working)
    if device.handle.type == "cpu" and device.working == torch.float32:
        # A version from an accelerator keeps its bf16 values, but this processor could only emulate them.
        weights.float()
    device.place(weights)
    return Model(Network(weights, device), chat, recites=not base)


@contextmanager
def open_model(source: Source, device: Device, *, base: bool, adapter: Path | None = None) -> Iterator[Model]:
    model = load_model(source, device, base=base, adapter=adapter)
    try:
        yield model
    finally:
        del model.network
        checkpoints.release_memory()
