"""From evidence to a verdict. A value that is missing or not finite fails its check."""

import math
from collections.abc import Iterator, Sequence

from ..configs.schema import GateSettings
from ..core.text import counted
from ..core.verdict import Aspect, Check, Verdict
from .chance import paired_drop, share_allowance
from .evidence import Evidence, Marks, Share

FALSE_RECALL, NEW_PASSAGES, GENERAL_FACTS = "false recall", "new passages", "general facts"
DRIFT = "drift"
# With fewer, it may be chance that no probe draws its recital.
MIN_PROBES_FOR_ANSWERS = 8
# Slow loss is allowed so many times what one stage may lose.
SLOW_LOSS = 1.5
WITHDRAWN, MIN_WITHDRAWN = "withdrawn", 0.9


def judge(evidence: Evidence, settings: GateSettings) -> Verdict:
    whole = _least(Aspect.WHOLE, "weights", 1, 1, "Its files load, and all its weights are finite.")
    aspects = (_learned, _kept, _general, _must_hold)
    return Verdict((whole, *(check for aspect in aspects for check in aspect(evidence, settings))))


def broken(name: str, flaw: str) -> Verdict:
    """For a candidate that cannot be asked anything."""
    return Verdict((_least(Aspect.WHOLE, name, 0, 1, f"{flaw[0].upper()}{flaw[1:]}."),))


def _least(aspect: Aspect, name: str, value: float | None, least: float, sentence: str) -> Check:
    return Check(aspect, name, _finite(value), _finite(least) or 0.0, True, sentence)


def _most(aspect: Aspect, name: str, value: float | None, most: float, sentence: str) -> Check:
    return Check(aspect, name, _finite(value), _finite(most) or 0.0, False, sentence)


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


def _scores(marks: Sequence[Marks]) -> list[float]:
    return [mark.score for mark in marks]


def _tally(parent: Sequence[Marks], candidate: Sequence[Marks], kind: str) -> str:
    now, before = (sum(marks.contained for marks in side) for side in (candidate, parent))
    return (
        f"It answers {now} of {len(candidate)} {kind} probes (its parent {before}) "
        f"and recites the right passage for {sum(marks.recited for marks in candidate)}."
    )


def _learned(evidence: Evidence, settings: GateSettings) -> Iterator[Check]:
    before, now, aspect = evidence.parent.new, evidence.candidate.new, Aspect.LEARNED
    if (gone := evidence.withdrawn).of:
        least = MIN_WITHDRAWN - share_allowance(MIN_WITHDRAWN, gone.of)
        yield _least(
            aspect, WITHDRAWN, gone.value, least, f"{gone} superseded passages have gone from its replies."
        )
        if not evidence.new_passages.of:
            return
    gain = paired_drop(_scores(now), _scores(before))[0] if now else None
    yield _least(aspect, "new probes", gain, settings.min_gain, _tally(before, now, "new"))
    if recited := [marks.grounded for marks in now if marks.recited]:
        share = Share(sum(recited), len(recited))
        least = max(0.0, settings.min_grounded - share_allowance(settings.min_grounded, share.of))
        yield _least(aspect, "new answers", share.value, least, f"{share} answers keep to their recital.")
    elif len(now) >= MIN_PROBES_FOR_ANSWERS:
        yield _least(aspect, "new answers", 0, settings.min_grounded, "No probe draws its recital.")
    passages = evidence.new_passages
    sentence = f"{passages} new passages come back exactly."
    yield _least(aspect, NEW_PASSAGES, passages.value, settings.min_learned, sentence)


def _kept(evidence: Evidence, settings: GateSettings) -> Iterator[Check]:
    """What was lost before this stage is not in the evidence, so it is not held against the candidate."""
    before, now, aspect = evidence.parent.earlier, evidence.candidate.earlier, Aspect.KEPT
    if now:
        drop, chance = paired_drop(_scores(before), _scores(now))
        yield _most(
            aspect, "earlier probes", drop, settings.max_drop + chance, _tally(before, now, "earlier")
        )
        inherited, _ = paired_drop(evidence.when_new, _scores(before))
        drop, chance = paired_drop(evidence.when_new, _scores(now))
        first = sum(evidence.when_new) / len(now)
        sentence = f"Those probes score {first - drop:.2f}, and scored {first:.2f} when they were new."
        # A candidate that is no worse than its parent is not the cause.
        most = max(SLOW_LOSS * settings.max_drop + chance, inherited)
        yield _most(aspect, "slow forgetting", drop, most, sentence)
    if (passages := evidence.earlier_passages).of:
        least = settings.min_regenerated - share_allowance(settings.min_regenerated, passages.of)
        sentence = f"{passages} earlier passages still come back exactly."
        yield _least(aspect, "earlier passages", passages.value, max(0.0, least), sentence)


def _general(evidence: Evidence, settings: GateSettings) -> Iterator[Check]:
    base, parent, seen = evidence.base, evidence.parent.general, evidence.candidate.general
    aspect, recitals = Aspect.GENERAL, seen.recitals
    most = settings.max_false_recall + share_allowance(settings.max_false_recall, recitals.of)
    yield _most(aspect, FALSE_RECALL, recitals.value, most, f"It recites news at {recitals} general prompts.")

    right = f"It answers {sum(seen.facts)} of {len(seen.facts)} general questions"
    drop, chance = paired_drop(base.facts, seen.facts)
    most = max(settings.max_general_drop + chance, paired_drop(base.facts, parent.facts)[0])
    yield _most(aspect, GENERAL_FACTS, drop, most, f"{right} (the base model {sum(base.facts)}).")
    if parent != base:
        drop, chance = paired_drop(parent.facts, seen.facts)
        most = settings.max_general_drop / 2 + chance
        yield _most(aspect, "facts this stage", drop, most, f"{right} (its parent {sum(parent.facts)}).")

    agreement = (seen.matched - seen.unmatched) / max(1 - seen.unmatched, 1e-6)
    sentence = (
        f"Its general answers match the base model's with a BERTScore of {seen.matched:.2f} "
        f"(unrelated ones {seen.unmatched:.2f})."
    )
    yield _least(aspect, "general answers", agreement, settings.min_agreement, sentence)
    sentence = f"Its loss on the base model's answers is {seen.loss:.2f} (the base's own {base.loss:.2f})."
    most = max(settings.max_drift, parent.loss - base.loss)
    yield _most(aspect, DRIFT, seen.loss - base.loss, most, sentence)


def _must_hold(evidence: Evidence, _: GateSettings) -> Iterator[Check]:
    """A question that the parent cannot answer would otherwise reject every candidate for ever."""
    before, now = evidence.parent.must_hold, evidence.candidate.must_hold
    if now:
        lost = [question for question, right in now.items() if before[question] and not right]
        sentence = f"It answers {sum(now.values())} of your {counted(len(now), 'question')}"
        sentence += f" (its parent {sum(before.values())})"
        sentence += f", and no longer “{lost[0]}”" if lost else "."
        yield _most(Aspect.GENERAL, "must hold", len(lost), 0, sentence)
