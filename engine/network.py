"""A loaded model's forward pass, by the fastest path that fits it.

| path | for | how |
| fused | Llama-like models on a CPU | fused.py's layers, on the same weights |
| packed | the architectures below, on any device | transformers' layers with attention.py's callbacks |
| plain | everything else | transformers as it comes, one example a row |
"""

import math
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface

from ..core.errors import ModelError
from .attention import Attend, within_pack
from .devices import Device
from .fused import FusedModel, fusable
from .kernels import cross_entropy
from .packing import Pack, round_up

# Each is tested against plain transformers. Their layers mix tokens by softmax attention and nothing else.
PACKABLE = frozenset({"gemma", "gemma3_text", "llama", "mistral", "phi3", "qwen2", "qwen3", "smollm3"})
ODDS_TOKENS = 16


def _by_callback(
    module: Any, queries: Tensor, keys: Tensor, values: Tensor, _: Tensor | None, **options: Any
) -> tuple[Tensor, None]:
    scale = options.get("scaling") or queries.shape[-1] ** -0.5
    # Under autocast the rotary embedding can leave queries and keys in fp32.
    queries, keys = queries.to(values.dtype), keys.to(values.dtype)
    return options["attend"](module.layer_idx, queries, keys, values, scale), None


AttentionInterface.register("siud", _by_callback)


def head_size(config: Any) -> int:
    return int(getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads)


class Network:
    def __init__(self, model: Any, device: Device, *, fuse: bool = True) -> None:
        self.model = model
        self.device = device
        self.dtype: torch.dtype = model.get_input_embeddings().weight.dtype
        self.config = model.config.get_text_config()
        self._own_attention = model.config._attn_implementation
        self._fused = None
        if fuse and device.handle.type == "cpu" and fusable(model):
            self._fused = FusedModel(model, release=self.packs(math.inf))

    @property
    def fused(self) -> bool:
        return self._fused is not None

    def packs(self, length: float) -> bool:
        """Whether sequences this long may leave the plain path. The callbacks know no sliding window."""
        rope = getattr(self.config, "rope_parameters", None) or {}
        limits = [getattr(self.config, "sliding_window", None)]
        if rope.get("rope_type") in ("longrope", "dynamic"):
            limits.append(rope.get("original_max_position_embeddings", self.config.max_position_embeddings))
        fits = self.model.config.model_type in PACKABLE and all(length <= (n or length) for n in limits)
        if self.device.static and not fits:
            raise ModelError(
                f"a {self.model.config.model_type} model cannot run {length} tokens in the shapes a TPU "
                f"needs; use one of {', '.join(sorted(PACKABLE))} with a longer attention window, or a GPU"
            )
        return fits

    def plain(self) -> Any:
        self.model.config._attn_implementation = self._own_attention
        return self.model

    def logits(
        self, tokens: Tensor, positions: Tensor, attend: Attend | None, places: Tensor | None
    ) -> Tensor:
        """Logits at `places`, counted through the rows, or everywhere. No callback means the plain path."""
        if attend and self._fused:
            return self._fused.head.forward(self._fused.states(tokens, positions, attend, places))
        options: dict[str, Any] = {}
        if attend:
            self.model.config._attn_implementation = "siud"
            options = {"position_ids": positions, "attend": attend}
        else:
            self.plain()

        def narrow(_: Any, inputs: tuple[Tensor, ...]) -> Tensor:
            hidden = inputs[0].flatten(0, 1)
            return (hidden if places is None else hidden.index_select(0, places))[None]

        # The adapter's weights are fp32; this multiplies them in the model's own dtype.
        mixed = torch.autocast(tokens.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16)
        with self.model.get_output_embeddings().register_forward_pre_hook(narrow), mixed:
            logits: Tensor = self.model(input_ids=tokens, use_cache=False, **options).logits[0]
        return logits

    def at_targets(self, pack: Pack) -> Tensor:
        """The logits at each target, followed by filler up to one of a few lengths."""
        return self.logits(*self._inputs(pack))

    def _inputs(self, pack: Pack) -> tuple[Tensor, Tensor, Attend | None, Tensor]:
        shape, handle = pack.shape, self.device.handle
        count = len(pack.tokens) if self.device.static else round_up(len(pack.places), 16)
        tokens, positions = (
            torch.tensor(values).view(shape.rows, -1).to(handle) for values in (pack.tokens, pack.positions)
        )
        places = torch.tensor(pack.places + [0] * (count - len(pack.places))).to(handle)
        attend = None if shape.alone else within_pack(pack, self.dtype, handle)
        return tokens, positions, attend, places

    @torch.no_grad()
    def show_adapters_inputs(self, pack: Pack, watcher: Callable[[Tensor, Tensor], None]) -> None:
        """Run a pack, and call `watcher` with each adapter's A and what that reads."""
        tokens, positions, attend, places = self._inputs(pack)
        with ExitStack() as undo:
            if attend and self._fused:
                self._fused.watch(watcher)
                undo.callback(self._fused.watch, None)
                self._fused.states(tokens, positions, attend, None)
                return
            for module in self.model.modules():
                if hasattr(module, "lora_A") and "default" in module.lora_A:
                    # Looked up now: during a pass, FSDP2 puts a gathered copy in the weight's place.
                    weight = module.lora_A["default"].weight
                    hook = module.register_forward_pre_hook(lambda _, read, a=weight: watcher(a, read[0]))
                    undo.enter_context(hook)
            self.logits(tokens, positions, attend, places[:1])

    def losses(self, pack: Pack) -> Tensor:
        """The cross-entropy at each target, followed by filler."""
        inputs, positions, attend, places = self._inputs(pack)
        targets = [*pack.targets, *[()] * (len(places) - len(pack.targets))]
        rows = [[*odds, *[(0, 0.0)] * (ODDS_TOKENS - len(odds))] for odds in targets]
        tokens, shares = (
            torch.tensor([[pair[side] for pair in row] for row in rows]).to(self.device.handle)
            for side in (0, 1)
        )
        if attend and self._fused:
            states = self._fused.states(inputs, positions, attend, places)
            return self._fused.head.cross_entropy(states, tokens, shares)
        logits = self.logits(inputs, positions, attend, places)
        return cross_entropy(logits.log_softmax(-1, dtype=torch.float32).gather(1, tokens), shares)[0]
