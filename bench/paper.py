"""The recipes of Yu and Ji's paper, as jobs for a worker. Nothing that they write is checked, or gated."""

import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import cycle
from random import Random

from ..core.learning import Extent, Prompt, Source, Verbatim
from ..core.progress import Listener, begin
from ..engine.checkpoints import pin
from ..engine.devices import Device
from ..engine.model import open_model
from ..engine.packing import own_length
from ..engine.training import Trainer
from ..learn.general import base_examples, shipped
from . import paper_wording as wording
from .asking import opened, room_for
from .methods import Form
from .orders import Training, Writing, Written

QUESTIONS_TOKENS, ANSWER_TOKENS = 160, 64
# The only one that the paper gives.
TEMPERATURE = 0.2


def self_prompt(order: Writing, device: Device, listener: Listener) -> tuple[list[Written], float]:
    """First the questions on each document, then their answers. Also returns the seconds taken."""
    began = time.monotonic()
    with open_model(order.base, device, base=True) as base:
        prompts = [Prompt(wording.for_questions(document)) for document in order.documents]
        tick = begin(listener, "Writing questions")
        lists = base.complete(prompts, QUESTIONS_TOKENS, temperature=TEMPERATURE, seed=order.seed, tick=tick)
        asked = [(place, q) for place, done in enumerate(lists) for q in wording.questions_in(done.text)]
        prompts = [Prompt(wording.for_answer(question, order.documents[place])) for place, question in asked]
        tick = begin(listener, "Answering them")
        answers = base.complete(prompts, ANSWER_TOKENS, temperature=TEMPERATURE, seed=order.seed, tick=tick)
    written: list[Written] = [[] for _ in order.documents]
    for (place, question), answer in zip(asked, answers, strict=True):
        if not wording.declines(answer.text):
            written[place].append((question, answer.text.strip()))
    return written, time.monotonic() - began


def train(order: Training, device: Device, listener: Listener) -> dict[str, float | None]:
    began, random = time.monotonic(), Random(order.seed)
    sources = [*_sources(order.method.name, order.new), _general(order, device, listener)]
    earlier = [example for own in _sources(order.method.name, order.earlier) for example in own]
    stored = [pairs[0][0] for _, pairs in order.earlier if pairs and order.method.replay == "questions"]
    sources.append(
        earlier if order.method.replay == "text" else _regenerated(order, stored, device, listener)
    )
    begin(listener, "Preparing to train")
    parent = Source(str(order.parent)) if order.parent else order.base
    trainer = Trainer(parent, device, order.settings.train, order.seed)
    examples, tokens = [], 0
    for example in _drawn([source for source in sources if source], random):
        if tokens >= order.tokens:
            break
        examples.append(example)
        tokens += own_length(trainer.chat.encode(example), len(trainer.chat.prefix))
    if examples:
        trainer.train(examples, trainer.rate, begin(listener, "Training"))
    device.team.lead(lambda: shutil.rmtree(order.to, ignore_errors=True))
    trainer.save(order.to)
    ratio = _stored_ratio(stored, earlier, trainer.chat.count) if stored else None
    return {"tokens": tokens, "seconds": time.monotonic() - began, "stored_ratio": ratio}


def _stored_ratio(stored: Sequence[str], examples: Sequence[Verbatim], count: Callable[[str], int]) -> float:
    return sum(map(count, stored)) / sum(count(e.prompt or "") + count(e.text) for e in examples)


def _sources(name: str, documents: Sequence[tuple[str, Written]]) -> list[list[Verbatim]]:
    triples = [(question, text, answer) for text, pairs in documents for question, answer in pairs]
    kinds = {
        "fact": [Verbatim(None, text) for text, _ in documents],
        "naive": [Verbatim(question, answer) for question, _, answer in triples],
        "associative": [Verbatim(triple[0], wording.associated(*triple)) for triple in triples],
    }
    return [kinds[kind] for kind in name.split("+")]


def _general(order: Training, device: Device, listener: Listener) -> list[Verbatim]:
    """The base model's own answers stand in for its instruction data, which the paper replays."""
    if not (prompts := Random(0).sample(shipped("general"), order.method.general)):
        return []
    with open_model(order.base, device, base=True) as base:
        kept = order.cache / f"answers-{pin(order.base).revision}.json"
        answered = base_examples(base, prompts, kept, begin(listener, "Answering general prompts"))
    plain = [Verbatim(e.prompt, e.answer, e.extent is Extent.WHOLE) for e in answered]
    if order.method.form is Form.PAPER:
        return [replace(e, text=wording.associated(e.prompt or "", None, e.text)) for e in plain]
    return plain


def _regenerated(
    order: Training, questions: Sequence[str], device: Device, listener: Listener
) -> list[Verbatim]:
    """Each with whatever the parent replies."""
    if not (questions and order.parent):
        return []
    with opened(Source(str(order.parent)), order.method.form, device) as parent:
        limit = room_for(parent, order.method.form, [text for text, _ in order.earlier])
        tick = begin(listener, "Regenerating")
        written = parent.complete([Prompt(question) for question in questions], limit, tick=tick)
    return [Verbatim(q, done.text, done.ended) for q, done in zip(questions, written, strict=True)]


def _drawn(sources: Sequence[Sequence[Verbatim]], random: Random) -> Iterator[Verbatim]:
    """Each source is as likely as any other, whatever its size."""
    streams = [cycle(random.sample(source, len(source))) for source in sources]
    while streams:
        yield next(random.choice(streams))
