"""The promoted directory as others read it: transformers 4 and 5, and through GGUF, llama.cpp."""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import llama_server
import pytest
import stock
import tiny
import torch
from command import MARKUP, NEWS
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt
from scripted import queue

from siud.configs.load import read_settings
from siud.core.errors import ModelError
from siud.core.learning import Prompt, Source
from siud.core.progress import unheard
from siud.core.reply import parse_reply
from siud.daemon.gc import collect
from siud.daemon.rollback import rollback
from siud.engine.checkpoints import directory, load_chat
from siud.engine.consumers import furnish
from siud.engine.gguf_file import write_gguf
from siud.stores import versions

CONSUMER = """
import json, sys, torch, transformers
chat = transformers.pipeline("text-generation", sys.argv[1], device="cpu")
logits = chat.model(torch.arange(200)[None]).logits[0, -1, :20].tolist()
text = chat([{"role": "user", "content": sys.argv[2]}], do_sample=False)[0]["generated_text"][-1]["content"]
print(json.dumps([transformers.__version__[0], text, logits]))
"""
LLAMA_3 = {"rope_type": "llama3", "rope_theta": 500.0, "factor": 8.0, "original_max_position_embeddings": 32}
LLAMA_3 |= {"low_freq_factor": 1.0, "high_freq_factor": 4.0}


def consume(request, version, question):
    old = Path(f"{request.config.getoption('--consumers')}-transformers4")
    if not old.is_dir():
        pytest.skip("needs transformers 4: make consumers")
    command = [sys.executable, "-Pc", CONSUMER, version, question]
    return [
        json.loads(subprocess.check_output(command, env=os.environ | own))
        for own in ({"PYTHONPATH": str(old)}, {})
    ]


def test_transformers_4_and_5_recite_with_the_versions_own_settings(request, learned):
    old, new = consume(request, learned.home.current, learned.stored_questions()[0])
    assert (old[0], new[0]) == ("4", "5")
    assert parse_reply(old[1]).recital == parse_reply(new[1]).recital
    assert parse_reply(new[1]).recital.startswith(NEWS[0]["text"])


def test_a_base_that_version_5_saved_computes_the_same_in_version_4(request, tmp_path):
    tiny.chat_model(tmp_path / "base", rope_parameters=LLAMA_3)
    tiny.chat_model(tmp_path / "version", rope_parameters=LLAMA_3)
    furnish(tmp_path / "version", tmp_path / "base", "float32", range(0, tiny.VOCABULARY, 5))
    old, new = consume(request, tmp_path / "version", "Who?")
    assert old[2] == pytest.approx(new[2], abs=1e-4)


def test_the_card_comes_from_the_manifest_and_its_markup_is_text(learned):
    version = learned.home.models / "v0001"
    card = ModelCard.load(version / "README.md")
    html = MarkdownIt().enable("table").render(card.text)
    assert card.data.tags == ["siud"]
    assert MARKUP.replace("<", "&lt;").replace(">", "&gt;") + "</a>" in html
    assert all(check["name"] in html for check in versions.manifest(version)["verdict"]["checks"])
    assert "README.md" in versions.manifest(version)["files"]


def test_a_consumer_that_loads_while_the_link_moves_gets_one_whole_version(copy):
    def weights(path):
        return torch.cat([weight.flatten() for weight in stock.load(path).parameters()])

    def flip():
        while not done.is_set():
            for name in whole:
                versions.link(copy.home, name)

    whole, done = {name: weights(copy.home.models / name) for name in ("v0001", "v0002")}, threading.Event()
    with ThreadPoolExecutor() as pool:
        pool.submit(flip)
        try:
            loaded = [weights(copy.home.current) for _ in range(12)]
        finally:
            done.set()
    assert all(any(torch.equal(one, own) for own in whole.values()) for one in loaded)


def test_gc_spares_the_version_that_was_current_before(home, run):
    for number in range(5):
        queue(home, f"story {number}")
        run(storage={"keep_versions": 5})
    home.settings.write_text('profile = "demo"\n[storage]\nkeep_versions = 2\n')
    settings = read_settings(home.settings)
    for name in ("v0002", "v0005"):
        rollback(home, settings, name, unheard)
    home.exports.mkdir()
    for name in ("v0001.f16.gguf", "v0001.q4_k_m.gguf", "v0002.f16.gguf"):
        (home.exports / name).touch()
    collect(home, settings)
    assert sorted(file.name for file in home.exports.iterdir()) == ["v0001.q4_k_m.gguf", "v0002.f16.gguf"]
    assert versions.names(home) == ["v0002", "v0004", "v0005"]


