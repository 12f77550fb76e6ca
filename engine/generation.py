"""Decoding many prompts at once: a finished sequence's slot goes to the next prompt that waits."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..core.progress import Tick, unheard
from .chat import common_prefix
from .network import Network
from .packing import round_up
from .slots import Slots, Wave, bytes_per_token

TOP_K = 20
WAVE_TOKENS = 512
CPU_WIDTH, ACCELERATOR_WIDTH, STATIC_WIDTH = 64, 256, 32
STATIC_LENGTH = 512


@dataclass(frozen=True)
class Decoding:
    limit: int
    stops: frozenset[int] = frozenset()
    """Tokens that end a sequence and are not part of it."""
    enough: Callable[[list[int]], bool] | None = None
    """Whether a sequence has all that is needed of it."""
    temperature: float = 0.0
    seed: int = 0

    def extend(self, written: list[int], token: int) -> bool:
        """Append a token. Returns whether the sequence goes on."""
        if token in self.stops:
            return False
        written.append(token)
        return len(written) < self.limit and not (self.enough and self.enough(written))


def generate(
    network: Network,
    prompts: Sequence[Sequence[int]],
    decoding: Decoding,
    tick: Tick = unheard,
    width: int | None = None,
) -> list[list[int]]:
    """The tokens that follow each prompt. The batch is halved for as long as it does not fit in memory."""
    if not prompts:
        return []
    device = network.device
    length = max(map(len, prompts)) + decoding.limit
    batch = _Batch if network.packs(length) else _PlainBatch
    if device.static:
        # Powers of two, so that a stage meets few lengths whatever it reads.
        length = max(STATIC_LENGTH, 1 << (length - 1).bit_length())
        width = width or STATIC_WIDTH
    else:
        width = min(width or (CPU_WIDTH if device.handle.type == "cpu" else ACCELERATOR_WIDTH), len(prompts))
    if batch is _Batch:
        width = max(1, min(width, device.cache_bytes() // (length * bytes_per_token(network))))
    while True:
        try:
            with torch.no_grad() if device.static else torch.inference_mode():
                return batch(network, prompts, decoding).run(width, length, tick)
        except torch.OutOfMemoryError:
            if width == 1:
                raise
            width //= 2


class _Job:
    def __init__(self, network: Network, prompts: Sequence[Sequence[int]], decoding: Decoding) -> None:
        self._network = network
        self._prompts = prompts
        self._decoding = decoding
        self._random = torch.Generator().manual_seed(decoding.seed)
        self._written: list[list[int]] = [[] for _ in prompts]

    def _choose(self, logits: Tensor) -> list[int]:
        device, temperature = self._network.device, self._decoding.temperature
        if not temperature and logits.is_cpu:
            # numpy's argmax is vectorised, and torch's is not.
            return list(logits.float().numpy().argmax(-1).tolist())
        values, tokens = device.fetch(*logits.float().topk(TOP_K))
        if not temperature:
            return list(tokens[:, 0].tolist())
        chances = (values.nan_to_num() / temperature).softmax(-1).nan_to_num(1.0)
        return list(tokens.gather(1, torch.multinomial(chances, 1, generator=self._random))[:, 0].tolist())


class _Batch(_Job):
    def run(self, width: int, length: int, tick: Tick) -> list[list[int]]:
        prompts, static = self._prompts, self._network.device.static
        slots = Slots(self._network, width, length)
        shared = () if static or len(prompts) == 1 else common_prefix(prompt[:-1] for prompt in prompts)
        if shared:
            slots.share(shared)
        room = length if static else WAVE_TOKENS
        # In this order, prompts that start alike are read in the same wave.
        waiting = deque(sorted(range(len(prompts)), key=lambda index: tuple(prompts[index])))
        active: dict[int, int] = {}
        while waiting or active:
            free = [slot for slot in range(slots.width) if slot not in active]
            # A wave costs at least a step's time, so it waits until it has several slots to fill.
            if waiting and len(free) >= min(len(waiting), max(1, width // 8)):
                wave = Wave(len(shared))
                for slot in free:
                    if not waiting or not wave.add(slot, prompts[waiting[0]], room):
                        break
                    active[slot] = waiting.popleft()
                chosen = dict(zip(wave.paths, self._choose(slots.read(wave, room)), strict=False))
            else:
                if not waiting and not static:
                    self._shrink(slots, active)
                chosen = self._step(slots, active, len(shared))
            for slot, token in chosen.items():
                if not self._decoding.extend(self._written[active[slot]], token):
                    del active[slot]
            tick(len(prompts) - len(waiting) - len(active), len(prompts))
        return self._written

    def _step(self, slots: Slots, active: dict[int, int], shared: int) -> dict[int, int]:
        # An idle slot writes just past the shared tokens, where its next prompt will write again.
        tokens, positions = [0] * slots.width, [shared] * slots.width
        for slot, index in active.items():
            tokens[slot] = self._written[index][-1]
            positions[slot] = len(self._prompts[index]) + len(self._written[index]) - 1
        chosen = self._choose(slots.step(tokens, positions))
        return {slot: chosen[slot] for slot in active}

    @staticmethod
    def _shrink(slots: Slots, active: dict[int, int]) -> None:
        width = len(active) if len(active) <= 2 else round_up(len(active), 4)
        if width < slots.width:
            free = (slot for slot in range(width) if slot not in active)
            moves = list(zip([slot for slot in active if slot >= width], free, strict=False))
            slots.shrink(moves, width)
            for origin, to in moves:
                active[to] = active.pop(origin)


class _PlainBatch(_Job):
    """transformers' own loop, which knows every architecture's cache, with the same choice of tokens."""

    def run(self, width: int, length: int, tick: Tick) -> list[list[int]]:
        order = sorted(range(len(self._prompts)), key=lambda index: len(self._prompts[index]))
        for start in range(0, len(order), width):
            self._generate(order[start : start + width])
            tick(min(start + width, len(order)), len(order))
        return self._written

    def _generate(self, indices: list[int]) -> None:
        going = [True] * len(indices)

        def choose(logits: Tensor) -> list[int | None]:
            chosen = self._choose(logits)
            for row, index in enumerate(indices):
                going[row] = going[row] and self._decoding.extend(self._written[index], chosen[row])
            return [token if goes else None for token, goes in zip(chosen, going, strict=True)]

        run_plain(self._network, [self._prompts[index] for index in indices], self._decoding.limit, choose)


def run_plain(
    network: Network,
    prompts: Sequence[Sequence[int]],
    limit: int,
    choose: Callable[[Tensor], list[int | None]],
) -> None:
    """`choose` gives each row's next token, or None for one that has ended."""
    from transformers import GenerationConfig

    model, handle = network.plain(), network.device.handle
    longest = max(map(len, prompts))
    tokens = torch.tensor([[0] * (longest - len(prompt)) + list(prompt) for prompt in prompts])
    mask = torch.arange(longest) >= torch.tensor([[longest - len(prompt)] for prompt in prompts])
    ended = False

    def force(_: Tensor, logits: Tensor) -> Tensor:
        nonlocal ended
        chosen = choose(logits)
        ended = all(token is None for token in chosen)
        places = torch.tensor([token or 0 for token in chosen], device=handle)
        return torch.full_like(logits, -torch.inf).scatter_(1, places[:, None], 0)

    # The model's own defaults, such as a repetition penalty, would keep it from reciting.
    model.generation_config = GenerationConfig(max_new_tokens=limit, pad_token_id=0)
    model.generate(
        input_ids=tokens.to(handle),
        attention_mask=mask.long().to(handle),
        logits_processor=[force],
        stopping_criteria=[lambda *_, **__: torch.full((len(prompts),), ended, device=handle)],
    )
