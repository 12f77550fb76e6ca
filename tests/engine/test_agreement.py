"""Faster must not mean different: every path against plain transformers and peft."""

import pytest
import stock
import tiny
import torch

from siud.configs.schema import TrainSettings
from siud.core.learning import Prompt
from siud.engine import attention, checkpoints, slots
from siud.engine.devices import Eager, cpu_dtype
from siud.engine.generation import Decoding, generate
from siud.engine.network import PACKABLE, Network
from siud.engine.packing import pack
from siud.engine.training import Trainer

WINDOWED = {"sliding_window": 8}
MODELS = {
    **{name: (name, {}) for name in sorted(PACKABLE)},
    "llama, tied and with biases": (
        "llama",
        {"tie_word_embeddings": True, "attention_bias": True, "mlp_bias": True},
    ),
    "llama, with gelu": ("llama", {"hidden_act": "gelu"}),
    "mistral, with a short window": ("mistral", WINDOWED),
    "gemma2": ("gemma2", WINDOWED),
    "gpt2": ("gpt2", {}),
    "qwen2_moe": (
        "qwen2_moe",
        {"num_experts": 4, "moe_intermediate_size": 32, "shared_expert_intermediate_size": 32},
    ),
    "lfm2": ("lfm2", {"layer_types": ["conv", "conv", "full_attention"], "tie_word_embeddings": False}),
}
PLAIN = {"mistral, with a short window", "gemma2", "gpt2", "qwen2_moe", "lfm2"}
FUSED = {"llama", "mistral", "qwen2", "qwen3", "llama, tied and with biases", "mistral, with a short window"}
RANK = 4
NEEDS_CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=NEEDS_CUDA)]


@pytest.fixture(scope="module", params=MODELS)
def model(request, tmp_path_factory):
    architecture, changes = MODELS[request.param]
    return request.param, tiny.chat_model(tmp_path_factory.mktemp("model"), architecture, **changes)


def one_step(source, device):
    trainer = Trainer(source, device, TrainSettings(rank=RANK, step_tokens=1024), seed=0)
    reference = stock.adapted(source.name, stock.stir(trainer), RANK)
    examples = [trainer.chat.encode(example) for example in stock.EXAMPLES]
    (step,) = pack(examples, trainer.shape(examples))
    loss = float(trainer.backward(examples, step))
    gradients = {name: weight.grad for name, weight in trainer.adapter.items()}
    expected_loss, expected = stock.loss_and_gradients(reference, examples)
    return trainer, step, reference, abs(loss / expected_loss - 1), stock.distance(gradients, expected)


@pytest.mark.parametrize("kind", DEVICES)
def test_loss_gradients_and_margins(model, kind):
    name, source = model
    trainer, step, reference, loss_error, gradient_error = one_step(
        source, Eager(torch.device(kind), torch.float32)
    )
    assert step.shape.alone == (name in PLAIN)
    assert trainer.network.fused == (name in FUSED and kind == "cpu")
    assert {key.split(".")[4] for key in trainer.adapter} == {"1", "2"}
    assert loss_error < 1e-5
    assert gradient_error < 1e-3
    for example, score in zip(stock.EXAMPLES, trainer.score(stock.EXAMPLES), strict=True):
        losses = stock.token_losses(reference, trainer.chat.encode(example)).detach()
        assert score.loss == pytest.approx(float(losses.mean()), rel=1e-4)
        assert score.margin == pytest.approx(float((-losses.max()).exp()), rel=1e-3)


@pytest.mark.parametrize("kind", DEVICES)
def test_bf16_stays_near_fp32(model, kind):
    if kind == "cpu" and cpu_dtype() != torch.bfloat16:
        pytest.skip("this processor has no bf16")
    *_, loss_error, gradient_error = one_step(model[1], Eager(torch.device(kind), torch.bfloat16))
    assert loss_error < 0.01
    assert gradient_error < 0.1


@pytest.mark.parametrize("kind", DEVICES)
@pytest.mark.parametrize("width", [1, 3, 64])
def test_greedy_tokens(model, kind, width):
    _, source = model
    device = Eager(torch.device(kind), torch.float32)
    weights, chat = checkpoints.load(source, torch.float32)
    device.place(weights)
    prompts = [chat.prompt(Prompt(question)) for question in stock.QUESTIONS]
    # A ninth of all tokens end a sequence, so slots come free at different times.
    stops = frozenset(range(0, tiny.VOCABULARY, 9))
    reference = stock.load(source.name)
    expected = [stock.greedy(reference, prompt, 12, stops) for prompt in prompts]
    assert any(expected)
    assert generate(Network(weights, device), prompts, Decoding(12, stops), width=width) == expected


def test_the_attention_that_a_gpu_takes_agrees_on_a_cpu(tmp_path, monkeypatch):
    monkeypatch.setattr(attention, "EAGER_KEYS", 0)
    monkeypatch.setattr(slots, "ELASTIC_DEVICES", ())
    monkeypatch.setattr("siud.engine.network.fusable", lambda _: False)
    source = tiny.chat_model(tmp_path)
    *_, loss_error, gradient_error = one_step(source, Eager(torch.device("cpu"), torch.float32))
    assert loss_error < 1e-5
    assert gradient_error < 1e-3
    test_greedy_tokens(("llama", source), "cpu", 3)
