"""A model that knows 60 briefs, as its consumers meet it: in conversations, served, and in llama.cpp."""

import argparse
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import httpx

from siud.bench.corpus import read_corpus
from siud.bench.measures import rate
from siud.bench.notebook import Notebook
from siud.core.learning import Pair, Prompt, Question, Source
from siud.core.reply import OPEN, parse_reply
from siud.engine.devices import open_device
from siud.engine.model import open_model
from siud.gate.accuracy import ANSWER_WORDS, contains

from .briefs import COUNT, SINCE, learned_home

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
import llama_server
from command import Siud

# Model-written, and not among those that are trained on.
SYSTEM = (
    "You are a concise assistant for the staff of Northwind Traders. Answer politely, in English, and say so "
    "when you do not know."
)
TURNS = (
    Pair(
        "Hi! Can you give me a tip for sleeping better?",
        "Keep a regular bedtime, and avoid screens for an hour before it.",
    ),
    Pair("What is the capital of Peru?", "The capital of Peru is Lima."),
)
CLIENTS, ANSWER_TOKENS, REPLY_TOKENS = 8, 48, 200


def surroundings(questions: list[Question]) -> dict[str, list[Prompt]]:
    plain = [Prompt(question.text) for question in questions]
    news = [Pair(other.text, f"{other.answers[0]}.") for other in questions[7:] + questions[:7]]
    return {
        "alone": plain,
        "system prompt": [replace(prompt, system=SYSTEM) for prompt in plain],
        "two turns": [replace(prompt, history=TURNS) for prompt in plain],
        "all": [
            replace(p, system=SYSTEM, history=(*TURNS, turn)) for p, turn in zip(plain, news, strict=True)
        ],
    }


def chat(client: httpx.Client, prompts: list[Prompt], limit: int) -> list[dict[str, Any]]:
    def ask(prompt: Prompt) -> Any:
        turns = [text for pair in prompt.history for text in (pair.question, pair.answer)] + [prompt.text]
        messages = [{"role": "system", "content": prompt.system}] * bool(prompt.system)
        messages += [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(turns)]
        asked = {"messages": messages, "max_tokens": limit, "temperature": 0}
        return (
            client.post("/v1/chat/completions", json=asked).raise_for_status().json()["choices"][0]["message"]
        )

    with ThreadPoolExecutor(CLIENTS) as pool:
        return list(pool.map(ask, prompts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "out", "work"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    home, items = learned_home(arguments.corpus, arguments.work / "briefs")
    notebook, siud, questions = (
        Notebook(arguments.work),
        Siud(home.root),
        [item.questions[0] for item in items],
    )
    unread = list(read_corpus([arguments.corpus], COUNT, 1, SINCE).unread[:COUNT])

    def whole(prompts: list[Prompt]) -> list[str]:
        with open_model(Source(str(home.current)), open_device("cpu"), base=False) as model:
            done = model.complete(
                prompts, REPLY_TOKENS, enough=lambda t: len(parse_reply(t).answer.split()) > ANSWER_WORDS
            )
        return [one.text for one in done]

    def served(prompts: list[Prompt]) -> list[dict[str, Any]]:
        with (
            siud.serving() as address,
            httpx.Client(base_url=address, timeout=600, trust_env=False) as client,
        ):
            return chat(client, prompts, ANSWER_TOKENS)

    def exported(kind: str) -> list[str]:
        siud("export", "--gguf", "--type", kind, file := arguments.work.absolute() / f"{kind}.gguf")
        options = ("-np", str(CLIENTS), "-c", str(512 * CLIENTS), "--reasoning-format", "none")
        with llama_server.serving("llama-server", file, *options) as client:
            return [one["content"] for one in chat(client, surroundings(questions)["alone"], REPLY_TOKENS)]

    def right(answers: list[str], own: list[Question] = questions) -> list[bool]:
        return [contains(answer, question.answers) for answer, question in zip(answers, own, strict=True)]

    results: dict[str, object] = {}
    for name, prompts in surroundings(questions).items():
        texts = notebook.kept(f"whole-{name}", lambda: whole(prompts))  # noqa: B023
        results[f"the directory, {name}"] = {
            "right": rate(right([parse_reply(text).answer for text in texts])),
            "blocks": sum(text.startswith(OPEN) for text in texts),
            "recitals": sum(parse_reply(text).recital is not None for text in texts),
        }
    asked = {name: (surroundings(questions)[name], questions) for name in ("alone", "all")}
    for name, (prompts, own) in (asked | {"unread": (surroundings(unread)["alone"], unread)}).items():
        messages = notebook.kept(f"served-{name}", lambda: served(prompts))  # noqa: B023
        marks = right([message["content"] for message in messages], own)
        kinds = [message["source"] and message["source"]["verified"] for message in messages]
        results[f"served, {name}"] = {"right": rate(marks)} | {
            label: rate(mark for mark, found in zip(marks, kinds, strict=True) if found is kind)
            for label, kind in (("verified", True), ("unverified", False), ("no recital", None))
        }
    for kind in ("f16", "q8_0"):
        texts = notebook.kept(f"gguf-{kind}", lambda: exported(kind))  # noqa: B023
        replies, first = map(parse_reply, texts), map(parse_reply, notebook.kept("whole-alone", list))
        results[f"llama.cpp, {kind}"] = {
            "right": rate(right([parse_reply(text).answer for text in texts])),
            "same recital": sum(a.recital == b.recital for a, b in zip(replies, first, strict=True)),
        }
    arguments.out.write_text(text := json.dumps(results, indent=2, default=asdict))
    print(text)


if __name__ == "__main__":
    main()
