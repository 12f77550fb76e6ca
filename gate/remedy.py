"""How the next stage differs from the last, in answer to its verdict."""

import math
from collections.abc import Iterable
from dataclasses import replace

from ..core.stages import Effort, Stage, StageState
from ..core.text import counted
from ..core.verdict import Aspect, Verdict
from .checks import DRIFT, FALSE_RECALL, NEW_PASSAGES, WITHDRAWN

MAX_DOSE, MAX_RATE, MIN_RATE = 4.0, 2.0, 1 / 32
# A rate that had to be halved only once may have been bad luck, and is not remembered.
REMEMBERED_CUT = 4
# Even then one article may have been the cause, so each promotion takes the rate part of the way back.
RATE_MEMORY = 0.75
RETIRE_AFTER = 3
# If so many shares of the oldest news make no room for one passage, the model is not merely full.
MAX_RETIRED_SHARES = 3
# A parent is faded to this share of the drift's limit, which leaves the rest for the stage's own.
FADED_DRIFT, MAX_FADE = 0.5, 0.2
_DIVERGED = frozenset({"training", "weights"})


def effort_after(judged: Iterable[Stage], *, retry: bool) -> Effort:
    """`judged` has the newest first. What only some passages keep causing is not visited on new ones."""
    for stage in judged:
        if stage.verdict and (retry or stage.state is StageState.PROMOTED or not stage.effort.retry):
            if stage.override:
                break
            return replace(next_effort(stage.effort, stage.passages, stage.verdict), retry=retry)
    return Effort(retry=retry)


def next_effort(last: Effort, passages: int, verdict: Verdict) -> Effort:
    if verdict.passed:
        found = last.rate if not last.usual_rate / REMEMBERED_CUT < last.rate <= last.usual_rate else None
        usual = min(1.0, found or last.usual_rate**RATE_MEMORY)
        return Effort(rate=usual, usual_rate=usual)
    failed = {check.aspect for check in verdict.failures if check.name != FALSE_RECALL}
    names = {check.name for check in verdict.failures}
    effort, half = replace(last, passages=None, forgetful=0), -(-passages // 2)
    if last.retry and names & {FALSE_RECALL, *_DIVERGED}:
        # One of the passages may be the cause, and only halving can free the others.
        effort = replace(effort, passages=half)
    if FALSE_RECALL in names:
        effort = replace(effort, decoys=_more(last.decoys), general=_more(last.general))
    if Aspect.GENERAL in failed:
        effort = replace(effort, general=_more(last.general), passages=half)
    if DRIFT in names and last.forgetful:
        # It forgets with the whole fade and drifts with less: the model is full.
        effort = replace(effort, forgetful=last.forgetful + 1)
    if Aspect.GENERAL in failed or names & _DIVERGED:
        # A candidate that is broken in general says nothing about what it kept or could have learned.
        return replace(effort, rate=max(MIN_RATE, last.rate / 2))
    if Aspect.KEPT in failed:
        effort = replace(effort, replay=_more(last.replay), passages=half, forgetful=last.forgetful + 1)
    if Aspect.LEARNED in failed:
        rate = min(MAX_RATE, last.rate * (1.5 if last.rate < last.usual_rate else 1.25))
        effort = replace(effort, new=_more(last.new, 1.5), rate=rate)
        if last.retry and NEW_PASSAGES not in names:
            # They come back and yet are not learned, and only halving can show which.
            effort = replace(effort, passages=half)
    return effort


def with_fade(effort: Effort, parent: Verdict | None, max_drift: float) -> Effort:
    """Drift adds up over stages, and general examples do not take it back. Fading does, and replay mends
    what that costs the news. Drift goes with the square of the distance from the base.
    """
    drift = next((check.value for check in parent.checks if check.name == DRIFT), None) if parent else None
    if drift is None or drift <= FADED_DRIFT * max_drift:
        return replace(effort, fade=0.0)
    share = min(MAX_FADE, 1 - math.sqrt(FADED_DRIFT * max_drift / drift))
    # It may itself be why tries have forgotten, so no news is retired before one has had none.
    eased = 0 if must_retire(effort) else effort.forgetful / (RETIRE_AFTER - 1)
    return replace(effort, fade=share * (1 - eased))


def _more(dose: float, factor: float = 2.0) -> float:
    return min(MAX_DOSE, dose * factor)


def must_retire(effort: Effort) -> int:
    """How many shares of the oldest passages go, though the replay budget could hold them all."""
    return min(MAX_RETIRED_SHARES, max(0, effort.forgetful - RETIRE_AFTER + 1))


def at_fault(effort: Effort, verdict: Verdict, tried: set[int], came_back: set[int]) -> set[int]:
    """The passages that a rejection counts against. A broken or hobbled candidate says nothing of any."""
    if not verdict.holds(Aspect.GENERAL) or effort.rate < effort.usual_rate:
        return set()
    unlearned = any(check.aspect is Aspect.LEARNED and check.name != WITHDRAWN for check in verdict.failures)
    return tried if len(tried) == 1 and unlearned else tried - came_back


def next_try(rejected: Stage) -> str:
    """How it departs from the settings, as a phrase."""
    effort = effort_after([rejected], retry=True)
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
    return ", ".join(parts + ["the oldest passages retired"] * bool(must_retire(effort))) or "another seed"
