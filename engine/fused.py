"""A Llama-like decoder for CPUs, on the weights that transformers loaded and peft's own parameters.

A small model's time goes to the many small operations between its matmuls. This path does the same
arithmetic in far fewer, at the price of knowing the architecture; tests hold it to transformers' results.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .attention import Attend
from .kernels import gated, rms_norm, rotate
from .projections import Head, Projection

type Norm = Callable[[Tensor], Tensor]


def fusable(model: Any) -> bool:
    config = model.config
    return config.model_type in ("llama", "mistral", "qwen2", "qwen3") and config.hidden_act == "silu"


def _norm(module: Any) -> Norm:
    weight, epsilon = module.weight.data, module.variance_epsilon
    return lambda states: rms_norm(states, weight, epsilon)


@dataclass(frozen=True)
class _Layer:
    before_attention: Norm
    qkv: Projection
    head_norm: Tensor | None
    """Qwen3 normalises each query and key head; these are the weights for all of them."""
    output: Projection
    before_mlp: Norm
    gate_up: Projection
    down: Projection


class FusedModel:
    def __init__(self, model: Any, *, release: bool) -> None:
        """With `release`, transformers' own layers cannot be run afterwards."""
        decoder = model.model
        if release:
            # Any weight left in the mapped file would keep all of that file's pages in memory.
            matrices = {weight for weight in decoder.layers.parameters() if weight.dim() == 2}
            for weight in set(model.parameters()) - matrices:
                weight.data = weight.data.clone()
        self._embed = decoder.embed_tokens
        self._rotary = decoder.rotary_emb
        self._heads = model.config.num_attention_heads
        self._shared = model.config.num_key_value_heads
        self._size = decoder.layers[0].self_attn.head_dim
        self._epsilon = model.config.rms_norm_eps
        self._layers = [self._fuse(layer, release) for layer in decoder.layers]
        self._final = _norm(decoder.norm)
        self.head = Head(model.lm_head.weight.data, trains=bool(self._layers[-1].qkv.lora_a))

    def _fuse(self, layer: Any, release: bool) -> _Layer:
        attention, mlp = layer.self_attn, layer.mlp
        head_norm = None
        if hasattr(attention, "q_norm"):
            each = [attention.q_norm.weight] * self._heads + [attention.k_norm.weight] * self._shared
            head_norm = torch.stack(each)
        return _Layer(
            _norm(layer.input_layernorm),
            Projection([attention.q_proj, attention.k_proj, attention.v_proj], release=release),
            head_norm,
            Projection([attention.o_proj], release=release),
            _norm(layer.post_attention_layernorm),
            Projection([mlp.gate_proj, mlp.up_proj], release=release),
            Projection([mlp.down_proj], release=release),
        )

    def watch(self, watcher: Callable[[Tensor, Tensor], None] | None) -> None:
        for layer in self._layers:
            for projection in (layer.qkv, layer.output, layer.gate_up, layer.down):
                projection.watch = watcher

    def states(self, tokens: Tensor, positions: Tensor, attend: Attend, places: Tensor | None) -> Tensor:
        """What the head reads."""
        batch, length = tokens.shape
        heads, shared, size = self._heads, self._shared, self._size
        states = self._embed(tokens.flatten())
        cos, sin = (part[:, :, None] for part in self._rotary(states, positions))
        sin = torch.cat([-sin[..., : size // 2], sin[..., size // 2 :]], -1)
        for number, layer in enumerate(self._layers):
            qkv = layer.qkv(layer.before_attention(states)).view(batch, length, -1, size)
            turned, values = qkv.split_with_sizes([heads + shared, shared], 2)
            if layer.head_norm is not None:
                turned = rms_norm(turned, layer.head_norm, self._epsilon)
            queries, keys = rotate(turned, cos, sin).transpose(1, 2).split_with_sizes([heads, shared], 1)
            mixed = attend(number, queries, keys, values.transpose(1, 2), size**-0.5)
            mixed = mixed.reshape(batch * length, -1)
            if layer is self._layers[-1] and places is not None:
                # No later layer attends to the other tokens.
                states, mixed = states.index_select(0, places), mixed.index_select(0, places)
            states = states + layer.output(mixed)
            states = states + layer.down(gated(layer.gate_up(layer.before_mlp(states))))
        return self._final(states)
