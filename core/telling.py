"""Times, steps, stages and moves in words, the same on a terminal and on the page."""

from datetime import datetime

from .progress import Progress
from .stages import Move, MoveKind, Stage, StageState
from .text import counted
from .verdict import Check, Fate

FATES = {Fate.LEARNED: "Learned", Fate.MISSED: "Not learned", Fate.FORGOTTEN: "Forgotten"}


def local(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def duration(seconds: float) -> str:
    minutes, whole = divmod(max(0, round(seconds)), 60)
    if minutes >= 48 * 60:
        return f"{minutes // (24 * 60):,} days"
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {whole} s" if minutes else f"{whole} s"


def describe(progress: Progress, elapsed: float) -> str:
    step, done, total = progress.step, progress.done, progress.total
    if not total:
        return f"{step}: {done:,}" if done else f"{step}…"
    left = f", about {duration(elapsed * (total - done) / done)} left" if 0 < done < total else ""
    return f"{step}: {done:,} of {total:,}{left}"


def move_line(move: Move) -> str:
    origin, to = move.origin or "the base", move.link or "the base"
    done = {
        MoveKind.ROLLBACK: f"Rolled back from {origin} to {to}",
        MoveKind.REPAIR: f"Left the damaged {origin} for {to}",
        MoveKind.REBASE: f"Moved to the base {move.base}",
        MoveKind.RESTORE: f"Restored {to} from a backup",
    }[move.kind]
    queued = f" Queued again: {counted(move.requeued, 'passage')}." if move.requeued else ""
    lost = (
        f" Failed, since no version gave the text back: {counted(move.lost, 'passage')}." if move.lost else ""
    )
    return f"{done} at {local(move.at)}.{queued}{lost}"


def stage_line(stage: Stage) -> str:
    named = f"Stage {stage.id} ({counted(stage.passages, 'passage')})"
    if stage.finished is None:
        return f"{named} has been running since {local(stage.started)}."
    if stage.error:
        ended = "failed" if stage.state is StageState.FAILED else "was interrupted"
        return f"{named}, begun {local(stage.started)}, {ended}: {stage.error}."
    result = f"promoted as {stage.version}" if stage.version and not stage.override else "rejected"
    forced = f" A person promoted it as {stage.version}: {stage.override}" if stage.override else ""
    undone = " It has been undone since." * (stage.state is StageState.UNDONE)
    took = duration((stage.finished - stage.started).total_seconds())
    retired = f" It retired the oldest {counted(stage.retired, 'passage')}." if stage.retired else ""
    return f"{named} was {result} at {local(stage.finished)}, after {took}.{retired}{undone}{forced}"


def measured(check: Check) -> str:
    value = "none" if check.value is None else f"{check.value:z.2f}"
    return f"{value:>5} {'≥' if check.at_least else '≤'} {check.threshold:.2f}"
