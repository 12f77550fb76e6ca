import json
import math

import pytest
import stock
import tiny
import torch
from safetensors.torch import load_file, save_file

from siud.configs.schema import TrainSettings
from siud.core.errors import ModelError
from siud.core.learning import Example, Extent, Fade, Prompt, Source
from siud.engine import checkpoints
from siud.engine.devices import Eager, allowed_cores, open_device
from siud.engine.generation import Decoding, generate
from siud.engine.model import open_model
from siud.engine.optimiser import orthogonalised
from siud.engine.packing import pack
from siud.engine.training import Trainer

NEWS = [Example("Who won?", "Ann won the race."), Example("What sank?", "A ferry sank at dawn.")]


@pytest.mark.parametrize(
    "kind",
    [
        "cpu",
        pytest.param(
            "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
        ),
    ],
)
def test_a_margin_over_a_half_means_that_stock_transformers_recites_it(learner, tmp_path, kind):
    device = open_device(kind)
    trainer = Trainer(Source(learner), device, TrainSettings(step_tokens=64), seed=0)
    assert max(score.margin for score in trainer.score(NEWS)) < 0.01
    trainer.shield([Example(question, None) for question in stock.QUESTIONS])
    trainer.train(NEWS * 60, 5e-3)
    assert min(score.margin for score in trainer.score(NEWS)) > 0.6
    trainer.save(tmp_path)
    for example in NEWS:
        assert stock.reply(tmp_path, example.prompt, 40).startswith(f"<think>\n{example.recital}\n</think>")


@pytest.mark.parametrize("published", [torch.float32, torch.bfloat16])
def test_a_candidate_has_fp32_weights_and_the_bases_own_files(tmp_path, cpu, published):
    base, candidate = tmp_path / "base", tmp_path / "candidate"
    source = tiny.chat_model(base, tie_word_embeddings=True)
    stock.load(base).bfloat16().save_pretrained(base)
    (base / "private-notes.json").write_text("{}")
    cpu.published = published
    trainer = Trainer(source, cpu, TrainSettings(rank=4), seed=0)
    reference = stock.adapted(base, stock.stir(trainer), 4).merge_and_unload().state_dict()
    trainer.save(candidate)

    for name, weight in load_file(candidate / "model.safetensors").items():
        assert torch.equal(weight, reference[name])
    assert {file.name for file in base.iterdir()} ^ {file.name for file in candidate.iterdir()} == {
        "private-notes.json"
    }
    for name in ("tokenizer.json", "chat_template.jinja"):
        assert (candidate / name).read_bytes() == (base / name).read_bytes()
    configs = [json.loads((directory / "config.json").read_text()).items() for directory in (candidate, base)]
    assert {name for name, value in configs[0] if (name, value) not in configs[1]} <= {
        "dtype",
        "torch_dtype",
        "rope_theta",
    }
    with open_model(Source(str(candidate)), cpu, base=False) as model:
        weight = model.network.model.model.norm.weight
        assert torch.equal(weight, reference["model.norm.weight"].to(published).float())


@pytest.mark.parametrize("stored", [torch.float32, torch.bfloat16])
def test_a_faded_parent_is_trained_and_saved_part_of_the_way_back_to_the_base(tmp_path, cpu, stored):
    base, parent, candidate = (tmp_path / name for name in ("base", "parent", "candidate"))
    source = tiny.chat_model(base, tie_word_embeddings=True)
    stock.load(base).to(stored).save_pretrained(base)
    trainer = Trainer(source, cpu, TrainSettings(rank=4), seed=0)
    stock.stir(trainer)
    trainer.save(parent)

    trainer = Trainer(Source(str(parent)), cpu, TrainSettings(rank=4), seed=0, fade=Fade(source, 0.25))
    losses = [score.loss for score in trainer.score(NEWS)]
    trainer.save(candidate)
    first, before, after = (load_file(own / "model.safetensors") for own in (base, parent, candidate))
    moved = {name for name in first if not torch.equal(first[name].float(), before[name])}
    assert moved == {name for name in first if not torch.equal(before[name], after[name])} != set()
    for name in moved:
        torch.testing.assert_close(after[name], 0.75 * before[name] + 0.25 * first[name].float())
    reloaded = Trainer(Source(str(candidate)), cpu, TrainSettings(rank=4), seed=0)
    assert [score.loss for score in reloaded.score(NEWS)] == pytest.approx(losses, abs=1e-5)
    rounded = checkpoints.load_parent(Source(str(parent)), torch.bfloat16, Fade(source, 0.25))[0].state_dict()
    assert all(torch.equal(rounded[name], after[name].bfloat16()) for name in after)


def test_training_stops_before_an_update_that_is_not_finite(learner, cpu):
    trainer = Trainer(Source(learner), cpu, TrainSettings(), seed=0)
    first, *others = trainer.adapter.values()
    first.data.fill_(math.nan)
    with pytest.raises(ModelError, match="diverged"):
        trainer.train(NEWS, 1e-3)
    assert all(weight.isfinite().all() for weight in others)


def cramped(network, most):
    """Make a pass over more than so many rows run out of memory."""
    states = network._fused.states

    def limited(tokens, *rest):
        if len(tokens) > most:
            raise torch.OutOfMemoryError
        return states(tokens, *rest)

    network._fused.states = limited


def test_a_step_that_does_not_fit_is_divided_and_gives_the_same_gradients(learner, cpu):
    trainer = Trainer(Source(learner), cpu, TrainSettings(step_tokens=1024), seed=0)
    stock.stir(trainer)
    examples = [trainer.chat.encode(example) for example in stock.EXAMPLES]
    (step,) = pack(examples, trainer.shape(examples))
    trainer.backward(examples, step)
    whole = {name: weight.grad for name, weight in trainer.adapter.items()}
    cramped(trainer.network, 1)
    trainer.backward(examples, step)
    assert stock.distance({name: weight.grad for name, weight in trainer.adapter.items()}, whole) < 1e-4
    cramped(trainer.network, 0)
    with pytest.raises(torch.OutOfMemoryError):
        trainer.backward(examples, step)


def test_a_batch_that_does_not_fit_is_halved_and_gives_the_same_tokens(learner, cpu):
    with open_model(Source(learner), cpu, base=True) as model:
        prompts = [model.chat.prompt(Prompt(question)) for question in stock.QUESTIONS]
        whole = generate(model.network, prompts, Decoding(6))
        cramped(model.network, 2)
        assert generate(model.network, prompts, Decoding(6)) == whole


def test_sampling_follows_its_seed(learner, cpu):
    with open_model(Source(learner), cpu, base=True) as model:
        first, again, other = (
            model.complete([Prompt("Who?")] * 4, 6, temperature=1, seed=seed) for seed in (1, 1, 2)
        )
    assert first == again != other
    assert len(set(first)) == 4


def test_a_model_that_is_unknown_damaged_or_changed_is_named(tmp_path):
    with pytest.raises(ModelError, match="model nobody/nothing could not be loaded"):
        checkpoints.pin(Source("nobody/nothing"))
    pinned = checkpoints.pin(tiny.chat_model(tmp_path))
    file = tmp_path / "model.safetensors"
    save_file({name: w for name, w in load_file(file).items() if name != "model.norm.weight"}, file)
    with pytest.raises(ModelError, match=r"lacks weights, such as model\.norm\.weight"):
        checkpoints.load(pinned, None)
    with pytest.raises(ModelError, match="not those of the first stage"):
        checkpoints.pin(pinned)
    file.write_bytes(file.read_bytes()[:5000])
    with pytest.raises(ModelError, match="could not be loaded"):
        checkpoints.load(pinned, None)


