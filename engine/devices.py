"""One interface to the CPU, CUDA and XLA. All that differs between them is decided here."""

import math
import os
from pathlib import Path
from typing import Protocol

import torch
from torch import Tensor, nn

from ..configs.hardware import control_groups
from ..core.errors import ModelError
from ..core.paths import exists
from .team import Team
from .xla import open_xla

# The keys and values of a generation batch on a CPU. Past 64 rows of short prompts a batch gains little.
CPU_CACHE_BYTES = 512 << 20


class Device(Protocol):
    handle: torch.device
    team: Team
    working: torch.dtype
    """What training and self-prompting compute in."""
    published: torch.dtype
    """What a version's config states, and the gate therefore computes in."""
    static: bool
    """Every new shape is a compile."""

    def place(self, model: nn.Module) -> None:
        """Move a model here, spread over the chips if there are several."""

    def cache(self, *shape: int, dtype: torch.dtype) -> Tensor:
        """Zeros for a batch's keys or values, the batch first."""

    def cache_bytes(self) -> int:
        """The memory that a batch's keys and values may take."""

    def memory(self) -> int | None:
        """An accelerator's own, in bytes, if it can be told."""

    def sync(self) -> None:
        """Run what has been asked for so far."""

    def fetch(self, *tensors: Tensor) -> list[Tensor]:
        """Run what has been asked for so far, and bring these results to main memory."""


class Eager:
    """A CPU or one CUDA GPU."""

    static = False

    def __init__(self, handle: torch.device, working: torch.dtype, team: Team | None = None) -> None:
        self.handle = handle
        self.team = team or Team()
        self.working = working
        self.published = torch.float32 if handle.type == "cpu" else working

    def place(self, model: nn.Module) -> None:
        model.to(self.handle)

    def cache(self, *shape: int, dtype: torch.dtype) -> Tensor:
        return torch.zeros(shape, dtype=dtype, device=self.handle)

    def cache_bytes(self) -> int:
        if self.handle.type == "cpu":
            return CPU_CACHE_BYTES
        torch.cuda.empty_cache()
        return torch.cuda.mem_get_info(self.handle)[0] // 2

    def memory(self) -> int | None:
        return None if self.handle.type == "cpu" else torch.cuda.mem_get_info(self.handle)[1]

    def sync(self) -> None:
        pass

    def fetch(self, *tensors: Tensor) -> list[Tensor]:
        return [tensor.cpu() for tensor in tensors]


def open_device(kind: str, cache: Path | None = None) -> Device:
    """`cache` is a directory where compiled programs outlive the process."""
    if kind in ("tpu", "xla-cpu"):
        return open_xla(virtual=kind != "tpu", cache=cache)
    local = int(os.environ.get("LOCAL_RANK", 0))
    if kind == "cuda":
        if torch.cuda.device_count() <= local:
            raise ModelError(
                f'device is "cuda", but torch finds {torch.cuda.device_count()} GPUs and needs {local + 1}; '
                'check the driver, or set device = "cpu" in siud.toml'
            )
        torch.cuda.set_device(local)
        # cuDNN plans anew for every shape, and decoding has another at each token.
        torch.backends.cuda.enable_cudnn_sdp(False)
        dtype = torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32
        return Eager(torch.device("cuda", local), dtype, Team.join("nccl"))
    if "OMP_NUM_THREADS" not in os.environ or "LOCAL_WORLD_SIZE" in os.environ:
        cores = min(allowed_cores(), torch.get_num_threads()) if "RANK" not in os.environ else allowed_cores()
        torch.set_num_threads(max(1, cores // int(os.environ.get("LOCAL_WORLD_SIZE", 1))))
    return Eager(torch.device("cpu"), cpu_dtype(), Team.join("gloo"))


def cpu_dtype() -> torch.dtype:
    """bf16 only where the processor multiplies it natively: emulated, it is some 70 times slower."""
    native = torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native and torch.backends.mkldnn.is_available() else torch.float32


def allowed_cores(groups: Path = Path("/sys/fs/cgroup"), own: Path = Path("/proc/self/cgroup")) -> int:
    """The cores that affinity and cgroup quotas (containers, systemd's CPUQuota) leave to this process."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for level in control_groups(own):
        second = [groups / level / "cpu.max"]
        first = [groups / "cpu" / level / f"cpu.cfs_{name}_us" for name in ("quota", "period")]
        for files in (second, first):
            if exists(files[0]):
                quota, period = " ".join(file.read_text() for file in files).split()
                if quota not in ("max", "-1"):
                    cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores
