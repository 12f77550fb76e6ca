"""The engine against its peers, on a real stage's examples and prompts. docs/speed.md has the method."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import mean
from tempfile import TemporaryDirectory
from unittest.mock import patch

import torch

from siud.configs.load import resolve
from siud.configs.schema import ClusterSettings, TrainSettings
from siud.core.articles import Passage
from siud.core.learning import Example, Source
from siud.core.progress import unheard
from siud.daemon.plan import Plan
from siud.daemon.steps import Steps
from siud.daemon.supervisor import worker_environment
from siud.engine import checkpoints
from siud.engine.devices import Device, open_device
from siud.engine.generation import generate
from siud.engine.model import open_model
from siud.engine.network import Network
from siud.replay.recover import Recovered
from siud.replay.regenerate import regenerate

from . import generation, llama_cpp, training
from .corpus import Brief, arguments, read_briefs, report
from .generation import Request
from .timing import against_best, in_turn

BRIEFS = 32
# A sample keeps the slowest peer's rounds short.
SELF_PROMPTED_BRIEFS, EXAMPLES = 8, 96


def real_stage(
    name: str, briefs: list[Brief], device: Device, work: Path
) -> tuple[list[Example], list[Request], list[Request]]:
    """Train a candidate. Returns examples, and the requests of self-prompting and of regeneration."""
    passages = tuple(
        Passage(n, brief["id"], f"{brief['text']} [{brief['published']}]") for n, brief in enumerate(briefs)
    )
    settings = resolve({"profile": "cpu", "model": name}, "benchmark")
    plan = Plan(1, 1, settings, Source(name), passages, work / "candidate", work)
    steps = Steps(plan, device, unheard)
    material = steps.self_prompt(Recovered())
    entries = steps.train(material).entries
    with patch("siud.engine.model.generate", wraps=generate) as spy:
        with open_model(Source(str(plan.candidate)), device, base=False) as candidate:
            regenerate(candidate, entries, unheard, answers=True)
        Steps(replace(plan, passages=passages[:SELF_PROMPTED_BRIEFS]), device, unheard).self_prompt(
            Recovered()
        )
    regeneration, questions, answers, *_ = (Request(*call.args[1:3]) for call in spy.call_args_list)
    examples = Random(0).sample(steps.recipe(material).main_pass(settings.train.min_examples), EXAMPLES)
    return examples, [questions, answers], [regeneration]


def network_of(name: str, device: Device) -> Network:
    weights, _ = checkpoints.load(Source(name), device.working)
    device.place(weights)
    return Network(weights, device)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--work", type=Path, required=True, help="where llama.cpp may be installed")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if "GLIBC_TUNABLES" not in os.environ:
        # A worker's allocator settings, for the peers too. They take effect only as a process starts.
        tunables = {"GLIBC_TUNABLES": worker_environment(ClusterSettings())["GLIBC_TUNABLES"]}
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | tunables)
    name, rounds, program = options.model, options.rounds, llama_cpp.find_program(options.work)
    device = open_device("cuda" if torch.cuda.is_available() else "cpu")
    rates = {}
    with TemporaryDirectory() as directory:
        work = Path(directory)
        examples, asking, regenerating = real_stage(name, read_briefs(options.corpus, BRIEFS), device, work)
        rates["training"] = in_turn(training.rivals(name, examples, device, TrainSettings(), work), rounds)
        rates["self-prompting"] = in_turn(generation.rivals(name, network_of(name, device), asking), rounds)
        trained = str(work / "candidate")
        network = network_of(trained, device)
        rates["regeneration"] = in_turn(generation.rivals(trained, network, regenerating), rounds)
        prompts, decoding = regenerating[0].prompts, regenerating[0].decoding
        lengths = [round(mean(map(len, side))) for side in (prompts, generate(network, prompts, decoding))]
        files = {kind: llama_cpp.convert(trained, kind, work / f"{kind}.gguf") for kind in llama_cpp.TYPES}
        for batch in (1, 32):
            rates[f"batch {batch}"] = in_turn(
                llama_cpp.rivals(program, files, network, batch, *lengths), rounds
            )

    parts = {
        job: against_best(rates[job], "siud", "transformers") for job in ("self-prompting", "regeneration")
    }
    parts |= {job: against_best(rates[job], "siud", "llama.cpp") for job in ("batch 1", "batch 32")}
    parts["train_vs_tiled_matmul"] = against_best(rates["training"], "siud", "tiled")
    ratios = {
        "train_vs_trl": against_best(rates["training"], "siud", "trl"),
        "train_vs_matmul": against_best(rates["training"], "siud", "matmul"),
        "generate_vs_transformers": min(parts["self-prompting"], parts["regeneration"]),
        "generate_vs_llama_cpp": min(parts["batch 1"], parts["batch 32"]),
    }
    setting = {
        "model": name,
        "device": str(device.handle),
        "dtype": str(device.working),
        "threads": torch.get_num_threads(),
    }
    report(
        options.out,
        {"ratios": ratios, "parts": parts, "tokens_per_second": rates, "lengths": lengths, **setting},
    )


if __name__ == "__main__":
    main()
