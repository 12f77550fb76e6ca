"""The fused path's matmuls. Frozen weights are laid out once for the processor, and not at every call."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .kernels import cross_entropy


class Frozen:
    """A matrix that states are multiplied by, as in a linear layer."""

    def __init__(self, matrix: Tensor, bias: Tensor | None = None) -> None:
        # In fp32 torch would call MKL, which on AMD's processors is up to four times slower than oneDNN.
        self._tiled = (
            torch.backends.mkldnn.is_available()
            and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
            and (matrix.dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_bf16_supported())
        )
        matrix = matrix.contiguous()
        self._matrix = torch.ops.mkldnn._reorder_linear_weight(matrix, 32) if self._tiled else matrix
        self._bias = bias

    def __call__(self, states: Tensor) -> Tensor:
        if not self._tiled:
            return functional.linear(states, self._matrix, self._bias)
        out: Tensor = torch.ops.mkldnn._linear_pointwise.default(
            states, self._matrix, self._bias, "none", [], ""
        )
        return out


class Projection:
    """Linear layers that read the same input, as one matmul, with their LoRA adapters."""

    def __init__(self, modules: Sequence[Any], *, release: bool) -> None:
        """With `release`, the modules give up their weights, which would otherwise be held twice."""
        adapted = [module for module in modules if hasattr(module, "lora_A")]
        self.lora_a = [module.lora_A["default"].weight for module in adapted]
        self.lora_b = [module.lora_B["default"].weight for module in adapted]
        self.scale = adapted[0].scaling["default"] if adapted else 0.0
        self.outputs = _slices([len(b) for b in self.lora_b])
        self.ranks = _slices([len(a) for a in self.lora_a])
        self.watch: Callable[[Tensor, Tensor], None] | None = None
        """Is shown each A with its input."""
        matrix = torch.cat([module.weight.data for module in modules])
        bias = None if modules[0].bias is None else torch.cat([module.bias.data for module in modules])
        self.forward = Frozen(matrix, bias)
        if adapted:
            self.backward = Frozen(matrix.T)
        for module in modules if release else ():
            module.weight.data = matrix.new_full((), torch.nan).expand_as(module.weight)

    def __call__(self, states: Tensor) -> Tensor:
        if self.watch:
            for a in self.lora_a:
                self.watch(a, states)
        if self.lora_a:
            return _Adapted.apply(states, self, *self.lora_a, *self.lora_b)  # type: ignore[no-any-return]
        return self.forward(states)


def _slices(sizes: Sequence[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]


class _Adapted(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, states: Tensor, layer: Projection, *_: Tensor) -> Tensor:
        down = (torch.cat(layer.lora_a) * layer.scale).to(states.dtype)
        ups = [b.to(states.dtype) for b in layer.lora_b]
        narrow, out = states @ down.T, layer.forward(states)
        for up, outputs, ranks in zip(ups, layer.outputs, layer.ranks, strict=True):
            out[:, outputs].addmm_(narrow[:, ranks], up.T)
        ctx.layer = layer
        ctx.save_for_backward(states, narrow, down, *ups)
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        layer: Projection = ctx.layer
        states, narrow, down, *ups = ctx.saved_tensors
        parts = [gradient[:, outputs] for outputs in layer.outputs]
        to_narrow = torch.cat([part @ up for part, up in zip(parts, ups, strict=True)], 1)
        to_down = (to_narrow.T @ states).float().mul_(layer.scale)
        return (
            layer.backward(gradient).addmm_(to_narrow, down) if ctx.needs_input_grad[0] else None,
            None,
            *(to_down[ranks] for ranks in layer.ranks),
            *((part.T @ narrow[:, ranks]).float() for part, ranks in zip(parts, layer.ranks, strict=True)),
        )


class Head:
    """The output layer, and its loss."""

    def __init__(self, matrix: Tensor, *, trains: bool) -> None:
        self.forward = Frozen(matrix)
        if trains:
            self.backward = Frozen(matrix.T)

    def cross_entropy(self, states: Tensor, tokens: Tensor, shares: Tensor) -> Tensor:
        """For each row, against a few tokens with their shares, the largest first."""
        return _HeadLoss.apply(states, self, tokens, shares)  # type: ignore[no-any-return]


class _HeadLoss(torch.autograd.Function):
    """The gradient is found with the loss, a few rows at a time, so that no logits are ever kept."""

    ROWS = 128

    @staticmethod
    def forward(ctx: Any, states: Tensor, head: Head, tokens: Tensor, shares: Tensor) -> Tensor:
        losses, gradients = [], []
        for rows, own, wanted in zip(
            *(t.split(_HeadLoss.ROWS) for t in (states, tokens, shares)), strict=True
        ):
            odds = head.forward(rows)
            torch.ops.aten._log_softmax.out(odds, 1, False, out=odds)
            found = odds.gather(1, own).float()
            loss, others = cross_entropy(found, wanted)
            losses.append(loss)
            if ctx.needs_input_grad[0]:
                # Subtracted in fp32: in bf16, a probability near 1 has no digits left for what it lacks.
                errors = (found.exp() * others.where(wanted == 0, 1) - wanted).to(odds.dtype)
                each = torch.arange(len(rows))
                odds.exp_().mul_(others.to(odds.dtype))[each[:, None], own] = errors
                # The filler after a row's only token may be that same token.
                odds[each, own[:, 0]] = errors[:, 0]
                gradients.append(head.backward(odds))
        ctx.save_for_backward(*gradients)
        return torch.cat(losses)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        whole = torch.cat(ctx.saved_tensors)
        return (whole * gradient[:, None]).to(whole.dtype), None, None, None
