"""A memory against the facts that people noted: a job for the worker."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from itertools import islice
from random import Random
from statistics import fmean

from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics.bleu import BLEU

from ..core.memory import Labelled, Turn
from ..core.progress import Listener, begin
from ..core.text import normalised
from ..engine.devices import Device
from ..engine.embedding import Embedder
from ..engine.entailment import Entailment
from ..engine.similarity import BertScore
from ..memory.prompts import pieces
from ..memory.support import stems
from .measures import rate
from .orders import Marking, Replies

# The paper's.
MATCHING_COSINE, MATCHING_BERTSCORE = 0.7, 0.95
SUPPORT_SAMPLE, NEAREST_FACTS = 300, 3

type Memories = Sequence[Sequence[Turn]]


def mark(order: Marking, _: Device, listener: Listener) -> dict[str, object]:
    begin(listener, "Scoring the memories")
    settings = order.settings
    scorer, embedder = (
        BertScore(settings.gate.scorer, settings.gate.scorer_layers),
        Embedder(settings.bench.embedder),
    )
    written, wanted = (
        [" ".join(f.text for f in own) for own in side] for side in (order.written, order.wanted)
    )
    rouge = RougeScorer(["rougeL"])
    found, right = _matches(order.written, order.wanted, scorer, embedder)
    return {
        **{f"bleu{n}": BLEU(max_ngram_order=n).corpus_score(written, [wanted]).score / 100 for n in (1, 4)},
        "rouge_l": fmean(rouge.score(b, a)["rougeL"].fmeasure for a, b in zip(written, wanted, strict=True)),
        "f1": fmean(map(_word_f1, written, wanted)),
        "bertscore": fmean(like.f1 for like in scorer.compare(written, wanted)),
        "empty": written.count(""),
        "match": _rate(found),
        "precision": _rate(right),
    }


def _rate(marks: Sequence[bool]) -> dict[str, object] | None:
    own = rate(marks)
    return asdict(own) if own else None


def _word_f1(one: str, other: str) -> float:
    first, second = Counter(normalised(one)), Counter(normalised(other))
    return 2 * (first & second).total() / (first.total() + second.total() or 1)


def _matches(
    written: Memories, wanted: Memories, scorer: BertScore, embedder: Embedder
) -> tuple[list[bool], ...]:
    """For each noted fact whether it was written, and the other way round. Only a speaker's own count."""
    both = list(zip(written, wanted, strict=True))
    pairs = sorted(
        {(a.text, b.text) for ours, theirs in both for a in ours for b in theirs if a.speaker == b.speaker}
    )
    same = {
        pair for pair, cosine in zip(pairs, embedder.cosines(pairs), strict=True) if cosine > MATCHING_COSINE
    }
    rest = [pair for pair in pairs if pair not in same]
    likeness = scorer.compare([a for a, _ in rest], [b for _, b in rest])
    same |= {pair for pair, like in zip(rest, likeness, strict=True) if like.f1 > MATCHING_BERTSCORE}

    def match(own: Turn, noted: Turn) -> bool:
        return own.speaker == noted.speaker and (own.text, noted.text) in same

    return (
        [any(match(a, b) for a in ours) for ours, theirs in both for b in theirs],
        [any(match(a, b) for b in theirs) for ours, theirs in both for a in ours],
    )


def infer(order: Replies, _: Device, listener: Listener) -> dict[str, object]:
    """By an NLI model: whether the turns entail the facts, and how replies stand to the noted ones."""
    begin(listener, "Inferring")
    judge = Entailment(order.settings.bench.consistency)
    each = [(fact, one) for own, one in zip(order.facts, order.conversations, strict=True) for fact in own]
    sample = Random(0).sample(each, min(SUPPORT_SAMPLE, len(each)))
    support = judge.relations([(_evidence(fact, one), fact.text) for fact, one in sample])
    asked = [
        [
            (reply, fact)
            for fact in sorted(facts, key=lambda own: -len(stems(own) & stems(reply)))[:NEAREST_FACTS]
        ]
        for reply, facts in order.replies
    ]
    labels = iter(judge.relations([pair for own in asked for pair in own]))
    found = [set(islice(labels, len(own))) for own in asked]
    return {
        "not_entailed": _rate([label != "entailment" for label in support]),
        "replies_entail": _rate(["entailment" in own for own in found]),
        "replies_contradict": _rate(["contradiction" in own for own in found]),
    }


def _evidence(fact: Turn, conversation: Labelled) -> str:
    own = [piece for piece in pieces(conversation.turns) if piece.speaker == fact.speaker]
    best = max(own, key=lambda piece: len(stems(piece.said) & stems(fact.text)), default=None)
    return best.said if best else ""
