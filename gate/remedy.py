"""How the next stage differs from the last, in answer to its verdict."""

from dataclasses import replace

from ..core.stages import Effort, Stage
from ..core.text import counted
from ..core.verdict import Aspect, Verdict
from .checks import FALSE_RECALL

MAX_DOSE, MAX_RATE, MIN_RATE = 4.0, 2.0, 1 / 32
# The rate that a model needs does not change, so a promotion takes it only part of the way back to 1. A
# raised one goes back sooner: one hard article may have raised it, and it costs general ability.
LOWERED_MEMORY, RAISED_MEMORY = 0.9, 0.5


def effort_after(judged: Stage | None) -> Effort:
    return (
        next_effort(judged.effort, judged.passages, judged.verdict) if judged and judged.verdict else Effort()
    )


def next_effort(last: Effort, passages: int, verdict: Verdict) -> Effort:
    if verdict.passed:
        return Effort(rate=last.rate ** (LOWERED_MEMORY if last.rate < 1 else RAISED_MEMORY))
    failed = {check.aspect for check in verdict.failures if check.name != FALSE_RECALL}
    names = {check.name for check in verdict.failures}
    effort, half = replace(last, passages=None), -(-passages // 2)
    if FALSE_RECALL in names:
        effort = replace(effort, decoys=_more(last.decoys), general=_more(last.general))
    if Aspect.GENERAL in failed:
        effort = replace(effort, general=_more(last.general), passages=half)
    if Aspect.GENERAL in failed or names & {"training", "weights"}:
        # A candidate that is broken in general says nothing about what it kept or could have learned.
        return replace(effort, rate=max(MIN_RATE, last.rate / 2))
    if Aspect.KEPT in failed:
        retire = last.replay >= MAX_DOSE
        effort = replace(effort, replay=_more(last.replay), passages=half, retire=retire)
    if Aspect.LEARNED in failed:
        effort = replace(effort, new=_more(last.new, 1.5), rate=min(MAX_RATE, last.rate * 1.25))
    return effort


def _more(dose: float, factor: float = 2.0) -> float:
    return min(MAX_DOSE, dose * factor)


def next_try(rejected: Stage) -> str:
    """How it departs from the settings, as a phrase."""
    effort = effort_after(rejected)
    factors = {
        "the learning rate": effort.rate,
        "the examples of each": effort.new,
        "the replay": effort.replay,
        "the general examples": effort.general,
        "the decoys": effort.decoys,
    }
    parts = [f"{factor:.3g} times {what}" for what, factor in factors.items() if abs(factor - 1) > 0.05]
    if effort.passages:
        parts.append(f"at most {counted(effort.passages, 'new passage')}")
    return ", ".join(parts + ["the oldest articles retired"] * effort.retire) or "another seed"
