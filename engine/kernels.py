"""The fused path's operations, each with a backward pass that touches memory as few times as it can."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


class Projection:
    """Linear layers that read the same input, as one matmul, their LoRA adapters included.

    With adapters the matrix is [W | B] and the input [x | xAᵀ]: B is block-diagonal, one block a layer.
    """

    def __init__(self, modules: Sequence[Any], *, frozen: bool) -> None:
        self.frozen = frozen
        adapted = [module for module in modules if hasattr(module, "lora_A")]
        self.lora_a = [module.lora_A["default"].weight for module in adapted]
        self.lora_b = [module.lora_B["default"].weight for module in adapted]
        self.scale = adapted[0].scaling["default"] if adapted else 0.0
        self.width = modules[0].weight.shape[1]
        self.rank = sum(len(a) for a in self.lora_a)
        self.bias = None if modules[0].bias is None else torch.cat([module.bias for module in modules])
        self.matrix = modules[0].weight.data
        self.blocks: list[tuple[slice, slice]] = []
        if adapted or len(modules) > 1:
            self._stack([module.weight for module in modules])
        self._tiled = None
        if frozen and self.matrix.dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported():
            # oneDNN would otherwise rearrange bf16 weights into its own layout at every call.
            self._tiled = torch.ops.mkldnn._reorder_linear_weight(self.matrix, 32)

    def _stack(self, weights: Sequence[Tensor]) -> None:
        self.matrix = weights[0].new_zeros(sum(map(len, weights)), self.width + self.rank)
        start, rank = 0, self.rank // len(weights)
        for number, weight in enumerate(weights):
            rows = slice(start, start := start + len(weight))
            # The layer keeps a view, so that the weights are not held twice.
            weight.data = self.matrix[rows, : self.width].copy_(weight.data)
            self.blocks.append((rows, slice(number * rank, (number + 1) * rank)))

    def __call__(self, states: Tensor) -> Tensor:
        if self.rank:
            return _Adapted.apply(states, self, *self.lora_a, *self.lora_b)  # type: ignore[no-any-return, no-untyped-call]
        if self._tiled is not None:
            out: Tensor = torch.ops.mkldnn._linear_pointwise.default(
                states, self._tiled, self.bias, "none", [], ""
            )
            return out
        return functional.linear(states, self.matrix, self.bias)


class _Adapted(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, states: Tensor, layer: Projection, *_: Tensor) -> Tensor:
        down = states.new_empty(layer.rank, layer.width)
        up = layer.matrix[:, layer.width :]
        for a, b, (rows, ranks) in zip(layer.lora_a, layer.lora_b, layer.blocks, strict=True):
            down[ranks] = a
            up[rows, ranks] = b
        wide = torch.cat([states, (states @ down.T).mul_(layer.scale)], 1)
        ctx.layer = layer
        ctx.save_for_backward(states, wide[:, layer.width :].contiguous(), down)
        return functional.linear(wide, layer.matrix, layer.bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        layer: Projection = ctx.layer
        states, narrow, down = ctx.saved_tensors
        wide = _long_product(gradient, layer.matrix)
        to_narrow = wide[:, layer.width :] * layer.scale
        to_down = (to_narrow.T.contiguous() @ states).float()
        to_up = narrow.T.contiguous() @ gradient
        return (
            torch.addmm(wide[:, : layer.width], to_narrow, down),
            None,
            *(to_down[ranks] for _, ranks in layer.blocks),
            *(to_up[ranks, rows].T.contiguous().float() for rows, ranks in layer.blocks),
        )


def _long_product(left: Tensor, right: Tensor) -> Tensor:
    """oneDNN's bf16 matmul runs at half its rate on sums of 3,072 terms, and at full rate on halves."""
    parts = -(-len(right) // 2048) if left.dtype == torch.bfloat16 else 1
    (first, by), *rest = zip(left.chunk(parts, 1), right.chunk(parts), strict=True)
    out = first @ by
    for part, by in rest:
        out.addmm_(part, by)
    return out


def rms_norm(states: Tensor, weight: Tensor, epsilon: float) -> Tensor:
    if states.requires_grad:
        return _RmsNorm.apply(states, weight, epsilon)  # type: ignore[no-any-return, no-untyped-call]
    return _unit(states, epsilon)[0].mul_(weight)


def _unit(states: Tensor, epsilon: float) -> tuple[Tensor, Tensor]:
    exact = states.float()
    length = torch.linalg.vector_norm(exact, dim=-1, keepdim=True)
    factor = torch.addcmul(length.new_full((), epsilon), length, length, value=1 / states.shape[-1]).rsqrt_()
    return (exact * factor).to(states.dtype), factor


class _RmsNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, states: Tensor, weight: Tensor, epsilon: float) -> Tensor:
        unit, factor = _unit(states, epsilon)
        ctx.save_for_backward(unit, factor.to(unit.dtype), weight)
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
        return _Gated.apply(both)  # type: ignore[no-any-return, no-untyped-call]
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


def cross_entropy(logits: Tensor, tokens: Tensor, shares: Tensor) -> Tensor:
    """For each row of logits, against a few tokens whose shares add up to 1, or to 0 for filler."""
    return _CrossEntropy.apply(logits, tokens, shares)  # type: ignore[no-any-return, no-untyped-call]


class _CrossEntropy(torch.autograd.Function):
    """A few rows at a time, so that their fp32 copies never leave the processor's cache."""

    ROWS = 8

    @staticmethod
    def forward(ctx: Any, logits: Tensor, tokens: Tensor, shares: Tensor) -> Tensor:
        ctx.save_for_backward(logits, tokens, shares)
        parts = zip(logits.split(_CrossEntropy.ROWS), tokens.split(_CrossEntropy.ROWS), strict=True)
        return -(torch.cat([rows.float().log_softmax(1).gather(1, own) for rows, own in parts]) * shares).sum(
            1
        )

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        logits, tokens, shares = ctx.saved_tensors
        out = torch.empty_like(logits)
        weights = gradient[:, None] * shares.sum(1, keepdim=True)
        parts = (tensor.split(_CrossEntropy.ROWS) for tensor in (logits, tokens, -shares, weights, out))
        for rows, own, wanted, weight, to in zip(*parts, strict=True):
            to.copy_(rows.float().softmax(1).scatter_add_(1, own, wanted).mul_(weight))
        return out, None, None
