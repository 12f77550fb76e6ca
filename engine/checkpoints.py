"""Reading models, and writing a candidate: fp32 weights beside the base model's own files."""

import ctypes
import gc
import hashlib
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub.utils.tqdm import enable_progress_bars
from peft import LoraConfig, get_peft_model
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from transformers.utils.hub import cached_file

from ..core.errors import ModelError, brief
from ..core.learning import Fade, Source
from ..core.paths import matching
from .chat import Chat
from .consumers import furnish

transformers.logging.set_verbosity_error()
# A bar for a download, but none for every model that is read from disk.
transformers.logging.disable_progress_bar()
if not os.environ.get("HF_HUB_DISABLE_PROGRESS_BARS"):
    enable_progress_bars()

# LoRA's alpha over its rank. Tuned on news briefs: a large scale with a modest rate memorises fastest.
ADAPTER_SCALE = 4
# While it builds a model, transformers swaps the default dtype and a method of all models, for all threads.
BUILDING = threading.Lock()


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Name the model in whatever goes wrong. The libraries raise many types for a missing or damaged one."""
    try:
        yield
    except (ModelError, torch.OutOfMemoryError):
        raise
    except Exception as error:
        raise ModelError(
            f"model {name} could not be loaded ({brief(error)}); "
            "check its name in siud.toml, and that it is on this disk or can be downloaded"
        ) from error


def directory(source: Source) -> Path:
    with loading(source.name):
        return Path(str(cached_file(source.name, "config.json", revision=source.revision))).parent


def pin(source: Source) -> Source:
    """The model with its revision, so that every later stage is compared with the same base."""
    # As transformers tells the two apart: a hub's name holds in a directory that cannot be read, too.
    if not os.path.isdir(source.name):  # noqa: PTH112
        return Source(source.name, directory(source).name)
    digest = hashlib.sha256()
    for file in matching(Path(source.name), "*.safetensors", "pytorch*.bin"):
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    pinned = Source(source.name, digest.hexdigest())
    if source.revision not in (None, pinned.revision):
        raise ModelError(f"the weights in {source.name} are not those of the first stage; put those back")
    return pinned


def load(source: Source, dtype: torch.dtype | None) -> tuple[Any, Chat]:
    """A frozen model in main memory. With no dtype, in the one that its config states."""
    with loading(source.name), BUILDING:
        options: dict[str, Any] = {"revision": source.revision, "trust_remote_code": False}
        tokenizer = AutoTokenizer.from_pretrained(source.name, **options)
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            source.name, dtype=dtype or "auto", output_loading_info=True, **options
        )
        model, report = loaded
        if report["missing_keys"]:
            raise ModelError(f"model {source.name} lacks weights, such as {min(report['missing_keys'])}")
        eos = model.generation_config.eos_token_id
        chat = Chat(tokenizer, source.name, eos if isinstance(eos, list) else [eos])
    return model.eval().requires_grad_(False), chat


def load_parent(parent: Source, dtype: torch.dtype, fade: Fade | None) -> tuple[Any, Chat]:
    model, chat = load(parent, dtype)
    if fade:
        # In fp32, since bf16 would round a small fade away. In its file's dtype, a model is only mapped.
        exact = model if dtype == torch.float32 else load(parent, torch.float32)[0]
        base, _ = load(fade.base, None)
        for name, weight in model.named_parameters():
            weight.data.copy_(exact.get_parameter(name).lerp(base.get_parameter(name).float(), fade.share))
        del exact, base
        release_memory()
    return model, chat


def load_chat(source: Source) -> Chat:
    with loading(source.name):
        return Chat(AutoTokenizer.from_pretrained(source.name, trust_remote_code=False), source.name)


def count_weights(source: Source) -> int:
    """From its config alone, so that nothing large is downloaded or loaded."""
    with loading(source.name), torch.device("meta"):
        config = AutoConfig.from_pretrained(source.name, trust_remote_code=False)
        return int(AutoModelForCausalLM.from_config(config).num_parameters())


def not_finite(directory: Path) -> str | None:
    """The name of a weight that has NaN or infinity in it. One tensor is in memory at a time."""
    for file in matching(directory, "*.safetensors"):
        try:
            with safe_open(file, "pt") as tensors:
                for name in tensors.keys():  # noqa: SIM118
                    if not tensors.get_tensor(name).isfinite().all():
                        return str(name)
        except SafetensorError as error:
            raise ModelError(f"{file.name} cannot be read ({brief(error)})") from error
    return None


def adapter_config(model: Any, rank: int) -> LoraConfig:
    """Every linear layer but the head, a vision tower's, and those of the lowest third of the decoder.

    On news briefs, sparing those kept the model's old facts far better, and their backward pass is saved.
    """
    lowest = "|".join(map(str, range(model.config.get_text_config().num_hidden_layers // 3))) or "none"
    spared = rf".*(\.(layers|h|blocks)\.({lowest})\.|vision|multi_modal|audio).*"
    targets: str | list[str] = "all-linear"
    if any("experts" in name for name, _ in model.named_parameters()):
        # peft would give each expert of every layer an adapter of its own: billions of weights in all.
        linear = (name for name, module in model.named_modules() if isinstance(module, torch.nn.Linear))
        targets = sorted(
            {name.rpartition(".")[2] for name in linear if "attn" in name or "attention" in name}
        )
    return LoraConfig(r=rank, lora_alpha=ADAPTER_SCALE * rank, target_modules=targets, exclude_modules=spared)


def add_adapter(model: Any, rank: int) -> Any:
    """A fresh adapter, in fp32."""
    return get_peft_model(model, adapter_config(model, rank)).eval()


def release_memory() -> None:
    """A stage loads several models in turn, and has memory for one."""
    gc.collect()
    if torch.cuda.is_initialized():
        torch.cuda.empty_cache()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def merged(model: Any, adapter: dict[str, Tensor], rank: int) -> Any:
    adapted = add_adapter(model, rank)
    fresh = {name: weight for name, weight in adapted.named_parameters() if weight.requires_grad}
    if fresh.keys() != adapter.keys() or any(fresh[name].shape != adapter[name].shape for name in fresh):
        raise ModelError(f"the adapter does not match the layers of {model.name_or_path}")
    for name, weight in fresh.items():
        weight.data.copy_(adapter[name])
    return adapted.merge_and_unload()


def save_adapter(adapter: dict[str, Tensor], rank: int, file: Path) -> None:
    save_file(adapter, file, {"rank": str(rank)})


def with_adapter(model: Any, file: Path) -> Any:
    with loading(str(file)), safe_open(file, "pt") as saved:
        return merged(model, load_file(file), int(saved.metadata()["rank"]))


def save_merged(
    parent: Source, fade: Fade | None, adapter: dict[str, Tensor], rank: int, dtype: torch.dtype, to: Path
) -> None:
    """Weights stay fp32, since bf16 would round much of an adapter away. `dtype` is what loaders cast to."""
    model, chat = load_parent(parent, torch.float32, fade)
    model = merged(model, adapter, rank)
    # The base's own file replaces this one; transformers refuses to save some that it loads.
    model.generation_config = transformers.GenerationConfig()
    # One file: a consumer that opened several through the link could get them from two versions.
    model.save_pretrained(to, max_shard_size=sys.maxsize)
    furnish(to, directory(parent), str(dtype).removeprefix("torch."), chat.stops)
