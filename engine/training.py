"""A fresh LoRA adapter on the parent, trained in passes over examples."""

import math
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any

import torch

from ..configs.schema import TrainSettings
from ..core.errors import DivergedError
from ..core.learning import Example, Fade, Preference, Score, Source, Verbatim
from ..core.progress import Tick, unheard
from . import checkpoints
from .chat import Encoded
from .devices import Device
from .network import Network
from .optimiser import Muon, whole
from .packing import PADDING, Pack, Shape, own_length, pack, resized
from .preference import Both, dpo, steps_of
from .scoring import dealt, score, shape_for, smaller
from .shield import shields

# A small stage takes smaller steps, to have about so many. Tuned on stages of three news briefs.
MIN_STEPS, MIN_STEP_TOKENS = 100, 160
WARMUP_STEPS = 8
FINAL_RATE_SHARE = 0.05
# Tuned on SmolLM2-135M, which has this width, and this root mean square in its decoder's matrices.
TUNED_RATE, TUNED_WIDTH, TUNED_SIZE = 4e-3, 576, 0.19


def fitting_rate(model: Any) -> float:
    """The rate at which an update is as large, beside this model's weights, as it was in tuning.

    Both of the adapter's matrices grow with the rate, so their product goes with its square. Against a
    layer's own output, that product's effect goes with the root of the width, over the weights' size.
    """
    embeddings = model.get_input_embeddings().weight
    matrices = (w for w in model.parameters() if w.dim() == 2 and w.shape != embeddings.shape)
    size = median(float(matrix[:64].float().square().mean().sqrt()) for matrix in matrices)
    return TUNED_RATE * math.sqrt(size / TUNED_SIZE * math.sqrt(TUNED_WIDTH / embeddings.shape[1]))


def _share(step: int, steps: int) -> float:
    return min((step + 1) / WARMUP_STEPS, 1 - (1 - FINAL_RATE_SHARE) * step / steps)