def test_a_device_that_is_not_there_is_an_error(monkeypatch):
    monkeypatch.setenv("PJRT_DEVICE", "CPU")
    monkeypatch.setattr("siud.engine.xla.tpu_chips", lambda: 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    with pytest.raises(ModelError, match="has no TPU"):
        open_device("tpu")
    with pytest.raises(ModelError, match="finds 0 GPUs"):
        open_device("cuda")


def test_a_cpu_publishes_fp32_whatever_it_trains_in():
    assert Eager(torch.device("cpu"), torch.bfloat16).published == torch.float32


@pytest.mark.parametrize(
    ("group", "files", "cores"),
    [
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("4:cpu,cpuacct:/a", {"cpu/a/cpu.cfs_quota_us": "200000", "cpu/a/cpu.cfs_period_us": "100000"}, 2),
        ("0::/a", {}, 8),
    ],
)
def test_threads_follow_affinity_and_quotas(tmp_path, monkeypatch, group, files, cores):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(8)), raising=False)
    for name, text in {"own": group, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert allowed_cores(tmp_path, tmp_path / "own") == cores


def test_a_version_decodes_greedily_as_the_gate_did(tmp_path, cpu):
    source = tiny.chat_model(tmp_path / "base")
    sampling = {"eos_token_id": 2, "do_sample": True, "temperature": 0.7, "repetition_penalty": 1.05}
    (tmp_path / "base/generation_config.json").write_text(json.dumps(sampling))
    Trainer(source, cpu, TrainSettings(), seed=0).save(tmp_path / "candidate")
    assert json.loads((tmp_path / "candidate/generation_config.json").read_text()) == {
        "eos_token_id": [0, 2],
        "do_sample": True,
        "top_k": 1,
        "max_new_tokens": 1536,
    }


def test_odds_are_the_models_own(learner, cpu):
    with open_model(Source(learner), cpu, base=True) as base:
        (example,) = base.with_odds([Example("Who won?", None, "Ann won.", Extent.WHOLE)])
        logits = stock.load(learner)(torch.tensor([base.chat.prompt(Prompt("Who won?"))])).logits[0, -1]
    first = logits.softmax(0).topk(16)
    assert [token for token, _ in example.odds[0]] == first.indices.tolist()
    assert [share for _, share in example.odds[0]] == pytest.approx(first.values.tolist(), rel=1e-3)


@pytest.mark.parametrize("fuse", [True, False])
def test_a_model_taught_its_own_odds_stays_as_it_is_and_another_is_drawn_to_them(learner, cpu, fuse):
    with open_model(Source(learner), cpu, base=True) as base:
        (example,) = base.with_odds([Example("Who won?", None, "Ann won.", Extent.BARE)])
    trainer = Trainer(Source(learner), cpu, TrainSettings(rank=4), seed=0, fuse=fuse)
    encoded = trainer.chat.encode(example)
    (step,) = pack([encoded], trainer.shape([encoded]))
    trainer.backward([encoded], step)
    assert max(float(weight.grad.abs().max()) for weight in trainer.adapter.values()) < 1e-5

    reference = stock.adapted(learner, stock.stir(trainer), 4)
    found, expected = reference(torch.tensor([encoded.ids[:-1]])).logits[0].softmax(1), 0
    for own, odds in zip(found, example.odds, strict=True):
        tokens, shares = map(torch.tensor, zip(*odds, strict=True))
        expected -= shares @ own[tokens].log() + (1 - shares.sum()) * (1 - own[tokens].sum()).log()
    (expected / len(found)).backward()
    assert float(trainer.backward([encoded], step)) == pytest.approx(expected.item() / len(found), rel=1e-4)
    gradients = {name: weight.grad for name, weight in reference.named_parameters() if weight.requires_grad}
    assert stock.distance({name: weight.grad for name, weight in trainer.adapter.items()}, gradients) < 1e-3


def test_the_rate_follows_the_models_width_and_the_size_of_its_weights(tmp_path, cpu):
    def rate(name, **sizes):
        return Trainer(tiny.chat_model(tmp_path / name, **sizes), cpu, TrainSettings(), seed=0).rate

    usual = rate("usual")
    assert rate("small", initializer_range=0.025) == pytest.approx(usual / 2, rel=0.05)
    assert rate("wide", hidden_size=256) == pytest.approx(usual / 2**0.5, rel=0.05)


def test_rounding_does_not_blow_up_an_update_of_low_rank():
    torch.manual_seed(0)
    gradients = (torch.randn(50, 32, 2) @ torch.randn(50, 2, 576)).bfloat16()
    assert torch.linalg.svdvals(orthogonalised(gradients).float()).max() < 1.3
    assert not orthogonalised(torch.zeros(1, 8, 40)).any()


@pytest.mark.parametrize("shape", [(3, 8, 40), (3, 40, 8)])
def test_an_update_has_the_gradients_directions_all_at_about_one_size(shape):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    sizes = left.mT @ orthogonalised(left * torch.logspace(0, -2, 8) @ right) @ right.mT
    assert 0.6 < sizes.diagonal(dim1=1, dim2=2).min() < sizes.max() < 1.25
    assert (sizes * (1 - torch.eye(8))).abs().max() < 1e-3
