"""Decoding for callers that come and go: each gets its tokens as they are written, and all share a batch."""

import threading
from collections import deque
from collections.abc import Generator, Sequence
from queue import SimpleQueue

import torch
from torch import Tensor

from ..core.errors import ModelError, brief
from ..core.reply import Sampling
from .generation import WAVE_TOKENS, run_plain
from .network import Network
from .slots import Slots, Wave, bytes_per_token

# Below this, dividing by it overflows.
LEAST_TEMPERATURE = 1e-4
# Few replies are longer.
USUAL_TOKENS = 256


class _Stream:
    def __init__(self, prompt: Sequence[int], limit: int, stops: frozenset[int], sampling: Sampling) -> None:
        self.tokens = list(prompt)
        self.left = limit
        self.out: SimpleQueue[int | Exception | None] = SimpleQueue()
        self._stops = stops
        self._sampling = sampling
        self._random = torch.Generator()
        if sampling.seed is None:
            self._random.seed()
        else:
            self._random.manual_seed(sampling.seed % 2**63)

    def advance(self, logits: Tensor) -> int | None:
        """The token that was chosen, if the stream goes on."""
        token = self._choose(logits)
        if token in self._stops:
            self.left = 0
        elif self.left > 0:
            self.left -= 1
            self.tokens.append(token)
            self.out.put(token)
        if self.left > 0:
            return token
        self.out.put(None)
        return None

    def _choose(self, logits: Tensor) -> int:
        if self._sampling.temperature < LEAST_TEMPERATURE:
            return int(logits.numpy().argmax())
        chances, tokens = (logits / self._sampling.temperature).softmax(0).sort(descending=True)
        chances[1:][chances.cumsum(0)[:-1] >= self._sampling.top_p] = 0
        return int(tokens[torch.multinomial(chances, 1, generator=self._random)])


class Streams:
    """Its thread lives only while there is work, so a model that nobody refers to can be freed."""

    def __init__(self, network: Network, width: int, length: int) -> None:
        self._network = network
        self._width = width
        self._packs = network.packs(length)
        self._room = network.device.cache_bytes() // bytes_per_token(network) if self._packs else 0
        self._lock = threading.Lock()
        self._waiting: deque[_Stream] = deque()
        self._active: list[_Stream] = []
        self._running = False
        self.widest = 0
        """The most sequences that have shared a step."""

    def tokens(
        self, prompt: Sequence[int], limit: int, stops: frozenset[int], sampling: Sampling
    ) -> Generator[int]:
        """Closing it gives up the rest."""
        stream = _Stream(prompt, limit, stops, sampling)
        with self._lock:
            self._waiting.append(stream)
            if not self._running:
                self._running = True
                threading.Thread(target=self._run).start()
        try:
            while (token := stream.out.get()) is not None:
                if isinstance(token, Exception):
                    raise ModelError(f"the model failed while writing ({brief(token)})") from token
                yield token
        finally:
            stream.left = 0

    def _run(self) -> None:
        while True:
            with self._lock:
                self._running = bool(self._waiting)
                if not self._running:
                    return
            try:
                with torch.inference_mode():
                    self._run_packed() if self._packs else self._run_plain()
            except Exception as error:
                for stream in self._active or [self._waiting.popleft()]:
                    stream.out.put(error)
            self._active = []

    def _run_packed(self) -> None:
        active, slots = self._active, Slots(self._network, 0, None)
        while active or self._waiting:
            wave, first = Wave(0), len(active)
            while (
                self._waiting
                and self._has_room(self._waiting[0])
                and wave.add(len(active), self._waiting[0].tokens, WAVE_TOKENS)
            ):
                active.append(self._waiting.popleft())
            if wave.paths:
                slots.widen(len(active))
                self._advance(slots, first, slots.read(wave, WAVE_TOKENS))
            if active:
                self.widest = max(self.widest, len(active))
                places = [len(stream.tokens) - 1 for stream in active]
                self._advance(slots, 0, slots.step([stream.tokens[-1] for stream in active], places))

    def _has_room(self, stream: _Stream) -> bool:
        """Every slot is as long as the longest. One stream alone always runs."""
        together = [*self._active, stream]
        longest = max(len(one.tokens) + min(one.left, USUAL_TOKENS) for one in together)
        return len(together) == 1 or (len(together) <= self._width and len(together) * longest <= self._room)

    def _advance(self, slots: Slots, first: int, logits: Tensor) -> None:
        """From the last slot down, so that the one moved into a finished slot has had its turn."""
        active, rows = self._active, logits.float().cpu()
        for slot in reversed(range(first, len(active))):
            if active[slot].advance(rows[slot - first]) is None:
                active[slot] = active[-1]
                active.pop()
                slots.shrink([(len(active), slot)] * (slot < len(active)), len(active))

    def _run_plain(self) -> None:
        """Nobody joins such a batch once it has begun."""
        while self._waiting and len(self._active) < self._width:
            self._active.append(self._waiting.popleft())
        self.widest = max(self.widest, len(self._active))
        run_plain(
            self._network,
            [stream.tokens for stream in self._active],
            max(1, *(stream.left for stream in self._active)),
            lambda logits: [
                s.advance(row) for s, row in zip(self._active, logits.float().cpu(), strict=True)
            ],
        )
