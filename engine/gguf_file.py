"""A version as a GGUF file, for llama.cpp and Ollama. One tensor is in memory at a time."""

import json
import math
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from safetensors import safe_open
from transformers import AutoConfig

from ..core.errors import ModelError
from .chat import Chat
from .network import head_size

_ARCHITECTURES = {
    "llama": gguf.MODEL_ARCH.LLAMA,
    "mistral": gguf.MODEL_ARCH.LLAMA,
    "qwen2": gguf.MODEL_ARCH.QWEN2,
    "qwen3": gguf.MODEL_ARCH.QWEN3,
}
_F32, _F16 = gguf.GGMLQuantizationType.F32, gguf.GGMLQuantizationType.F16
# llama.cpp splits text by rules that it knows by name. These are tokenizer.json's steps for each.
_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|%s| "
    r"?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_SPLITTERS = {
    ("words",): "gpt-2",
    ("digits", "words"): "smollm",
    (_SPLIT % r"\p{N}", "bytes"): "qwen2",
    (_SPLIT % r"\p{N}{1,3}", "bytes"): "llama-bpe",
}


def write_gguf(version: Path, chat: Chat, kind: str, name: str, to: Path) -> None:
    """`kind` is f16 or q8_0."""
    config = AutoConfig.from_pretrained(version)
    _require_support(config)
    architecture = _ARCHITECTURES[config.model_type]
    writer = gguf.GGUFWriter(to, gguf.MODEL_ARCH_NAMES[architecture])
    writer.add_name(name)
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{kind.upper()}"])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    describe_model(writer, config)
    _describe_tokenizer(writer, chat, config.vocab_size)
    names = gguf.get_tensor_name_map(architecture, config.num_hidden_layers)
    wanted = gguf.GGMLQuantizationType[kind.upper()]
    with safe_open(version / "model.safetensors", "np") as tensors:
        types = {}
        for key in tensors.keys():  # noqa: SIM118
            shape = tensors.get_slice(key).get_shape()
            whole_blocks = shape[-1] % gguf.GGML_QUANT_SIZES[wanted][0] == 0
            types[key] = _F32 if len(shape) == 1 else wanted if whole_blocks else _F16
            if not (own := names.get_name(key, try_suffixes=(".weight", ".bias"))):
                raise ModelError(f"GGUF has no place for this {config.model_type} model's {key}")
            stored = gguf.quant_shape_to_byte_shape(shape, types[key])
            writer.add_tensor_info(own, stored, np.dtype(np.uint8), math.prod(stored), types[key])
        if (factors := _rope_factors(config)) is not None:
            writer.add_tensor_info("rope_freqs.weight", factors.shape, factors.dtype, factors.nbytes)
        try:
            writer.write_header_to_file()
            writer.write_kv_data_to_file()
            writer.write_ti_data_to_file()
            for key, own_type in types.items():
                weight = tensors.get_tensor(key)
                if architecture == gguf.MODEL_ARCH.LLAMA and (".q_proj." in key or ".k_proj." in key):
                    weight = _interleaved(weight, head_size(config))
                writer.write_tensor_data(gguf.quantize(weight, own_type))
            if factors is not None:
                writer.write_tensor_data(factors)
        finally:
            writer.close()


def _require_support(config: Any) -> None:
    kind, other = config.model_type, "use llama.cpp's convert_hf_to_gguf.py on the version's directory"
    if kind not in _ARCHITECTURES:
        raise ModelError(
            f"the architecture {kind} cannot be exported, only {', '.join(_ARCHITECTURES)}; {other}"
        )
    rope, window = config.rope_parameters["rope_type"], getattr(config, "sliding_window", None)
    oddities = {
        f"{rope} rotary scaling": rope != "default" and (rope, kind) != ("llama3", "llama"),
        f"the activation {config.hidden_act}": config.hidden_act != "silu",
        "a sliding window": window and window < config.max_position_embeddings,
    }
    for oddity in (oddity for oddity, found in oddities.items() if found):
        raise ModelError(f"a {kind} model with {oddity} cannot be exported; {other}")


def describe_model(writer: gguf.GGUFWriter, config: Any) -> None:
    writer.add_vocab_size(config.vocab_size)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_key_length(head_size(config))
    writer.add_value_length(head_size(config))
    writer.add_rope_dimension_count(head_size(config))
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_sampling_temp(0.0)


def _interleaved(weight: Any, size: int) -> Any:
    """transformers rotates a head's two halves against each other, and llama.cpp's Llama its neighbours."""
    return weight.reshape(-1, 2, size // 2, *weight.shape[1:]).swapaxes(1, 2).reshape(weight.shape)


def _rope_factors(config: Any) -> Any:
    """By how much Llama 3's scaling slows each frequency."""
    from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

    if (rope := config.rope_parameters)["rope_type"] == "default":
        return None
    size = head_size(config)
    scaled = ROPE_INIT_FUNCTIONS[rope["rope_type"]](config)[0].numpy()
    return (rope["rope_theta"] ** -(np.arange(0, size, 2) / size) / scaled).astype(np.float32)


def _step(step: dict[str, Any]) -> str:
    match step:
        case {"type": "ByteLevel", "add_prefix_space": False, "use_regex": splits}:
            return "words" if splits else "bytes"
        case {"type": "Digits", "individual_digits": True}:
            return "digits"
        case {"type": "Split", "pattern": {"Regex": str(pattern)}}:
            return pattern
    return ""


def _describe_tokenizer(writer: gguf.GGUFWriter, chat: Chat, size: int) -> None:
    tokenizer = chat.tokenizer
    whole = json.loads(tokenizer.backend_tokenizer.to_str())
    first = whole["pre_tokenizer"] or {}
    splitter = _SPLITTERS.get(tuple(map(_step, first.get("pretokenizers", [first]))))
    if whole["model"]["type"] != "BPE" or not splitter:
        raise ModelError(
            f"this model's tokenizer ({type(tokenizer).__name__}) cannot be "
            "exported, only those of GPT-2, SmolLM, "
            "Qwen and Llama 3; use llama.cpp's convert_hf_to_gguf.py on the version's directory"
        )
    texts = {number: text for text, number in tokenizer.get_vocab().items()}
    kinds = dict.fromkeys(texts, gguf.TokenType.NORMAL) | {
        number: gguf.TokenType.CONTROL if token.special else gguf.TokenType.USER_DEFINED
        for number, token in tokenizer.added_tokens_decoder.items()
    }
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitter)
    writer.add_token_list([texts.get(number, f"[PAD{number}]") for number in range(size)])
    writer.add_token_types([kinds.get(number, gguf.TokenType.UNUSED) for number in range(size)])
    writer.add_token_merges([" ".join(pair) for pair in whole["model"]["merges"]])
    writer.add_eos_token_id(chat.end)
    writer.add_bos_token_id(chat.end if tokenizer.bos_token_id is None else tokenizer.bos_token_id)
    writer.add_add_bos_token(chat.opens_with_bos)
    writer.add_chat_template(tokenizer.get_chat_template())
