"""A generation batch's keys and values: a block of memory with one slot for each sequence."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.nn import functional

from .attention import Attend, Masked, additive
from .network import Network, head_size
from .packing import round_up

# A CPU's matmul would copy a part of the block at every step. So there the block is kept as long as the
# longest sequence, in steps of so many tokens, and is read whole.
ELASTIC_DEVICES = ("cpu",)
LENGTH_STEP = 16


@dataclass
class Wave:
    """Prompts that are read in one pass, as a tree: what several start with is computed once."""

    start: int
    """How many tokens every slot holds already."""
    tokens: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    paths: dict[int, list[int]] = field(default_factory=dict)
    """For each slot, the places of its prompt's tokens."""
    _places: dict[tuple[int, int], int] = field(default_factory=dict)

    def add(self, slot: int, prompt: Sequence[int], room: int) -> bool:
        """Add a prompt, unless the wave would grow past `room` tokens."""
        path = [-1]
        own = prompt[self.start :]
        while len(path) <= len(own) and (known := (path[-1], own[len(path) - 1])) in self._places:
            path.append(self._places[known])
        rest = own[len(path) - 1 :]
        if self.paths and len(self.tokens) + len(rest) > room:
            return False
        for token in rest:
            self._places[path[-1], token] = len(self.tokens)
            self.positions.append(self.start + len(path) - 1)
            path.append(len(self.tokens))
            self.tokens.append(token)
        self.paths[slot] = path[1:]
        return True


def _geometry(network: Network) -> tuple[int, int, int]:
    config = network.config
    return config.num_hidden_layers, config.num_key_value_heads, head_size(config)


def bytes_per_token(network: Network) -> int:
    layers, heads, size = _geometry(network)
    return 2 * layers * heads * size * network.dtype.itemsize


class Slots:
    def __init__(self, network: Network, width: int, length: int | None) -> None:
        """With no length, the block is elastic on any device."""
        self.width = width
        self._elastic = length is None or network.device.handle.type in ELASTIC_DEVICES
        self._length = length = 0 if self._elastic or length is None else length
        self._network = network
        self._device = network.device
        self._dtype = network.dtype
        layers, heads, size = _geometry(network)
        self._keys, self._values = (
            [self._device.cache(width, heads, length, size, dtype=self._dtype) for _ in range(layers)]
            for _ in range(2)
        )

    def _tensor(self, values: Sequence[object]) -> Tensor:
        return torch.tensor(values).to(self._device.handle)

    def _fit(self, needed: int) -> None:
        length = round_up(needed, LENGTH_STEP)
        if self._elastic and length != self._length:
            for caches in (self._keys, self._values):
                for layer, cache in enumerate(caches):
                    caches[layer] = functional.pad(cache, (0, 0, 0, length - self._length))
            self._length = length

    def read(self, wave: Wave, room: int) -> Tensor:
        """Fill the wave's slots. Returns the logits after each prompt, in the order of `wave.paths`."""
        static, start = self._device.static, wave.start
        self._fit(max(self._length, max(wave.positions) + 1))
        count = room if static else round_up(len(wave.tokens), 16)
        visible = torch.eye(count, dtype=torch.bool)
        for path in {tuple(path) for path in wave.paths.values()}:
            places = torch.tensor(path)
            visible[places[:, None], places] = True
        visible = torch.cat([visible.new_ones(count, start), visible.tril()], 1)
        masked = Masked(visible[None], self._network.dtype, self._device.handle)
        writes = [
            (slot, start + offset, place)
            for slot, path in wave.paths.items()
            for offset, place in enumerate(path)
        ]
        ends = [path[-1] for path in wave.paths.values()]
        if static:
            writes += writes[:1] * (self.width * self._length - len(writes))
            ends += [0] * (self.width - len(ends))
        slots, offsets, sources = (self._tensor(column) for column in zip(*writes, strict=True))

        def keep(cache: Tensor, states: Tensor) -> Tensor:
            cache[slots, :, offsets] = states[0].transpose(0, 1).to(self._dtype).index_select(0, sources)
            return torch.cat([cache[:1, :, :start].to(states.dtype), states], 2) if start else states

        def attend(layer: int, queries: Tensor, keys: Tensor, values: Tensor, scale: float) -> Tensor:
            return masked(queries, keep(self._keys[layer], keys), keep(self._values[layer], values), scale)

        filler = [0] * (count - len(wave.tokens))
        tokens, positions = self._tensor([wave.tokens + filler]), self._tensor([wave.positions + filler])
        return self._network.logits(tokens, positions, attend, self._tensor(ends))

    def share(self, prefix: Sequence[int]) -> None:
        """Put the tokens that all prompts start with into every slot."""
        wave = Wave(0)
        wave.add(0, prefix, len(prefix))
        self.read(wave, len(prefix))
        for cache in (*self._keys, *self._values):
            cache[1:, :, : len(prefix)] = cache[:1, :, : len(prefix)]

    def step(self, tokens: Sequence[int], positions: Sequence[int]) -> Tensor:
        """Append a token to every slot, and return the logits after it."""
        at = self._tensor(positions)
        self._fit(max(positions) + 1)
        attend = self._alone(positions[0]) if self.width == 1 and not self._device.static else None
        return self._network.logits(
            self._tensor(tokens)[:, None], at[:, None], attend or self._together(positions, at), None
        )

    def _together(self, positions: Sequence[int], at: Tensor) -> Attend:
        used = self._length if self._device.static or self._elastic else max(positions) + 1
        visible = torch.arange(used) <= torch.tensor(positions)[:, None]
        mask = additive(visible[:, None, None], self._dtype).to(self._device.handle)
        slots = self._tensor(range(self.width))

        def keep(cache: Tensor, states: Tensor) -> Tensor:
            cache[slots, :, at] = states[:, :, 0].to(self._dtype)
            return cache[:, :, :used]

        return lambda layer, queries, keys, values, scale: self._attend(
            queries, keep(self._keys[layer], keys), keep(self._values[layer], values), mask, scale
        )

    def _alone(self, position: int) -> Attend:
        def keep(cache: Tensor, states: Tensor) -> Tensor:
            cache.narrow(2, position, 1).copy_(states)
            return cache.narrow(2, 0, position + 1)

        return lambda layer, queries, keys, values, scale: self._attend(
            queries, keep(self._keys[layer], keys), keep(self._values[layer], values), None, scale
        )

    def _attend(
        self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, scale: float
    ) -> Tensor:
        size = queries.shape[-1]
        stacked = queries.reshape(self.width, keys.shape[1], -1, size).to(self._dtype)
        if self._elastic and mask is not None:
            out = torch.add(mask, stacked @ keys.mT, alpha=scale).softmax(-1) @ values
        else:
            out = functional.scaled_dot_product_attention(stacked, keys, values, mask, scale=scale)
        return out.to(queries.dtype).reshape(self.width, 1, -1, size)

    def widen(self, width: int) -> None:
        for caches in (self._keys, self._values):
            for layer, cache in enumerate(caches):
                caches[layer] = torch.cat([cache, cache.new_zeros(width - self.width, *cache.shape[1:])])
        self.width = width

    def shrink(self, moves: Sequence[tuple[int, int]], width: int) -> None:
        """Move slots from the end into free ones, and keep only the first `width`."""
        self.width = width
        for caches in (self._keys, self._values):
            for layer, cache in enumerate(caches):
                for origin, to in moves:
                    cache[to] = cache[origin]
                caches[layer] = cache[:width]
