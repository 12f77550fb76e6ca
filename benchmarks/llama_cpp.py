"""Generation speed: the engine against llama.cpp's batched benchmark, on random prompts of given lengths."""

import json
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import gguf
import torch
from transformers import AutoModelForCausalLM

from siud.engine.generation import Decoding, generate
from siud.engine.gguf_file import describe_model
from siud.engine.network import Network

from .timing import Rival, rate

PROGRAM = "llama-batched-bench"
TYPES = ("F16", "BF16", "F32")


def find_program(work: Path) -> str:
    """From the PATH, or else installed from conda-forge."""
    own = work / "llama.cpp"
    if found := shutil.which(PROGRAM) or shutil.which(PROGRAM, path=own / "bin"):
        return found
    if not (installer := shutil.which("micromamba") or shutil.which("conda")):
        sys.exit(f"put llama.cpp's {PROGRAM} on the PATH, or micromamba, which can install it")
    package = "llama.cpp" if torch.cuda.is_available() else "llama.cpp=*=cpu*"
    subprocess.run(
        [installer, "create", "-qy", "-p", own, "-c", "conda-forge", package], check=True, stdout=2
    )
    return str(own / "bin" / PROGRAM)


def convert(name: str, kind: str, to: Path) -> Path:
    """A Llama's weights, for timing only: there is no tokenizer, and rotary halves are not interleaved."""
    model: Any = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    config, writer = model.config, gguf.GGUFWriter(to, "llama")
    writer.add_tokenizer_model("none")
    describe_model(writer, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for key, weight in model.named_parameters():
        stored = gguf.GGMLQuantizationType[kind if weight.dim() == 2 else "F32"]
        data = gguf.quantize(weight.detach().numpy(), stored)
        writer.add_tensor(str(names.get_name(key, try_suffixes=(".weight",))), data, raw_dtype=stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return to


def their_rate(program: str, file: Path, batch: int, prompt: int, written: int) -> float:
    threads = torch.get_num_threads()
    options = {"m": file, "c": batch * (prompt + written + 16), "npp": prompt, "ntg": written, "npl": batch}
    options |= {"t": threads, "tb": threads, "-output-format": "jsonl"}
    command = [program, *(part for flag, value in options.items() for part in (f"-{flag}", str(value)))]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    (line,) = (line for line in done.stdout.splitlines() if line.startswith("{"))
    return float(batch * written / json.loads(line)["t"])


def rivals(
    program: str, files: dict[str, Path], network: Network, batch: int, prompt: int, written: int
) -> dict[str, Rival]:
    """Each gives generated tokens a second, the time for the prompts included. No prefix is shared."""
    random = Random(0)
    prompts = [random.choices(range(network.config.vocab_size), k=prompt) for _ in range(batch)]
    # The engine's first token comes with the prompt; llama.cpp's benchmark takes a step for each.
    engine = partial(generate, network, prompts, Decoding(written + 1), width=batch)
    engine()
    return {
        "siud": lambda: rate(batch * written, engine),
        **{
            f"llama.cpp {kind}": partial(their_rate, program, file, batch, prompt, written)
            for kind, file in files.items()
        },
    }