class Trainer:
    def __init__(
        self,
        parent: Source,
        device: Device,
        settings: TrainSettings,
        seed: int,
        *,
        fade: Fade | None = None,
        fuse: bool = True,
    ) -> None:
        self._parent = parent
        self._fade = fade
        self._device = device
        self._settings = settings
        team = device.team
        # FSDP2 wants one dtype in a layer, so it holds fp32 shards and gathers them in the working dtype.
        dtype = torch.float32 if team.size > 1 else device.working
        weights, self.chat = checkpoints.load_parent(parent, dtype, fade)
        self.candidate_bytes: int = 4 * weights.num_parameters()
        self.rate = settings.learning_rate or fitting_rate(weights)
        """The main pass's peak."""
        torch.manual_seed(seed)
        self._adapted = checkpoints.add_adapter(weights, settings.rank)
        if team.size > 1:
            team.shard(weights, device.handle, device.working)
        else:
            device.place(weights)
        self.network = Network(weights, device, fuse=fuse and team.size == 1)
        self.network.dtype = device.working
        self.adapter = {name: p for name, p in self._adapted.named_parameters() if p.requires_grad}
        self._optimiser = Muon(self.adapter.values(), device.working, device.handle)
        self.prefix: Sequence[int] = self.chat.prefix
        """What the examples start with, and is computed once a step."""
        self.step_tokens = 0
        """Set by the first pass."""
        self._parts = team.size
        """Into how many packs a step is divided: one a process, and more if memory runs out."""
        self.tokens = 0
        """Trained on so far, the shared prefix counted once a step."""

    def shield(self, examples: Sequence[Example], tick: Tick = unheard) -> None:
        """Before any training: keep the adapter off what the parent's inputs for these have in common."""
        encoded, device = [self.chat.encode(example) for example in examples], self._device
        found = shields(self.network, list(pack(encoded, self.shape(encoded))), tick)
        self._optimiser = Muon(self.adapter.values(), device.working, device.handle, found)
        device.sync()

    def train(
        self, examples: Sequence[Example | Verbatim], rate: float, tick: Tick = unheard, *, decay: bool = True
    ) -> None:
        """One pass, in about the given order. With `decay`, the rate rises briefly and then falls."""
        encoded = [self.chat.encode(example) for example in examples]
        most = self._settings.step_tokens
        wanted = sum(own_length(example, len(self.prefix)) for example in encoded) // MIN_STEPS
        # Later passes keep the first one's step: in smaller ones, they upset as many passages as they mend.
        tokens = self.step_tokens = self.step_tokens or min(most, max(MIN_STEP_TOKENS, wanted))
        # A smaller step is a noisier one.
        rate *= (tokens / most) ** 0.25
        shape = shape_for(self.network, encoded, self.prefix, tokens)
        rows = self.shape(encoded).rows if self._device.static else None
        # Packed twice, since all packs at once would take memory in proportion to the stage.
        steps = sum(1 for _ in pack(encoded, shape))
        for number, step in enumerate(pack(encoded, shape)):
            self.step(encoded, resized(step, rows), rate * _share(number, steps) if decay else rate)
            self.tokens += sum(owner != PADDING for owner in step.owners)
            tick(number + 1, steps)

    def prefer(self, preferences: Sequence[Preference], rate: float, tick: Tick = unheard) -> None:
        """One pass of DPO, whose reference is the model as it is now."""
        pairs = [(self.chat.encode(one.chosen), self.chat.encode(one.rejected)) for one in preferences]
        shape = self.shape([reply for pair in pairs for reply in pair])
        reference = self.leads(pairs, shape)
        # Less than all, since whole pairs seldom fill the rows.
        steps = list(steps_of(pairs, shape.prefix, 2 * (shape.rows * shape.length - shape.prefix) * 7 // 8))
        for number, own in enumerate(steps):
            self.preferring(pairs[own], reference[own], shape)
            self._update(rate * _share(number, len(steps)))
            self.tokens += sum(own_length(reply, shape.prefix) for pair in pairs[own] for reply in pair)
            tick(number + 1, len(steps))

    def leads(self, pairs: Sequence[Both], shape: Shape) -> list[float]:
        replies = [reply for pair in pairs for reply in pair]
        scores = score(self.network, replies, smaller(shape, self._parts))
        losses = [own.loss * len(reply.weights) for own, reply in zip(scores, replies, strict=True)]
        return [rejected - chosen for chosen, rejected in zip(losses[::2], losses[1::2], strict=True)]

    def preferring(self, pairs: Sequence[Both], reference: Sequence[float], shape: Shape) -> float:
        """A step's gradients of the DPO loss, which is returned."""
        loss, weighted = dpo(pairs, self.leads(pairs, shape), reference)
        self._gradients(weighted, list(pack(weighted, shape)), 1.0)
        return loss

    def shape(self, examples: Sequence[Encoded]) -> Shape:
        return shape_for(self.network, examples, self.prefix, self._settings.step_tokens)

    def step(self, examples: Sequence[Encoded], step: Pack, rate: float) -> None:
        self.backward(examples, step)
        self._update(rate)

    def _update(self, rate: float) -> None:
        (norm,) = self._device.fetch(self._optimiser.gather()[None])
        if not math.isfinite(float(norm)):
            raise DivergedError("training diverged: its gradient is not finite")
        self._optimiser.update(rate)
        self._device.sync()

    def backward(self, examples: Sequence[Encoded], step: Pack) -> torch.Tensor:
        """A step's gradients, in as many parts as memory demands. Returns this process's part of the loss."""
        return self._gradients(examples, [step], sum(step.weights))

    def _gradients(self, examples: Sequence[Encoded], packs: list[Pack], total: float) -> torch.Tensor:
        while True:
            self._optimiser.clear()
            try:
                return self._accumulate(examples, packs, total)
            except torch.OutOfMemoryError:
                # One process of several cannot start again alone.
                if self._parts >= packs[0].shape.rows or self._device.team.size > 1:
                    raise
                self._parts *= 2

    def _accumulate(self, examples: Sequence[Encoded], packs: list[Pack], total: float) -> torch.Tensor:
        team, handle = self._device.team, self._device.handle
        if self._parts > 1:
            members = [examples[index] for packed in packs for index in packed.members]
            packs = list(pack(members, smaller(packs[0].shape, self._parts)))
        parts = []
        for packed, own in dealt(packs, team):
            losses = self.network.losses(packed)
            weights = torch.zeros(len(losses))
            if own:
                weights[: len(packed.weights)] = torch.tensor(packed.weights) / total
            loss = (losses * weights.to(handle)).sum()
            # FSDP2 averages the processes' gradients, and these are parts of one sum.
            (loss * team.size).backward()
            parts.append(loss.detach())
        return torch.stack(parts).sum()

    def score(self, examples: Sequence[Example]) -> list[Score]:
        encoded = [self.chat.encode(example) for example in examples]
        return score(self.network, encoded, smaller(self.shape(encoded), self._parts)) if encoded else []

    def save(self, to: Path) -> None:
        """Merge the adapter into the parent and write the candidate. The trainer is spent afterwards."""
        adapter, rank, dtype = self._spend(), self._settings.rank, self._device.published
        self._device.team.lead(
            lambda: checkpoints.save_merged(self._parent, self._fade, adapter, rank, dtype, to)
        )
        checkpoints.release_memory()

    def save_adapter(self, file: Path) -> None:
        """Write the adapter alone. The trainer is spent afterwards."""
        adapter = self._spend()
        self._device.team.lead(lambda: checkpoints.save_adapter(adapter, self._settings.rank, file))

    def _spend(self) -> dict[str, torch.Tensor]:
        adapter = {name: whole(weight).detach().cpu() for name, weight in self.adapter.items()}
        del self._adapted, self.network, self.adapter, self._optimiser
        checkpoints.release_memory()
        return adapter
