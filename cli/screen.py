"""Stages, verdicts and the status as lines for a person."""

from typing import TYPE_CHECKING

from ..core.stages import Stage, StageState
from ..core.text import counted
from ..core.verdict import Verdict
from .console import duration, local

if TYPE_CHECKING:
    from ..daemon.status import Status
    from ..stores.buffer import BufferSummary, Extras
    from ..stores.home import Home


def stage_line(stage: Stage) -> str:
    named = f"Stage {stage.id} ({counted(stage.passages, 'passage')})"
    if stage.finished is None:
        return f"{named} has been running since {local(stage.started)}."
    if stage.error:
        ended = "failed" if stage.state is StageState.FAILED else "was interrupted"
        return f"{named}, begun {local(stage.started)}, {ended}: {stage.error}."
    result = f"promoted as {stage.version}" if stage.version else "rejected"
    took = duration((stage.finished - stage.started).total_seconds())
    retired = f" It retired the oldest {counted(stage.retired, 'passage')}." if stage.retired else ""
    return f"{named} was {result} at {local(stage.finished)}, after {took}.{retired}"


def verdict_lines(verdict: Verdict) -> list[str]:
    return [
        f"  {'pass' if check.passed else 'FAIL'}  {check.name:<16} "
        f"{'none' if check.value is None else f'{check.value:z.2f}':>5} {'≥' if check.at_least else '≤'} "
        f"{check.threshold:.2f}  {check.sentence}"
        for check in verdict.checks
    ]


def _buffer_lines(replay: "BufferSummary", extras: "Extras") -> list[str]:
    if replay.ratio is None or replay.text_ratio is None:
        return ["Buffer    empty"]
    return [
        f"Buffer    {counted(replay.questions, 'question')}: {replay.ratio:.1%} of the training tokens "
        f"(limit 2.3%), {replay.text_ratio:.0%} of the text's",
        f"          {counted(extras.probes, 'probe')} in {extras.probe_characters:,} characters; "
        f"text still kept for {extras.with_text:,}; "
        f"{replay.slipped:,} slipped, {replay.lost:,} lost, {replay.retired:,} retired",
    ]


def status_lines(status: "Status", home: "Home", model: str) -> list[str]:
    counts = ", ".join(
        f"{n:,} {state}" for state, n in status.articles.items() if n or state in ("queued", "learned")
    )
    waiting = f"; {counted(status.queued_passages, 'passage')} to learn" if status.queued_passages else ""
    failing = [str(feed.id) for feed in status.feeds if feed.error]
    lines = [
        f"Current   {status.current}, at {home.current}" if status.current else "Current   none yet",
        f"Base      {model}",
        f"Feeds     {len(status.feeds)}"
        + (f"; failing: {len(failing)} (number {', '.join(failing[:8])})" if failing else ""),
        f"Articles  {counts}{waiting}",
        *_buffer_lines(status.replay, status.extras),
    ]
    if status.judged and status.judged.verdict:
        lines += ["", stage_line(status.judged), *verdict_lines(status.judged.verdict)]
    if status.last and status.last != status.judged:
        lines += ["", stage_line(status.last)]
    return [*lines, "", f"Next: {status.advice}"]
