"""Whether a person is needed, and what one might do next."""

from collections.abc import Iterator
from datetime import timedelta

from ..core.stages import MoveKind, StageState
from ..core.text import counted, in_bytes
from ..gate.remedy import next_try
from .status import DaemonState, Status

# Before that, siud's own next try may well succeed.
MANY_SETBACKS = 3
LONG_FAILING = timedelta(days=1)


def needs(status: Status) -> list[str]:
    return list(_needs(status))


def _needs(status: Status) -> Iterator[str]:
    if status.problem:
        yield status.problem
    if status.daemon is DaemonState.DEAD:
        yield "the daemon ended without being stopped; see its log, and start it again"
    yield from status.troubles
    if status.move and status.move.kind is MoveKind.REPAIR:
        yield f"{status.move.origin} was damaged, and siud left it; check the disk"
    if status.setbacks >= MANY_SETBACKS and status.backlog.work and status.last:
        yield f"{status.setbacks} stages in a row have not been promoted; see `siud stages`"
    if stubborn := status.backlog.stubborn:
        yield (
            f"the model still recites {counted(stubborn, 'superseded passage')}; "
            "run `siud retry`, or roll back"
        )
    for feed in status.feeds:
        if feed.failing_since and status.now - feed.failing_since > LONG_FAILING:
            days = (status.now - feed.failing_since).days
            yield f"feed {feed.id} has failed for {counted(days, 'day')}: it {feed.error}; mend or remove it"
    for notice in status.failed_hooks:
        yield f"{notice.error}; see the log"
    if status.disk.free < status.disk.needed and not status.step:
        yield (
            f"{in_bytes(status.disk.free)} of disk are free, and the next version needs "
            f"{in_bytes(status.disk.needed)}; make room, or lower storage.keep_versions"
        )


def advice(status: Status) -> str:
    if status.problem:
        return f"{status.problem}."
    state, queued = status.last.state if status.last else None, status.backlog.work
    if status.backlog.paused:
        return "Run `siud resume` to let stages start again."
    if state is StageState.RUNNING:
        return "Wait for the stage to end."
    if not (queued or status.feeds or status.current):
        return "Add a feed with `siud feeds add URL`, or files with `siud add FILE`."
    rejected = queued and status.last and state is StageState.REJECTED and status.setbacks
    retry = f" with {next_try(status.last)}" if rejected and status.last else ""
    if status.daemon is DaemonState.RUNNING:
        if queued and status.setbacks:
            return f"The daemon will try again{retry}."
        return "See to what is needed." if needs(status) else "Nothing: the daemon goes on by itself."
    if queued and state is StageState.FAILED:
        return "Mend what stopped the last stage, then run `siud run --once`."
    if retry:
        return f"Run `siud run --once` to try again{retry}."
    if queued:
        backlog = status.backlog
        what = f"learn {counted(backlog.passages, 'queued passage')}"
        what = what if backlog.passages else f"withdraw {counted(backlog.withdrawn, 'superseded passage')}"
        return f"Run `siud run --once` to {what}, or start the daemon."
    if any(feed.error for feed in status.feeds):
        return "See why a feed fails with `siud feeds list`."
    if status.current:
        return "Try `siud ask QUESTION`, or keep it current with `siud run`."
    return "Start the daemon with `siud run`, or try one stage with `siud run --once`."
