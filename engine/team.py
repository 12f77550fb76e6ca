"""The processes that torchrun started for one stage, or this process alone.

Every process runs the whole stage with the same seeds. They divide generation and training between
them and exchange the results, so that all take the same decisions.
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

# The others wait while the leader merges and saves, which takes minutes for a large model.
PATIENCE = timedelta(hours=2)


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1

    @staticmethod
    def join(backend: str) -> "Team":
        if int(os.environ.get("WORLD_SIZE", 1)) == 1:
            return Team()
        if not dist.is_initialized():
            dist.init_process_group(backend, timeout=PATIENCE)
        return Team(dist.get_rank(), dist.get_world_size())

    def gather[T](self, own: T) -> list[T]:
        if self.size == 1:
            return [own]
        everyone: list[Any] = [None] * self.size
        dist.all_gather_object(everyone, own)
        return everyone

    def lead[T](self, work: Callable[[], T]) -> T:
        """The leader does the work, and all get its result."""
        result: Any = self.gather(work() if self.rank == 0 else None)[0]
        return result  # type: ignore[no-any-return]

    def divide[T, R](self, items: Sequence[T], work: Callable[[Sequence[T]], list[R]]) -> list[R]:
        """Each does a run of the items, and all get every result, in order."""
        start, end = (len(items) * place // self.size for place in (self.rank, self.rank + 1))
        return [result for results in self.gather(work(items[start:end])) for result in results]

    def shard(self, model: Any, device: torch.device, dtype: torch.dtype) -> None:
        """Spread a model's weights over the team with FSDP2, a decoder layer at a time."""
        from torch.distributed.device_mesh import init_device_mesh
        from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

        mesh = init_device_mesh(device.type, (self.size,))
        policy = MixedPrecisionPolicy(
            param_dtype=dtype, reduce_dtype=torch.float32, cast_forward_inputs=False
        )
        layers = [m for m in model.modules() if type(m).__name__ in (model._no_split_modules or ())]
        for module in (*layers, model):
            fully_shard(module, mesh=mesh, mp_policy=policy)

    def leave(self) -> None:
        if self.size > 1:
            dist.destroy_process_group()
