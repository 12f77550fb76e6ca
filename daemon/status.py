"""What `siud status` shows, read in one visit to the database."""

import shutil
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum

from ..configs.schema import Settings
from ..core.articles import Feed
from ..core.stages import Move, Stage, StageState
from ..stores import articles, buffer, disk, events, feeds, moves, queue, stages, versions
from ..stores.buffer import BufferSummary, Extras
from ..stores.database import Database
from ..stores.events import Notice
from ..stores.home import Home
from ..stores.queue import Backlog
from .access import opened
from .check import base_problem, link_problem
from .gc import room_needed
from .hooks import setting_of
from .live import Step, read_presence, read_step
from .timetable import next_poll, next_stage

# The pace of learning is taken from so many of the last stages.
PACE_STAGES = 10


class DaemonState(StrEnum):
    RUNNING = "running"
    STOPPED = "stopped"
    DEAD = "dead"
    """It ended without being asked to."""


@dataclass(frozen=True)
class Disk:
    models: int
    state: int
    free: int
    needed: int
    """For the next candidate."""


@dataclass(frozen=True)
class Status:
    now: datetime
    current: str | None
    base: str
    articles: dict[str, int]
    backlog: Backlog
    behind_seconds: float | None
    """The queue, at the pace of the last stages."""
    replay: BufferSummary
    extras: Extras
    feeds: list[Feed]
    next_polls: dict[int, datetime]
    next_stage: datetime | None
    last: Stage | None
    judged: Stage | None
    """The last stage that has a verdict."""
    setbacks: int
    move: Move | None
    """If no stage has been promoted since."""
    step: Step | None
    daemon: DaemonState
    pid: int | None
    troubles: list[str]
    """The daemon's own."""
    failed_hooks: list[Notice]
    disk: Disk
    problem: str | None
    """With the link, the version that it names, or the base."""


def stage_due(database: Database, backlog: Backlog, settings: Settings, now: datetime) -> datetime | None:
    last = stages.latest(database, StageState.REJECTED, StageState.FAILED)
    return next_stage(backlog, stages.setbacks(database), last.finished if last else None, settings, now)


def read_status(home: Home, settings: Settings) -> Status:
    now = datetime.now(UTC)
    with opened(home) as database:
        promoted, last = stages.latest(database, StageState.PROMOTED), stages.latest(database)
        judged = stages.in_state(
            database, StageState.PROMOTED, StageState.REJECTED, StageState.UNDONE, limit=PACE_STAGES
        )
        version, base = moves.standing(database)
        move = next(iter(moves.recent(database, 1)), None)
        backlog, polled = queue.backlog(database), feeds.all_feeds(database)
        presence, alive = read_presence(home), disk.is_locked(home.daemon_lock)
        damage = versions.damage(home.models / version, quick=True) if version else []
        return Status(
            now=now,
            current=versions.linked(home),
            base=base or settings.model,
            articles=articles.count_articles(database),
            backlog=backlog,
            behind_seconds=_behind(backlog.passages, judged),
            replay=buffer.summary(database),
            extras=buffer.extras(database),
            feeds=polled,
            next_polls={feed.id: next_poll(feed, settings.schedule, now) for feed in polled},
            next_stage=stage_due(database, backlog, settings, now),
            last=last,
            judged=judged[0] if judged else None,
            setbacks=stages.setbacks(database),
            move=move if move and move.after_stage >= (promoted.id if promoted else 0) else None,
            step=read_step(home) if last and last.state is StageState.RUNNING else None,
            daemon=DaemonState.RUNNING if alive else DaemonState.DEAD if presence else DaemonState.STOPPED,
            pid=presence.pid if presence and alive else None,
            troubles=presence.troubles if presence and alive else [],
            failed_hooks=[notice for notice in events.failed(database) if _still_set(settings, notice)],
            disk=Disk(
                versions.size(home.models),
                versions.size(home.state),
                shutil.disk_usage(home.models).free,
                room_needed(home),
            ),
            problem=link_problem(home, version)
            or base_problem(base, settings)
            or (f"{damage[0]}; run `siud rollback`" if damage else None),
        )


def _still_set(settings: Settings, notice: Notice) -> bool:
    exports = settings.export.gguf and (notice.error or "").startswith("export.")
    return bool(exports or getattr(settings.hooks, setting_of(notice.event)))


def _behind(queued: int, judged: list[Stage]) -> float | None:
    learned = sum(stage.passages for stage in judged if stage.version)
    seconds = sum(sum(stage.cost.seconds.values()) for stage in judged if stage.cost)
    return queued * seconds / learned if learned else None
