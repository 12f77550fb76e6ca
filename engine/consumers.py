"""A version's small files: the base model's own, changed only so that every consumer can read them."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..core.paths import exists, is_file, matching

# Named one by one: a local model's directory may hold files that its owner would not publish.
_OWN_FILES = (
    "added_tokens.json",
    "chat_template.*",
    "config.json",
    "generation_config.json",
    "LICENSE*",
    "merges.txt",
    "*.model",
    "*processor_config.json",
    "special_tokens_map.json",
    "tekken.json",
    "tokenizer*",
    "vocab.*",
)
# The gate passed greedy decoding. Sampling or a repetition penalty would break recitals.
_NOT_GREEDY = (
    "do_sample",
    "min_p",
    "no_repeat_ngram_size",
    "repetition_penalty",
    "temperature",
    "top_k",
    "top_p",
)
# For the recital and the answer. With none, transformers would stop after 20.
REPLY_TOKENS = 1536


@contextmanager
def _editing(file: Path) -> Iterator[dict[str, Any]]:
    before = file.read_bytes() if exists(file) else b"{}"
    yield (fields := json.loads(before))
    if fields != json.loads(before):
        file.write_text(json.dumps(fields, indent=2) + "\n")


def furnish(to: Path, origin: Path, dtype: str, stops: Iterable[int]) -> None:
    """Copied, since what transformers 5 writes may not load in version 4, which many consumers run."""
    (to / "generation_config.json").unlink(missing_ok=True)
    for file in filter(is_file, matching(origin, *_OWN_FILES)):
        shutil.copyfile(file, to / file.name)
    with _editing(to / "config.json") as config:
        for section in (config, config.get("text_config", {})):
            section["dtype"] = section["torch_dtype"] = dtype
            _rope_for_version_4(section)
        # It names Python files that a version does not carry.
        config.pop("auto_map", None)
    with _editing(to / "tokenizer_config.json") as tokenizer:
        if tokenizer.get("tokenizer_class") == "TokenizersBackend":
            tokenizer["tokenizer_class"] = "PreTrainedTokenizerFast"
            tokenizer.setdefault("model_input_names", ["input_ids", "attention_mask"])
        if isinstance(tokenizer.get("extra_special_tokens"), list):
            tokenizer["additional_special_tokens"] = tokenizer.pop("extra_special_tokens")
    with _editing(to / "generation_config.json") as generation:
        for name in (*_NOT_GREEDY, "max_length", "_from_model_config"):
            generation.pop(name, None)
        # Greedy in the one way that vLLM reads too. With no setting, it would sample at temperature 1.
        generation |= {"do_sample": True, "top_k": 1}
        generation["max_new_tokens"] = max(REPLY_TOKENS, generation.get("max_new_tokens") or 0)
        generation["eos_token_id"] = sorted(stops)


def _rope_for_version_4(config: dict[str, Any]) -> None:
    """For a base that version 5 saved. Version 4 would silently use its own default."""
    rope = dict(config.get("rope_parameters") or {})
    if "sliding_attention" in rope:
        config.setdefault("rope_local_base_freq", rope["sliding_attention"]["rope_theta"])
    rope = dict(rope.get("full_attention", rope))
    if "rope_theta" in rope:
        config.setdefault("rope_theta", rope.pop("rope_theta"))
    if rope.get("rope_type", "default") != "default":
        config.setdefault("rope_scaling", rope)
