"""From evidence to a verdict. A value that is missing or not finite fails its check."""

import math
from collections.abc import Callable
from statistics import fmean

from ..configs.schema import GateSettings
from ..core.verdict import Aspect, Check, Verdict
from .evidence import Evidence, General, Marks, Paired

# With fewer probes than this, one lucky guess by the parent outweighs what the answers alone can show.
MIN_PROBES_FOR_ANSWERS = 20
MIN_ANSWER_GAIN = 0.01
# About one standard deviation of the change in a probe's score between two sound models.
PROBE_NOISE = 0.3


def judge(evidence: Evidence, settings: GateSettings) -> Verdict:
    return Verdict(
        (*_learned(evidence, settings), *_kept(evidence, settings), *_general(evidence.general, settings))
    )


def _check(
    aspect: Aspect, name: str, value: float | None, bound: str, threshold: float, sentence: str
) -> Check:
    finite = value if value is not None and math.isfinite(value) else None
    return Check(aspect, name, finite, threshold, bound == "at least", sentence)


def _gain(probes: Paired, measure: Callable[[Marks], float]) -> float | None:
    pairs = list(zip(probes.candidate, probes.parent, strict=True))
    return fmean(measure(now) - measure(before) for now, before in pairs) if pairs else None


def _tally(probes: Paired, kind: str) -> str:
    now, before = (sum(marks.contained for marks in side) for side in (probes.candidate, probes.parent))
    recited = sum(marks.recited for marks in probes.candidate)
    return (
        f"It answers {now} of {len(probes.candidate)} {kind} probes (its parent {before}) "
        f"and recites the right passage for {recited}."
    )


def _learned(evidence: Evidence, settings: GateSettings) -> list[Check]:
    probes, passages, aspect = evidence.new_probes, evidence.new_passages, Aspect.LEARNED
    gain = _gain(probes, lambda marks: marks.score)
    checks = [_check(aspect, "new probes", gain, "at least", settings.min_gain, _tally(probes, "new"))]
    if len(probes.candidate) >= MIN_PROBES_FOR_ANSWERS:
        now, before = (fmean(marks.likeness for marks in side) for side in (probes.candidate, probes.parent))
        sentence = f"Recitals aside, its answers have a BERTScore of {now:.2f} (its parent's {before:.2f})."
        gain, least = _gain(probes, lambda marks: marks.answer), min(MIN_ANSWER_GAIN, settings.min_gain)
        checks.append(_check(aspect, "new answers", gain, "at least", least, sentence))
    sentence = f"{passages} new passages come back exactly."
    return [
        *checks,
        _check(aspect, "new passages", passages.value, "at least", settings.min_learned, sentence),
    ]


def _kept(evidence: Evidence, settings: GateSettings) -> list[Check]:
    """What was lost before this stage is not in the evidence, so it is not held against the candidate."""
    probes, passages, aspect = evidence.earlier_probes, evidence.earlier_passages, Aspect.KEPT
    checks = []
    if (gain := _gain(probes, lambda marks: marks.score)) is not None:
        most = settings.max_drop + PROBE_NOISE / math.sqrt(len(probes.candidate))
        checks.append(
            _check(aspect, "earlier probes", 0.0 - gain, "at most", most, _tally(probes, "earlier"))
        )
    if passages.of:
        sentence = f"{passages} earlier passages still come back exactly."
        least = settings.min_regenerated
        checks.append(_check(aspect, "earlier passages", passages.value, "at least", least, sentence))
    return checks


def _general(seen: General, settings: GateSettings) -> list[Check]:
    drop = (seen.base_facts.count - seen.facts.count) / seen.facts.of if seen.facts.of else None
    agreement = (seen.matched - seen.unmatched) / max(1 - seen.unmatched, 1e-6)
    rows = [
        (
            ("false recall", seen.recitals.value, "at most", settings.max_false_recall),
            f"It recites news at {seen.recitals} general prompts.",
        ),
        (
            ("general facts", drop, "at most", settings.max_general_drop),
            f"It answers {seen.facts} general questions (the base model {seen.base_facts.count}).",
        ),
        (
            ("general answers", agreement, "at least", settings.min_agreement),
            f"Its general answers match the base model's with a BERTScore of {seen.matched:.2f} "
            f"(unrelated ones {seen.unmatched:.2f}).",
        ),
        (
            ("drift", seen.loss - seen.base_loss, "at most", settings.max_drift),
            f"Its loss on the base model's answers is {seen.loss:.2f} (the base's own {seen.base_loss:.2f}).",
        ),
    ]
    return [_check(Aspect.GENERAL, *measure, sentence) for measure, sentence in rows]
