"""The fused path's operations between matmuls, with backward passes that touch memory few times."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

# Below this, rounding is all that is known of a probability that is 1 less some others.
LEAST_LEFT = 1e-4


def rms_norm(states: Tensor, weight: Tensor, epsilon: float) -> Tensor:
    if states.requires_grad:
        return _RmsNorm.apply(states, weight, epsilon)  # type: ignore[no-any-return]
    return _unit(states, epsilon)[0].mul_(weight)


def _unit(states: Tensor, epsilon: float) -> tuple[Tensor, Tensor]:
    length = torch.linalg.vector_norm(states, dim=-1, keepdim=True).float()
    mean = torch.addcmul(length.new_full((), epsilon), length, length, value=1 / states.shape[-1])
    factor = mean.rsqrt_().to(states.dtype)
    return states * factor, factor


class _RmsNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, states: Tensor, weight: Tensor, epsilon: float) -> Tensor:
        unit, factor = _unit(states, epsilon)
        ctx.save_for_backward(unit, factor, weight)
        return unit * weight

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        unit, factor, weight = ctx.saved_tensors
        gradient = gradient * weight
        along = (gradient * unit).sum(-1, keepdim=True)
        return gradient.addcmul_(unit, along, value=-1 / unit.shape[-1]).mul_(factor), None, None


def rotate(states: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """The rotary embedding. The first half of `sin` is negated already."""
    return torch.addcmul(states * cos, states.roll(states.shape[-1] // 2, -1), sin)


def gated(both: Tensor) -> Tensor:
    """SwiGLU, of the gate and the value side by side."""
    if both.requires_grad:
        return _Gated.apply(both)  # type: ignore[no-any-return]
    gate, value = both.chunk(2, 1)
    return functional.silu(gate).mul_(value)


class _Gated(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, both: Tensor) -> Tensor:
        gate, value = both.chunk(2, 1)
        opened = functional.silu(gate)
        ctx.save_for_backward(both, opened)
        return opened * value

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        both, opened = ctx.saved_tensors
        gate, value = both.chunk(2, 1)
        out = torch.empty_like(both)
        to_gate, to_value = out.chunk(2, 1)
        torch.mul(gradient, opened, out=to_value)
        torch.ops.aten.silu_backward.grad_input(gradient * value, gate, grad_input=to_gate)
        return out


def cross_entropy(found: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """From a few tokens' log-probabilities and wanted shares. All other tokens together want what is left.

    Were they left out, every rare word would grow rarer at each stage. Also returns, as a column, what each
    such token's probability is multiplied by in the gradient of its logit.
    """
    rest = (1 - wanted.sum(1)).clamp(min=0)
    left = (1 - (found.exp() * (wanted > 0)).sum(1)).clamp(min=LEAST_LEFT)
    return -(found * wanted).sum(1) - rest * left.log(), (1 - rest / left)[:, None]
