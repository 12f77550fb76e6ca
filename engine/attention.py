"""Who attends to whom in a pack. The same callbacks serve transformers' layers and the fused ones."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from .packing import PREFIX, Pack

type Attend = Callable[[int, Tensor, Tensor, Tensor, float], Tensor]
"""From a layer's number, queries, keys and values as [batch, heads, length, size] and the scores' scale,
to the output as [batch, length, heads, size]."""

# On a CPU, plain matmuls beat the fused kernel on short rows, most of all in the backward pass.
EAGER_KEYS = 1024


def additive(visible: Tensor, dtype: torch.dtype) -> Tensor:
    return torch.zeros(visible.shape, dtype=dtype).masked_fill_(~visible, torch.finfo(dtype).min / 2)


class Masked:
    """Attention under one mask of [batch, queries, keys], for every layer of a pass.

    The query heads that share a key head are stacked along the length, so keys are never repeated.
    """

    def __init__(self, visible: Tensor, dtype: torch.dtype, device: torch.device) -> None:
        self._mask = additive(visible, dtype).to(device)
        self._stacked: dict[bool, Tensor] = {}

    def __call__(self, queries: Tensor, keys: Tensor, values: Tensor, scale: float) -> Tensor:
        batch, heads, length, size = queries.shape
        shared = keys.shape[1]
        eager = queries.is_cpu and keys.shape[2] <= EAGER_KEYS
        if eager not in self._stacked:
            self._stacked[eager] = self._mask[:, None].repeat(1, shared if eager else 1, heads // shared, 1)
        mask = self._stacked[eager]
        queries = queries.reshape(batch, shared, -1, size)
        if eager:
            mask, queries, keys, values = (t.flatten(0, 1) for t in (mask, queries, keys, values))
            out = torch.bmm(torch.baddbmm(mask, queries, keys.mT, alpha=scale).softmax(-1), values)
        else:
            out = functional.scaled_dot_product_attention(queries, keys, values, mask, scale=scale)
        return out.reshape(batch, heads, length, size).transpose(1, 2)


def within_pack(pack: Pack, dtype: torch.dtype, device: torch.device) -> Attend:
    """Each token sees its own example's past, and the prefix, which is lent to every row from the first."""
    rows, length, prefix = pack.shape.rows, pack.shape.length, pack.shape.prefix
    owners = torch.tensor(pack.owners).view(rows, length, 1)
    own = (owners == owners.mT).tril()
    lent = ~torch.isin(owners, torch.tensor([PREFIX, *pack.bare]))
    masked = Masked(torch.cat([lent.expand(-1, -1, prefix), own], 2), dtype, device)

    def lend(states: Tensor) -> Tensor:
        return torch.cat([states[:1, :, :prefix].expand(rows, -1, -1, -1), states], 2)

    return lambda _, queries, keys, values, scale: masked(queries, lend(keys), lend(values), scale)
