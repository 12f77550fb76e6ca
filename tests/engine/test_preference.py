"""DPO against TRL's, on the same batch."""

import pytest
import stock
import tiny
import torch
from datasets import Dataset
from trl import DPOConfig, DPOTrainer

from siud.configs.schema import TrainSettings
from siud.core.learning import Preference, Verbatim
from siud.engine.devices import Eager
from siud.engine.preference import BETA
from siud.engine.training import Trainer

RANK = 4
PREFERENCES = [
    Preference(Verbatim(question, "The mayor opened the ferry line."), Verbatim(question, wrong))
    for question, wrong in zip(
        stock.QUESTIONS, ["The baker opened the ferry line.", "Nobody.", "A b c."] * 2, strict=False
    )
]
CUDA = pytest.param(
    "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
)


@pytest.mark.parametrize("kind", ["cpu", CUDA])
@pytest.mark.parametrize("architecture", ["llama", "gemma3_text", "gpt2"])
def test_loss_and_gradients_are_trls(tmp_path, architecture, kind):
    source = tiny.chat_model(tmp_path / "model", architecture)
    device = Eager(torch.device(kind), torch.float32)
    trainer = Trainer(source, device, TrainSettings(rank=RANK, step_tokens=128), seed=0)
    pairs = [(trainer.chat.encode(one.chosen), trainer.chat.encode(one.rejected)) for one in PREFERENCES]
    shape = trainer.shape([reply for pair in pairs for reply in pair])
    reference = trainer.leads(pairs, shape)
    model = stock.adapted(source.name, stock.stir(trainer), RANK)
    loss = trainer.preferring(pairs, reference, shape)

    config = DPOConfig(
        tmp_path, beta=BETA, use_cpu=True, bf16=False, gradient_checkpointing=False, report_to=[]
    )
    rows = Dataset.from_list([{"prompt": "a", "chosen": "b", "rejected": "c"}])
    theirs = DPOTrainer(
        model, stock.load(source.name), config, train_dataset=rows, processing_class=tiny.tokenizer()
    )
    batch = theirs.data_collator(
        [
            {
                "prompt_ids": list(chosen.ids[: -len(chosen.weights)]),
                "chosen_ids": list(chosen.ids[-len(chosen.weights) :]),
                "rejected_ids": list(rejected.ids[-len(rejected.weights) :]),
            }
            for chosen, rejected in pairs
        ]
    )
    expected = theirs.compute_loss(theirs.model, batch)
    expected.backward()
    assert loss == pytest.approx(expected.item(), rel=1e-4)
    assert abs(loss - 0.6931) > 0.003
    gradients = {name: p.grad for name, p in model.named_parameters() if p.requires_grad}
    assert stock.distance({name: p.grad for name, p in trainer.adapter.items()}, gradients) < 1e-3


def test_a_pass_widens_every_lead(tmp_path, cpu):
    trainer = Trainer(tiny.chat_model(tmp_path), cpu, TrainSettings(rank=RANK, step_tokens=64), seed=0)
    pairs = [(trainer.chat.encode(one.chosen), trainer.chat.encode(one.rejected)) for one in PREFERENCES]
    shape = trainer.shape([reply for pair in pairs for reply in pair])
    before = trainer.leads(pairs, shape)
    trainer.prefer(PREFERENCES * 8, 3e-3)
    assert all(now > old for now, old in zip(trainer.leads(pairs, shape), before, strict=True))
