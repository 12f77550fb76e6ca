import pytest
import stock
import tiny
import torch

from siud.configs.schema import TrainSettings
from siud.core.learning import Example, Source
from siud.engine import shield
from siud.engine.packing import pack
from siud.engine.training import Trainer


def found(source, cpu, fuse):
    trainer = Trainer(source, cpu, TrainSettings(rank=4), seed=0, fuse=fuse)
    encoded = [trainer.chat.encode(example) for example in stock.EXAMPLES]
    shields = shield.shields(trainer.network, list(pack(encoded, trainer.shape(encoded))))
    return {name: shields[weight] for name, weight in trainer.adapter.items() if weight in shields}


def test_every_a_has_a_shield_and_the_paths_agree_on_it(tmp_path, cpu, monkeypatch):
    monkeypatch.setattr(shield, "MAX_BLOCK", 100)
    source = tiny.chat_model(tmp_path)
    fused, packed = found(source, cpu, True), found(source, cpu, False)
    assert len(fused) == 2 * 7
    assert all("lora_A" in name for name in fused)
    assert {tuple(p.shape) for p in fused.values()} == {(1, 64, 64), (2, 64, 64)}
    assert stock.distance(fused, packed) < 1e-3


def test_blocks_multiply_as_one_block_diagonal_matrix():
    torch.manual_seed(0)
    matrices, blocks = torch.randn(5, 4, 12), torch.randn(5, 3, 4, 4)
    expected = matrices @ torch.stack([torch.block_diag(*own) for own in blocks])
    assert torch.allclose(shield.through(matrices, blocks), expected, atol=1e-5)


@pytest.mark.parametrize("architecture", ["llama", "gpt2"])
def test_shielded_training_disturbs_what_is_shielded_less(tmp_path, cpu, architecture):
    source = Source(tiny.chat_model(tmp_path, architecture).name)
    kept, news = stock.EXAMPLES[:1], [Example("What sank?", "A ferry sank at dawn.")]

    def disturbance(shielded):
        trainer = Trainer(source, cpu, TrainSettings(), seed=0)
        encoded = [trainer.chat.encode(example) for example in kept]
        (packed,) = pack(encoded, trainer.shape(encoded))
        before, (unlearned,) = trainer.network.at_targets(packed).detach(), trainer.score(news)
        if shielded:
            trainer.shield(kept)
        trainer.train(news * 60, 2e-3)
        gain = unlearned.loss - trainer.score(news)[0].loss
        assert gain > 0.2
        return (trainer.network.at_targets(packed) - before).norm().item() / gain

    assert disturbance(shielded=True) < disturbance(shielded=False) / 2


@pytest.mark.parametrize(
    ("architecture", "changes"),
    [
        ("llama", {"intermediate_size": 2560}),
        ("qwen3_moe", {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32}),
        ("mixtral", {}),
        ("phi3", {}),
        ("gemma3_text", {}),
    ],
)
def test_wide_layers_and_experts_are_shielded_trained_and_saved(tmp_path, cpu, architecture, changes):
    base = tiny.chat_model(tmp_path / "base", architecture, **changes)
    trainer = Trainer(base, cpu, TrainSettings(rank=4), seed=0)
    assert not [name for name in trainer.adapter if "experts" in name]
    example = trainer.chat.encode(stock.EXAMPLES[0])
    trainer.shield(stock.EXAMPLES[1:3])
    trainer.train(stock.EXAMPLES[:1] * 120, 4e-3)
    trainer.save(tmp_path / "candidate")
    before, after = (
        stock.token_losses(stock.load(tmp_path / d), example).mean() for d in ("base", "candidate")
    )
    assert after < before - 0.05
