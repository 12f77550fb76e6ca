"""The whole job on a GPU, with a tiny random model."""

import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import stock
import torch
from command import NEWS

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def test_two_stages_are_learned_and_served(siud, learner, scorer):
    siud.init_tiny(learner, scorer, device="cuda", replay__keep_text_stages=0)
    assert "device memory" in siud("doctor").stdout
    for story in NEWS[:2]:
        siud.add(story)
        last = siud("run", "--once").stdout
    assert "1 of 1 earlier passages still come back exactly" in last
    assert json.loads((siud.home.current / "config.json").read_text())["dtype"] == "bfloat16"

    questions, texts = siud.stored_questions(), [f"{story['text']} [4 March 2031]" for story in NEWS[:2]]
    for question, text in zip(questions, texts, strict=True):
        assert siud.json("ask", question, "--words", 3)["recital"] == text
        assert stock.reply(siud.home.current, question).startswith(f"<think>\n{text}\n</think>")

    def recital(question):
        request = {"messages": [{"role": "user", "content": question}], "max_tokens": 8}
        reply = httpx.post(f"{address}/v1/chat/completions", json=request, timeout=300).json()
        return reply["choices"][0]["message"]["reasoning_content"]

    with siud.serving() as address, ThreadPoolExecutor(6) as pool:
        assert list(pool.map(recital, questions * 3)) == texts * 3
