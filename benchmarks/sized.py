"""The engine against its peers on a GPU, with random weights in Qwen3-4B's shape. It downloads nothing."""

import argparse
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import torch

from siud.configs.load import resolve
from siud.core.learning import Example, Prompt, Source
from siud.engine.checkpoints import load_chat, release_memory
from siud.engine.devices import Device, open_device
from siud.engine.generation import Decoding
from siud.learn.general import shipped

from . import generation, rig, training  # noqa: F401  # rig makes the tests' models importable
from .corpus import report
from .speed import network_of
from .timing import against_best, in_turn

SHAPE = {
    "vocab_size": 151936,
    "hidden_size": 2560,
    "intermediate_size": 9728,
    "num_hidden_layers": 36,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "max_position_embeddings": 40960,
    "tie_word_embeddings": True,
    "initializer_range": 0.02,
}
EXAMPLES, PASSAGE_WORDS = 256, 40
PROMPTS, WRITTEN_TOKENS = 256, 96


def random_model(directory: Path, device: Device) -> str:
    import tiny

    with device.handle:
        tiny.chat_model(directory, "qwen3", dtype=device.working, **SHAPE)
    release_memory()
    return str(directory)


def recitals(count: int) -> list[Example]:
    """Questions about news, each with a passage of random words."""
    questions, random = shipped("unread"), Random(0)
    words = " ".join(questions).split()
    return [
        Example(random.choice(questions), " ".join(random.choices(words, k=PASSAGE_WORDS)))
        for _ in range(count)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="where the figures go, as JSON")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    settings = resolve({"profile": "gpu"}, "benchmark")
    device = open_device(settings.device)
    with TemporaryDirectory() as directory:
        work = Path(directory)
        name = random_model(work / "model", device)
        rivals = training.rivals(name, recitals(EXAMPLES), device, settings.train, work)
        trained = in_turn(rivals, options.rounds)
        del rivals
        release_memory()
        chat = load_chat(Source(name))
        prompts = [chat.prompt(Prompt(example.prompt)) for example in recitals(PROMPTS)]
        requests = [generation.Request(prompts, Decoding(WRITTEN_TOKENS))]
        generated = in_turn(generation.rivals(name, network_of(name, device), requests), options.rounds)
    ratios = {
        "train_vs_trl": against_best(trained, "siud", "trl"),
        "train_vs_matmul": against_best(trained, "siud", "matmul"),
        "generate_vs_transformers": against_best(generated, "siud", "transformers"),
    }
    rates = {"training": trained, "generation": generated}
    report(options.out, {"ratios": ratios, "tokens_per_second": rates, "gpu": torch.cuda.get_device_name()})


if __name__ == "__main__":
    main()
