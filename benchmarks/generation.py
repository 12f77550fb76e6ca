"""Generation speed: the engine against stock batched `generate`, on a stage's own requests."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from siud.engine.generation import Decoding, generate
from siud.engine.network import Network

from .timing import Rival, rate

STOCK_BATCHES = {"cpu": (32, 64), "cuda": (64, 256)}


@dataclass(frozen=True)
class Request:
    prompts: Sequence[Sequence[int]]
    decoding: Decoding


def stock_generate(model: Any, prompts: Sequence[Sequence[int]], lengths: Sequence[int], batch: int) -> None:
    """Batches of prompts of like length, each stopped once its rows are as long as the engine's were."""
    order = sorted(range(len(prompts)), key=lambda index: len(prompts[index]))
    for start in range(0, len(order), batch):
        rows = order[start : start + batch]
        longest, steps = max(len(prompts[row]) for row in rows), max(1, *(lengths[row] for row in rows))
        tokens = torch.tensor([[0] * (longest - len(prompts[row])) + list(prompts[row]) for row in rows])
        mask = torch.arange(longest) >= torch.tensor([[longest - len(prompts[row])] for row in rows])
        model.generate(
            input_ids=tokens.to(model.device),
            attention_mask=mask.long().to(model.device),
            max_new_tokens=steps,
            eos_token_id=None,
            do_sample=False,
        )


def rivals(name: str, network: Network, requests: Sequence[Request]) -> dict[str, Rival]:
    """Each gives generated tokens a second, the time for the prompts included."""
    model: Any = AutoModelForCausalLM.from_pretrained(name, dtype=network.dtype)
    model.to(network.device.handle)

    def engine() -> list[list[int]]:
        return [list(map(len, generate(network, r.prompts, r.decoding))) for r in requests]

    lengths = engine()
    tokens = sum(map(sum, lengths))

    def stock(batch: int) -> None:
        for request, own in zip(requests, lengths, strict=True):
            stock_generate(model, request.prompts, own, batch)

    most = max(len(request.prompts) for request in requests)
    batches = {min(batch, most) for batch in STOCK_BATCHES[network.device.handle.type]}
    return {
        "siud": lambda: rate(tokens, engine),
        **{
            f"transformers {batch}": partial(rate, tokens, partial(stock, batch)) for batch in sorted(batches)
        },
    }
