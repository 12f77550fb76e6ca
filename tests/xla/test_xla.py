import os

import pytest
import stock
import tiny
import torch
from command import NEWS

from siud.configs.load import resolve
from siud.configs.schema import TrainSettings
from siud.core.articles import Passage
from siud.core.errors import ModelError
from siud.core.learning import Prompt, Source
from siud.core.progress import unheard
from siud.daemon.plan import Plan
from siud.daemon.steps import make_candidate
from siud.engine.generation import Decoding, generate
from siud.engine.model import open_model
from siud.engine.packing import pack
from siud.engine.training import Trainer
from siud.engine.xla import Xla

RANK = 4


@pytest.fixture(scope="module", params=["llama", "qwen2", "gemma3_text"])
def model(request, tmp_path_factory):
    return tiny.chat_model(tmp_path_factory.mktemp("model"), request.param, tie_word_embeddings=True)


def counter(name):
    from torch_xla.debug import metrics

    return metrics.counter_value(name) or 0


@pytest.mark.parametrize(
    ("dtype", "loss_error", "gradient_error"), [(torch.float32, 1e-5, 1e-3), (torch.bfloat16, 0.01, 0.1)]
)
def test_loss_and_gradients_agree_with_plain_torch(xla, model, dtype, loss_error, gradient_error):
    device = Xla(dtype)
    trainer = Trainer(model, device, TrainSettings(rank=RANK, step_tokens=1024), seed=0)
    reference = stock.adapted(model.name, stock.stir(trainer), RANK)
    examples = [trainer.chat.encode(example) for example in stock.EXAMPLES]
    (step,) = pack(examples, trainer.shape(examples))
    loss = trainer.backward(examples, step)
    device.sync()
    expected_loss, expected = stock.loss_and_gradients(reference, examples)
    assert float(loss) == pytest.approx(expected_loss, rel=loss_error)
    assert stock.distance({name: p.grad for name, p in trainer.adapter.items()}, expected) < gradient_error


def test_dpo_agrees_with_plain_torch(xla, model):
    device = Xla(torch.float32)
    trainer = Trainer(model, device, TrainSettings(rank=RANK, step_tokens=1024), seed=0)
    adapted, pairs = stock.adapted(model.name, stock.stir(trainer), RANK), stock.preferences(trainer.chat)
    reference = [-100.0 - 5 * place for place in range(len(pairs))]
    loss = trainer.preferring(pairs, reference, trainer.shape([reply for pair in pairs for reply in pair]))
    device.sync()
    expected_loss, expected = stock.dpo_and_gradients(adapted, pairs, reference)
    assert loss == pytest.approx(expected_loss, rel=1e-3)
    assert stock.distance({name: p.grad for name, p in trainer.adapter.items()}, expected) < 1e-2


def test_greedy_tokens_agree_with_plain_torch(xla, model):
    stops = frozenset(range(0, tiny.VOCABULARY, 9))
    with open_model(model, xla, base=True) as loaded:
        prompts = [loaded.chat.prompt(Prompt(question)) for question in stock.QUESTIONS]
        written = generate(loaded.network, prompts, Decoding(12, stops), width=4)
    assert written == [stock.greedy(stock.load(model.name), prompt, 12, stops) for prompt in prompts]


def test_every_chip_holds_a_quarter_of_every_frozen_matrix_after_training(xla, model):
    import torch_xla

    trainer = Trainer(model, xla, TrainSettings(rank=RANK), seed=0)
    trainer.train(stock.EXAMPLES, 1e-3)
    frozen = [p for p in trainer.network.model.parameters() if p.dim() == 2 and not p.requires_grad]
    assert len(frozen) >= 15
    for weight in frozen:
        assert [shard.numel() for shard, _ in torch_xla._XLAC._get_local_shards([weight])[0]] == [
            weight.numel() // 4
        ] * 4


def test_a_model_that_needs_the_plain_path_is_refused(xla, tmp_path):
    with (
        open_model(tiny.chat_model(tmp_path, "gpt2"), xla, base=True) as loaded,
        pytest.raises(ModelError, match="gpt2"),
    ):
        loaded.reply(["Who?"], 4)


def test_compiles_are_few_and_do_not_grow_with_the_articles(xla, learner, scorer, tmp_path):
    from torch_xla.debug import metrics

    def compiles(count):
        chosen = {
            "profile": "demo",
            "model": learner,
            "train": {"max_rounds": 2},
            "gate": {"scorer": str(scorer), "scorer_layers": 1},
        }
        passages = tuple(
            Passage(n, "a", f"{NEWS[n % 3]['text']} {'So it goes. ' * (n % 4)}[{n} May]")
            for n in range(count)
        )
        plan = Plan(
            1,
            count,
            resolve(chosen, "test"),
            Source(learner),
            passages,
            tmp_path / str(count),
            tmp_path,
        )
        metrics.clear_all()
        make_candidate(plan, xla, unheard)
        assert not [
            name for name in metrics.counter_names() if name.startswith("aten::") and "scalar" not in name
        ]
        return (metrics.metric_data("CompileTime") or [0])[0], counter("CachedCompile")

    first, _ = compiles(1)
    more, reused = compiles(12)
    print(f"{first} compiles for 1 passage; {more} more for 12, with {reused} programs run")
    assert 0 < first <= 16
    assert more == 0
    assert reused > 200


def test_a_whole_stage_is_promoted_and_stock_transformers_has_its_weights(siud, learner, scorer, monkeypatch):
    import duckdb

    # Many guides have users set this, and it must not cost them the compile cache.
    monkeypatch.setenv("XLA_USE_SPMD", "1")
    siud.init_tiny(learner, scorer, device="xla-cpu").add(NEWS[0])
    assert "was promoted as v0001" in siud("run", "--once").stdout
    with duckdb.connect(siud.home.database) as database:
        ((question,),) = database.execute("SELECT question FROM buffer").fetchall()
    assert NEWS[0]["text"] in stock.reply(siud.home.current, question)
    assert NEWS[0]["text"] not in stock.reply(learner, question)
    assert os.listdir(siud.home.state / "xla")  # noqa: PTH208


def test_device_tpu_without_one_is_an_error_even_where_xla_would_use_the_cpu(
    siud, learner, scorer, monkeypatch
):
    monkeypatch.setenv("PJRT_DEVICE", "CPU")
    siud.init_tiny(learner, scorer, device="tpu").add(NEWS[0])
    assert "this machine has no TPU" in siud("run", "--once", status=1).stderr
