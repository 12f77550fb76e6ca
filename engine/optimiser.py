"""Muon: momentum, with each matrix's update made nearly orthogonal.

A passage's hard tokens are rare, and Adam lets the directions of common ones drown them. Here every
direction gets the same step, which memorises in far fewer passes. Matrices of one shape are updated
together, in a few large operations; torch's own Muon takes them one by one, and in bf16 on any processor.
"""

from collections.abc import Iterable, Mapping, Sequence

import torch
from torch import Tensor
from torch.distributed.tensor import DTensor, distribute_tensor

from .shield import through

MOMENTUM = 0.85
MAX_GRADIENT_NORM = 1.0
# The method's published quintic, which takes singular values near to 1 in five steps.
_QUINTIC = (3.4445, -4.775, 2.0315)
# The steps are taken on the small Gram matrix, found anew after three: more would blow up its errors.
_RUNS = (3, 2)
# An update's root mean square, over the learning rate: about Adam's.
_UPDATE_SIZE = 0.2


def whole(tensor: Tensor) -> Tensor:
    """A tensor that FSDP2 may have divided among processes."""
    return tensor.full_tensor() if isinstance(tensor, DTensor) else tensor


def orthogonalised(matrices: Tensor) -> Tensor:
    tall = matrices.shape[1] > matrices.shape[2]
    linear, cubic, quintic = _QUINTIC
    identity = torch.eye(min(matrices.shape[1:])).to(matrices.device)
    for run, steps in enumerate(_RUNS):
        gram = (matrices.mT @ matrices if tall else matrices @ matrices.mT).float()
        change = identity
        if not run:
            trace = (gram * identity).sum((1, 2), keepdim=True) + 1e-24
            gram, change = gram / trace, identity * trace.rsqrt()
        for step in range(1, steps + 1):
            factor = linear * identity + cubic * gram + quintic * (gram @ gram)
            change = factor @ change
            if step < steps:
                gram = factor @ gram @ factor
        change = change.to(matrices.dtype)
        matrices = matrices @ change.mT if tall else change @ matrices
    return matrices


def _add(weights: Sequence[Tensor], changes: Tensor) -> None:
    own = [
        distribute_tensor(change, weight.device_mesh, weight.placements, src_data_rank=None)
        if isinstance(weight, DTensor)
        else change
        for weight, change in zip(weights, changes, strict=True)
    ]
    torch._foreach_add_(list(weights), own)


class Muon:
    """A step is `gather`, whose result shows whether the gradients are finite, and then `update`."""

    def __init__(
        self,
        weights: Iterable[Tensor],
        dtype: torch.dtype,
        device: torch.device,
        shields: Mapping[Tensor, Tensor] | None = None,
    ) -> None:
        """A weight with a shield P is trained as a product with it, from its first value on."""
        shields = shields or {}
        alike: dict[tuple[torch.Size, bool], list[Tensor]] = {}
        for weight in weights:
            alike.setdefault((weight.shape, weight in shields), []).append(weight)
        self._groups = list(alike.values())
        self._momenta = [torch.zeros(len(group), *group[0].shape).to(device) for group in self._groups]
        self._shields = [
            torch.stack([shields[weight] for weight in group]).to(device) if group[0] in shields else None
            for group in self._groups
        ]
        self._dtype = dtype
        with torch.no_grad():
            for group, shield in zip(self._groups, self._shields, strict=True):
                if shield is not None:
                    values = whole(torch.stack(group))
                    _add(group, through(values.to(dtype), shield) - values)

    def clear(self) -> None:
        for group in self._groups:
            for weight in group:
                weight.grad = None

    @torch.no_grad()
    def gather(self) -> Tensor:
        """Returns the gradients' norm. A weight that the pass did not use counts as having none."""
        self._gradients = [
            whole(torch.stack([torch.zeros_like(w) if w.grad is None else w.grad for w in group]))
            for group in self._groups
        ]
        self.clear()
        self._norm: Tensor = (
            torch.stack([torch.linalg.vector_norm(g) for g in self._gradients]).square().sum().sqrt()
        )
        return self._norm

    @torch.no_grad()
    def update(self, rate: float) -> None:
        clip = MAX_GRADIENT_NORM / self._norm.clamp(min=MAX_GRADIENT_NORM)
        # As a tensor, so that a new rate is not a new program to XLA.
        step = torch.tensor([-rate * _UPDATE_SIZE]).to(clip.device)
        each = zip(self._groups, self._gradients, self._momenta, self._shields, strict=True)
        for group, gradients, momenta, shield in each:
            gradients.mul_(clip)
            momenta.mul_(MOMENTUM).add_(gradients)
            ahead = gradients.add_(momenta, alpha=MOMENTUM).to(self._dtype)
            if shield is None:
                updates = orthogonalised(ahead)
            else:
                updates = through(orthogonalised(through(ahead, shield)), shield)
            _add(group, gradients.copy_(updates).mul_(step * max(group[0].shape) ** 0.5))
        del self._gradients
