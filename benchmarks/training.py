"""Training speed: the engine, TRL's SFTTrainer, and the processor's matmul rate."""

import sys
import time
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer, TrainerCallback
from trl.trainer.sft_config import SFTConfig
from trl.trainer.sft_trainer import SFTTrainer

from siud.configs.schema import TrainSettings
from siud.core.learning import Example, Source
from siud.engine.chat import Encoded
from siud.engine.checkpoints import adapter_config
from siud.engine.devices import Device
from siud.engine.packing import PADDING, pack
from siud.engine.projections import Frozen
from siud.engine.training import Trainer

from .timing import Rival, rate

# Attention, and the rows that a step's tokens are packed into.
TRL_SETTINGS = (("sdpa", 1), ("eager", 1), ("eager", 2))


def needed_flops(trainer: Trainer, examples: Sequence[Encoded]) -> int:
    """Matmuls only: no padding, the prefix once a step, logits at targets, no gradient for frozen weights."""
    model, config = trainer.network.model, trainer.network.config
    adapter = sum(weight.numel() for weight in trainer.adapter.values())
    frozen = sum(w.numel() for w in model.model.layers.parameters() if w.dim() == 2) - adapter
    head = model.get_output_embeddings().weight.numel()
    # The share of the layers that a gradient passes through.
    trained = fmean(any(w.requires_grad for w in layer.parameters()) for layer in model.model.layers)
    width = config.num_attention_heads * model.model.layers[0].self_attn.head_dim
    attention = (4 + 8 * trained) * config.num_hidden_layers * width
    # After its attention, the last layer is needed only at targets.
    last = model.model.layers[-1]
    tail = sum(
        (6 if weight.requires_grad else 4) * weight.numel()
        for weight in (*last.mlp.parameters(), *last.self_attn.o_proj.parameters())
    )
    flops = 0.0
    for step in pack(examples, trainer.shape(examples)):
        positions = [at for at, owner in zip(step.positions, step.owners, strict=True) if owner != PADDING]
        flops += len(positions) * ((2 + 2 * trained) * frozen + 6 * adapter - tail)
        flops += len(step.places) * (4 * head + tail)
        flops += sum(position + 1 for position in positions) * attention
    return int(flops)


def matmul_rate(device: Device, *, tiled: bool = False) -> float:
    """GFLOP/s on large square matrices, kept up for two seconds: by torch's matmul, or as the engine's."""
    side = 2048 if device.handle.type == "cpu" else 8192
    matrix = torch.randn(side, side, device=device.handle).to(device.working)
    multiply = Frozen(matrix) if tiled and matrix.is_cpu else matrix.matmul
    float(multiply(matrix)[0, 0])
    started, count = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < 2:
        float(multiply(matrix)[0, 0])
        count += 1
    return 2 * side**3 * count / elapsed / 1e9


class _Clock(TrainerCallback):
    def on_train_begin(self, *_: Any, **__: Any) -> None:
        self.started = time.perf_counter()

    def on_train_end(self, *_: Any, **__: Any) -> None:
        self.seconds = time.perf_counter() - self.started


def trl_rate(
    name: str,
    examples: Sequence[Encoded],
    device: Device,
    settings: TrainSettings,
    work: Path,
    attention: str,
    rows: int,
) -> float:
    """Loading and packing are left out of its time, though not out of the engine's."""
    clock = _Clock()
    data = [
        {"input_ids": e.ids, "completion_mask": [0] * (len(e.ids) - len(e.weights)) + [1] * len(e.weights)}
        for e in examples
    ]
    config = SFTConfig(
        output_dir=str(work),
        packing=True,
        gradient_checkpointing=False,
        completion_only_loss=True,
        max_length=max(settings.step_tokens // rows, *(len(example.ids) for example in examples)),
        per_device_train_batch_size=rows,
        num_train_epochs=1,
        bf16=device.working == torch.bfloat16,
        use_cpu=device.handle.type == "cpu",
        optim="adamw_torch_fused",
        save_strategy="no",
        logging_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    model = AutoModelForCausalLM.from_pretrained(name, dtype=device.working, attn_implementation=attention)
    with redirect_stdout(sys.stderr):
        SFTTrainer(
            model,
            config,
            train_dataset=Dataset.from_list(data),
            processing_class=AutoTokenizer.from_pretrained(name),
            peft_config=adapter_config(model, settings.rank),
            callbacks=[clock],
        ).train()
    return sum(len(example.ids) for example in examples) / clock.seconds


def rivals(
    name: str, examples: Sequence[Example], device: Device, settings: TrainSettings, work: Path
) -> dict[str, Rival]:
    """Each gives the examples' own tokens a second; `matmul`, what that would be if only they took time."""
    trainer = Trainer(Source(name), device, settings, seed=0)
    # The examples are a sample of a stage that is large enough for whole steps.
    trainer.step_tokens = settings.step_tokens
    trainer.shield(examples)
    trainer.train(examples, 1e-4)
    encoded = [trainer.chat.encode(example) for example in examples]
    tokens, flops = sum(len(example.ids) for example in encoded), needed_flops(trainer, encoded)
    return {
        "siud": lambda: rate(tokens, lambda: trainer.train(examples, 1e-4)),
        "matmul": lambda: tokens * matmul_rate(device) * 1e9 / flops,
        "tiled": lambda: tokens * matmul_rate(device, tiled=True) * 1e9 / flops,
        **{
            f"trl {a} {rows}": partial(trl_rate, name, encoded, device, settings, work, a, rows)
            for a, rows in TRL_SETTINGS
        },
    }
