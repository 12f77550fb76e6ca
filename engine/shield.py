"""Keeping an adapter off the directions that the parent's inputs already use.

A few directions hold most of every layer's input, whatever the text. An update along them changes every
reply, and teaches no passage in particular. So for each adapted layer, the outer products of its normalised
inputs are summed to C, and the adapter's A is trained as A·P, with P = (I + C / d)⁻¹, where d is a
share of C's mean eigenvalue.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..core.progress import Tick, unheard
from .network import Network
from .packing import PADDING, Pack

# A wider input is divided into blocks, each with a P of its own, so that memory grows only with the width.
MAX_BLOCK = 1536
# That share. Tuned on a second stage of news briefs: at 1, it kept far less and learned no faster.
DAMPING = 0.1


def through(matrices: Tensor, shields: Tensor) -> Tensor:
    """Matrices of [..., rank, width] times their block-diagonal P, given as [..., blocks, size, size]."""
    blocks: Tensor = matrices.unflatten(-1, (shields.shape[-3], -1)).transpose(-2, -3)
    return (blocks @ shields).transpose(-2, -3).flatten(-2)


def shields(network: Network, packs: Sequence[Pack], tick: Tick = unheard) -> dict[Tensor, Tensor]:
    """For each A that these packs reach, its P in main memory."""
    sums: dict[Tensor, Tensor] = {}
    # Layers that read one input, as queries, keys and values do, share the sum of the first of them.
    first: dict[Tensor, Tensor] = {}
    last: tuple[Tensor, Tensor] | None = None

    def add(weight: Tensor, states: Tensor) -> None:
        nonlocal last
        if last and last[1] is states:
            first[weight] = last[0]
            return
        first[weight], last = weight, (weight, states)
        rows = torch.nn.functional.normalize(states.flatten(0, -2).float()).to(network.dtype)
        if len(rows) == len(real):
            rows = rows * real
        blocks = rows.unflatten(1, (_block_count(rows.shape[1]), -1)).transpose(0, 1)
        if weight not in sums:
            sums[weight] = torch.zeros(len(blocks), blocks.shape[2], blocks.shape[2]).to(rows.device)
        sums[weight].add_(blocks.mT @ blocks)

    for number, packed in enumerate(packs, 1):
        real = (torch.tensor(packed.owners) != PADDING)[:, None].to(network.dtype).to(network.device.handle)
        network.show_adapters_inputs(packed, add)
        last = None
        network.device.sync()
        tick(number, len(packs))
    found = {}
    for weight in list(sums):
        (mean,) = network.device.fetch(sums.pop(weight) / len(packs))
        found[weight] = _inverse(mean).to(network.dtype)
    return {weight: found[owner] for weight, owner in first.items()}


def _block_count(width: int) -> int:
    return next(count for count in range(-(-width // MAX_BLOCK), width + 1) if width % count == 0)


def _inverse(sums: Tensor) -> Tensor:
    """Scaled to keep a random matrix's size."""
    size = sums.shape[-1]
    mean = sums.diagonal(dim1=1, dim2=2).mean().clamp(min=1e-12)
    # Not by Cholesky, which would refuse a sum that bf16's rounding has left slightly indefinite.
    blocks = torch.eye(size) + sums.nan_to_num() / (DAMPING * mean.nan_to_num(1.0))
    # One by one: on several threads, MKL's batched inverse can hang.
    inverse = torch.stack([torch.linalg.inv(block) for block in blocks])
    return inverse / (inverse.square().mean() * size).sqrt()
