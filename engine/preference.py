"""Direct preference optimisation.

Its gradient is that of the tokens' cross-entropy, with a weight on each chosen reply and the opposite on each
rejected one. So a pass without gradients finds the weights, and an ordinary step does the rest: on any
device, and however the pairs are spread over packs and processes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch
from torch.nn import functional

from .chat import Encoded
from .packing import own_length

BETA = 0.1

type Both = tuple[Encoded, Encoded]
"""The chosen and the rejected."""


def dpo(
    pairs: Sequence[Both], leads: Sequence[float], reference: Sequence[float]
) -> tuple[float, list[Encoded]]:
    """The mean loss, and the replies weighted by its gradient. A lead is log p(chosen) − log p(rejected)."""
    gains = (torch.tensor(leads, dtype=torch.float64) - torch.tensor(reference)).requires_grad_()
    loss = -functional.logsigmoid(BETA * gains).mean()
    (slopes,) = torch.autograd.grad(loss, gains)
    return loss.item(), [
        replace(reply, weights=(sign * slope,) * len(reply.weights))
        for pair, slope in zip(pairs, slopes.tolist(), strict=True)
        for reply, sign in zip(pair, (-1, 1), strict=True)
    ]


def steps_of(pairs: Sequence[Both], prefix: int, tokens: int) -> Iterator[slice]:
    """Runs of pairs with at most so many tokens, or of one."""
    start = used = 0
    for place, pair in enumerate(pairs):
        size = sum(own_length(reply, prefix) for reply in pair)
        if used and used + size > tokens:
            yield slice(start, place)
            start, used = place, 0
        used += size
    if used:
        yield slice(start, len(pairs))
