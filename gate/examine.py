"""Putting the gate's questions to a model, and marking its replies."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from statistics import fmean

from ..core.learning import Pair, Probe
from ..core.progress import Tick
from ..core.text import fingerprint
from ..engine.model import Model
from ..engine.similarity import BertScore
from .accuracy import ANSWER_WORDS, contains, opening
from .evidence import General, Marks, Share

# Room for the reasoning block's markers and the words of the answer that count.
REPLY_TOKENS = 72


@cache
def general_questions() -> dict[str, str | None]:
    """Model-written prompts that are never trained on. Half have a known answer."""
    rows = map(json.loads, (files(__package__) / "general.jsonl").read_text("utf-8").splitlines())
    return {row["prompt"]: row.get("answer") for row in rows}


@dataclass(frozen=True)
class Reference:
    """The base model on the general questions."""

    pairs: tuple[Pair, ...]
    loss: float


def reference(base: Model, answers: Sequence[str]) -> Reference:
    pairs = tuple(Pair(q, answer) for q, answer in zip(general_questions(), answers, strict=True))
    return Reference(pairs, fmean(score.loss for score in base.score_answers(pairs)))


def mark(model: Model, probes: Sequence[Probe], longest: int, scorer: BertScore, tick: Tick) -> list[Marks]:
    """`longest` is the most tokens that a passage has."""
    limit = REPLY_TOKENS + (longest if model.recites else 0)
    replies = model.reply([probe.question for probe in probes], limit, words=ANSWER_WORDS, tick=tick)
    likeness = scorer.compare(
        [opening(reply.answer) for reply in replies], [probe.answer for probe in probes]
    )
    return [
        Marks(
            contains(reply.answer, [probe.answer]),
            like.recall,
            reply.recital is not None and fingerprint(reply.recital) == probe.fingerprint,
        )
        for probe, reply, like in zip(probes, replies, likeness, strict=True)
    ]


def compare_with_base(model: Model, base: Reference, longest: int, scorer: BertScore, tick: Tick) -> General:
    replies = model.reply(list(general_questions()), REPLY_TOKENS + longest, words=ANSWER_WORDS, tick=tick)
    own = [opening(reply.answer) for reply in replies]
    theirs = [opening(pair.answer) for pair in base.pairs]
    # One call, so that each text is embedded once.
    likeness = [like.f1 for like in scorer.compare(own * 2, theirs + theirs[1:] + theirs[:1])]
    return General(
        recitals=Share(sum(reply.recital is not None for reply in replies), len(replies)),
        base_facts=_facts(theirs),
        facts=_facts(own),
        matched=fmean(likeness[: len(own)]),
        unmatched=fmean(likeness[len(own) :]),
        base_loss=base.loss,
        loss=fmean(score.loss for score in model.score_answers(base.pairs)),
    )


def _facts(answers: Sequence[str]) -> Share:
    known = [
        (answer, gold) for answer, gold in zip(answers, general_questions().values(), strict=True) if gold
    ]
    return Share(sum(contains(answer, [gold]) for answer, gold in known), len(known))