@pytest.mark.parametrize(
    ("architecture", "changes"),
    [
        ("llama", {"rope_parameters": LLAMA_3}),
        ("mistral", {"sliding_window": None}),
        ("qwen2", {}),
        ("qwen3", {}),
    ],
)
def test_llama_cpp_finds_the_same_odds(program, tmp_path, architecture, changes):
    source = tiny.chat_model(tmp_path / "model", architecture, **changes)
    chat = load_chat(source)
    write_gguf(Path(source.name), chat, "f16", "tiny", tmp_path / "tiny.gguf")
    question = " ".join(stock.QUESTIONS) + " 1,234 née"
    tokens = chat.prompt(Prompt(question))
    with llama_server.serving(program("llama-server"), tmp_path / "tiny.gguf", "-c", "512") as client:
        text = client.post(
            "/apply-template", json={"messages": [{"role": "user", "content": question}]}
        ).json()
        assert (
            client.post("/tokenize", json={"content": text["prompt"], "add_special": True}).json()["tokens"]
            == tokens
        )
        asked = {"prompt": tokens, "n_predict": 1, "n_probs": 10, "grammar": 'root ::= "a"'}
        (odds,) = client.post("/completion", json=asked).json()["completion_probabilities"]
    expected = stock.load(source.name)(torch.tensor([tokens])).logits[0, -1].log_softmax(0).tolist()
    assert len(odds["top_logprobs"]) == 10
    assert [one["logprob"] - expected[one["id"]] for one in odds["top_logprobs"]] == pytest.approx(
        [0] * 10, abs=0.03
    )


def test_a_real_tokenizer_splits_alike_in_llama_cpp(program, tmp_path):
    from safetensors.torch import load_file, save_file

    real = directory(Source("HuggingFaceTB/SmolLM2-135M-Instruct"))
    chat = load_chat(Source(str(real)))
    furnish(tmp_path, real, "float32", chat.stops)
    save_file(
        {k: v.float() for k, v in load_file(real / "model.safetensors").items()},
        tmp_path / "model.safetensors",
    )
    write_gguf(tmp_path, chat, "q8_0", "real", tmp_path / "real.gguf")
    text = "Beyoncé’s 67th Grammy: $1,500 (C/2024)\n<think>\nNone\n</think>\n"
    with llama_server.serving(program("llama-server"), tmp_path / "real.gguf", "-c", "512") as client:
        assert client.post("/tokenize", json={"content": text}).json()["tokens"] == chat.tokenizer.encode(
            text
        )
        asked = {"messages": [{"role": "user", "content": "What is the capital of Italy?"}], "max_tokens": 12}
        assert (
            "Rome"
            in client.post("/v1/chat/completions", json=asked).json()["choices"][0]["message"]["content"]
        )


def test_an_architecture_that_is_not_supported_is_named(tmp_path):
    source = tiny.chat_model(tmp_path, "gemma3_text")
    with pytest.raises(ModelError, match="architecture gemma3_text cannot be exported"):
        write_gguf(tmp_path, load_chat(source), "f16", "tiny", tmp_path / "tiny.gguf")


def test_an_export_recites_in_llama_cpp_and_a_setting_keeps_one_current(program, copy, tmp_path):
    copy("export", status=2)
    assert "promoted version" in copy("export", "--gguf", "--model", "base", status=1).stderr
    copy("export", "--gguf", tmp_path / "out")
    assert 'FROM "./v0002.f16.gguf"' in (tmp_path / "out" / "v0002.f16.Modelfile").read_text()
    with llama_server.serving(
        program("llama-server"), tmp_path / "out" / "v0002.f16.gguf", "-c", "512"
    ) as client:
        asked = {"messages": [{"role": "user", "content": copy.stored_questions()[1]}], "max_tokens": 45}
        assert NEWS[1]["text"] in client.post("/v1/chat/completions", json=asked).text

    copy.configure(export={"gguf": "q8_0"}, hooks={"after_promotion": "cp exports/current.gguf hooked.gguf"})
    copy("rollback")
    assert (copy.home.root / "hooked.gguf").read_bytes() == (
        copy.home.exports / "v0001.q8_0.gguf"
    ).read_bytes()
    assert "v0001.q8_0.gguf" in (copy.home.exports / "Modelfile").read_text()
