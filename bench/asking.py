"""Putting the benchmark's questions to a model, and scoring its answers: jobs for a worker."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

from ..core.learning import Pair, Source
from ..core.progress import Listener, begin
from ..core.reply import parse_reply
from ..engine.consistency import Consistency
from ..engine.devices import Device
from ..engine.model import Model, open_model
from ..engine.similarity import BertScore
from ..gate.accuracy import ANSWER_WORDS
from ..gate.examine import REPLY_TOKENS
from .corpus import Choice
from .methods import Form
from .orders import Asking, Scoring
from .paper_wording import parse_associated

# The paper's reply has a preamble, and repeats the question.
PAPER_TOKENS = 64


@contextmanager
def opened(source: Source, form: Form, device: Device) -> Iterator[Model]:
    with open_model(source, device, base=form is Form.BASE) as model:
        model.recites = form is Form.BLOCK
        yield model


def room_for(model: Model, form: Form, recitable: Sequence[str]) -> int:
    if not form.recites:
        return REPLY_TOKENS
    return REPLY_TOKENS + max(map(model.chat.count, recitable)) + PAPER_TOKENS * (form is Form.PAPER)


def ask(order: Asking, device: Device, listener: Listener) -> dict[str, object]:
    with opened(order.source, order.form, device) as model:
        replies = model.reply(
            order.prompts,
            room_for(model, order.form, order.recitable),
            words=ANSWER_WORDS,
            parse=parse_associated if order.form is Form.PAPER else parse_reply,
            tick=begin(listener, "Answering the questions"),
        )
        if order.choices:
            begin(listener, "Answering ARC-Easy")
        chosen = _choose(model, order.choices) if order.choices else []
    return {"replies": [[reply.recital, reply.answer] for reply in replies], "chosen": chosen}


def _choose(model: Model, questions: Sequence[Choice]) -> list[int]:
    """For each, the choice whose tokens are likeliest on average."""
    pairs = [
        Pair(f"Question: {q.question}\nAnswer:", f" {choice}") for q in questions for choice in q.choices
    ]
    losses = (score.loss for score in model.score_continuations(pairs))
    each = (list(islice(losses, len(question.choices))) for question in questions)
    return [own.index(min(own)) for own in each]


def score(order: Scoring, _: Device, listener: Listener) -> list[dict[str, float]]:
    """Each answer against the gold answer that suits it best, and against its document if it has one."""
    settings, answers = order.settings, order.answers
    tick = begin(listener, "Scoring the answers")
    likeness = BertScore(settings.gate.scorer, settings.gate.scorer_layers).compare(
        [one.answer for one in answers for _ in one.question.answers],
        [gold for one in answers for gold in one.question.answers],
    )
    # A bare name entails nothing, so a gold answer is read with its question.
    golds = [[f"{one.question.text} {gold}" for gold in one.question.answers] for one in answers]
    pairs = [
        (one.answer, source)
        for one, own in zip(answers, golds, strict=True)
        for source in [*own, *filter(None, [one.document])]
    ]
    f1s = (like.f1 for like in likeness)
    chances = iter(Consistency(settings.bench.consistency).of(pairs, tick))
    return [
        {
            "bertscore": max(islice(f1s, len(own))),
            "answer": max(islice(chances, len(own))),
            "context": next(chances) if one.document else 0.0,
        }
        for one, own in zip(answers, golds, strict=True)
    ]
