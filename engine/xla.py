"""TPUs, through torch-xla's SPMD mode: one process, one program, all of a host's chips.

Each layer's matrices are divided among the chips by head or by hidden unit, so a weight is never gathered
and decoding moves only activations. The price is that every chip holds the whole residual stream.
"""

import os
from pathlib import Path

import torch
from torch import Tensor, nn

from ..configs.hardware import tpu_chips
from ..core.errors import ModelError
from .team import Team

VIRTUAL_CHIPS = 4
# A quarter of the smallest chip that is supported: a v3 core has 16 GB.
CACHE_BYTES_PER_CHIP = 4 << 30
# These read what the layer before has divided; all other matrices are divided by output.
_BY_INPUT = ("o_proj", "down_proj")


class Xla:
    static = True

    def __init__(self, working: torch.dtype) -> None:
        import torch_xla
        from torch_xla import runtime
        from torch_xla.distributed import spmd

        self.handle: torch.device = torch_xla.device()
        self.team = Team()
        self.working = self.published = working
        self.chips: int = runtime.global_runtime_device_count()
        self._mesh = spmd.Mesh(list(range(self.chips)), (self.chips,), ("chips",))
        self._mark = spmd.mark_sharding
        self._sync = torch_xla.sync

    def _divide(self, tensor: Tensor, axis: int | None) -> None:
        self._mark(
            tensor, self._mesh, tuple("chips" if each == axis else None for each in range(tensor.dim()))
        )

    def place(self, model: nn.Module) -> None:
        # Nothing reaches a chip until it is first used, by when it has been divided.
        model.to(self.handle)
        for name, weight in model.named_parameters():
            if weight.dim() == 2 and not weight.requires_grad:
                self._divide(weight, int(any(part in name for part in _BY_INPUT)))

    def cache(self, *shape: int, dtype: torch.dtype) -> Tensor:
        zeros = torch.zeros(shape, dtype=dtype).to(self.handle)
        self._divide(zeros, 0)
        return zeros

    def cache_bytes(self) -> int:
        return CACHE_BYTES_PER_CHIP * self.chips

    def memory(self) -> int | None:
        # Under SPMD, torch-xla does not tell a chip's memory.
        return None

    def sync(self) -> None:
        self._sync()

    def fetch(self, *tensors: Tensor) -> list[Tensor]:
        # Gathered within the program: the library would compile another for each divided tensor it reads.
        for tensor in tensors:
            self._divide(tensor, None)
        self.sync()
        return [tensor.cpu() for tensor in tensors]


def open_xla(*, virtual: bool, cache: Path | None) -> Xla:
    """`virtual` runs the same programs on XLA's CPU backend, as a rehearsal."""
    if virtual:
        # Without the last, the library asks a cloud's metadata address what TPU this is.
        os.environ.update(PJRT_DEVICE="CPU", CPU_NUM_DEVICES=str(VIRTUAL_CHIPS), TPU_SKIP_MDS_QUERY="1")
    elif tpu_chips():
        # Left to itself, the library would fall back to the CPU without a word.
        os.environ["PJRT_DEVICE"] = "TPU"
    else:
        raise ModelError(
            'device is "tpu", but this machine has no TPU; set device to "cpu" or "cuda" in siud.toml'
        )
    try:
        from torch_xla import runtime
    except ImportError as error:
        raise ModelError(f"torch-xla cannot be imported ({error}); install siud with its tpu extra") from None
    if cache:
        runtime.initialize_cache(str(cache / "xla"))
    if not runtime.is_spmd():
        runtime.use_spmd()
    if runtime.addressable_runtime_device_count() != runtime.global_runtime_device_count():
        raise ModelError(
            "this TPU slice has several hosts, and siud drives one; use a slice of up to 8 chips"
        )
    return Xla(torch.float32 if virtual else torch.bfloat16)
