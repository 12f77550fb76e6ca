"""Stages, verdicts and the status as lines for a person."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from ..core.stages import Stage
from ..core.telling import describe, duration, local, measured, move_line, stage_line
from ..core.text import counted, in_bytes
from ..core.verdict import Verdict

if TYPE_CHECKING:
    from ..daemon.status import Status
    from ..stores.buffer import BufferSummary, Extras
    from ..stores.home import Home


MOST_FEEDS = 12


def stage_json(stage: Stage) -> dict[str, object]:
    return {
        name: value for name, value in asdict(stage).items() if name not in ("base", "verdict", "samples")
    }


def verdict_lines(verdict: Verdict) -> list[str]:
    return [
        f"  {'pass' if check.passed else 'FAIL'}  {check.name:<16} {measured(check)}  {check.sentence}"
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


def _daemon_lines(status: "Status") -> list[str]:
    state = {"running": f"running, as process {status.pid}", "stopped": "not running", "dead": "has died"}
    paused = f"; paused since {local(status.backlog.paused)}" if status.backlog.paused else ""
    lines = [f"Daemon    {state[status.daemon]}{paused}"]
    if status.step and status.last:
        lines.append(
            f"Now       stage {status.last.id}: {describe(status.step.progress, status.step.seconds)}"
        )
    elif status.pid and status.next_stage:
        lines.append(f"Stage     the next starts {_when(status.next_stage, status.now)}")
    return lines


def _when(moment: datetime, now: datetime) -> str:
    return "now" if moment <= now else f"at {local(moment)}"


def _queue_lines(status: "Status") -> list[str]:
    backlog, parts = status.backlog, []
    if backlog.passages:
        behind = f", about {duration(status.behind_seconds)} of learning" if status.behind_seconds else ""
        parts.append(counted(backlog.passages, "passage") + behind)
    if backlog.withdrawn:
        parts.append(f"{counted(backlog.withdrawn, 'superseded passage')} to withdraw")
    if backlog.since:
        parts.append(f"the oldest has waited {duration((status.now - backlog.since).total_seconds())}")
    if backlog.dropped:
        parts.append(f"{counted(backlog.dropped, 'passage')} dropped so far, for want of room")
    return [f"Queue     {'; '.join(parts)}"] if parts else []


def _feed_lines(status: "Status") -> list[str]:
    failing = [feed for feed in status.feeds if feed.error]
    lines = [f"Feeds     {len(status.feeds)}" + f", of which {len(failing)} failing" * bool(failing)]
    shown = status.feeds if len(status.feeds) <= MOST_FEEDS else failing[:MOST_FEEDS]
    for feed in shown:
        health = f"polled {local(feed.polled)}" if feed.polled else "not polled yet"
        if feed.error:
            health = f"{feed.error} ({counted(feed.failures, 'poll')} in a row)"
        due = f"; next {_when(status.next_polls[feed.id], status.now)}" if status.pid else ""
        lines.append(f"{feed.id:>11}  {urlsplit(feed.url).hostname}: {health}{due}")
    return lines + ["          `siud feeds list` shows them all"] * (len(shown) < len(status.feeds))


def status_lines(status: "Status", home: "Home", needs: Sequence[str], advice: str) -> list[str]:
    counts = ", ".join(
        f"{n:,} {state}" for state, n in status.articles.items() if n or state in ("queued", "learned")
    )
    disk = status.disk
    lines = [
        f"Current   {status.current}, at {home.current}" if status.current else "Current   none yet",
        f"Base      {status.base}",
        *_daemon_lines(status),
        f"Articles  {counts}",
        *_queue_lines(status),
        *_feed_lines(status),
        *_buffer_lines(status.replay, status.extras),
        f"Disk      models {in_bytes(disk.models)}, state {in_bytes(disk.state)}; {in_bytes(disk.free)} free",
    ]
    if status.judged and status.judged.verdict:
        lines += ["", stage_line(status.judged), *verdict_lines(status.judged.verdict)]
    if status.move:
        lines += ["", move_line(status.move)]
    if status.last and status.last != status.judged:
        lines += ["", stage_line(status.last)]
    return [*lines, "", *(f"Needs you: {need}." for need in needs), f"Next: {advice}"]
