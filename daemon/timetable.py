"""When a feed is next polled and the next stage starts, from the times in the database.

A stored time that is still to come means that the clock was set back, and is never waited for.
"""

from datetime import datetime, timedelta

from ..configs.hours import first_within
from ..configs.schema import ScheduleSettings, Settings
from ..core.articles import Feed
from ..ingest.pauses import is_held
from ..stores.queue import Backlog

LONGEST_POLL_BACK_OFF = timedelta(hours=12)
LONGEST_RETRY = timedelta(hours=6)
_MOST_DOUBLINGS = 20


def _after(moment: datetime | None, pause: timedelta, now: datetime) -> datetime:
    return now if moment is None or moment > now else max(now, moment + pause)


def _doubled(first: timedelta, times: int, longest: timedelta) -> timedelta:
    doubled: timedelta = first * 2 ** min(times, _MOST_DOUBLINGS)
    return max(first, min(longest, doubled))


def next_poll(feed: Feed, settings: ScheduleSettings, now: datetime) -> datetime:
    usual = timedelta(minutes=settings.poll_minutes)
    due = _after(feed.polled, _doubled(usual, max(0, feed.failures - 1), LONGEST_POLL_BACK_OFF), now)
    return max(due, feed.held_until) if feed.held_until and is_held(feed.held_until, now) else due


def retry_pause(settings: ScheduleSettings, setbacks: int) -> timedelta:
    first = timedelta(minutes=settings.retry_minutes)
    return _doubled(first, setbacks - 1, LONGEST_RETRY) if setbacks else timedelta()


def next_stage(
    backlog: Backlog, setbacks: int, last_ended: datetime | None, settings: Settings, now: datetime
) -> datetime | None:
    """None while nothing is queued, or learning is paused."""
    if backlog.paused or not backlog.work:
        return None
    schedule = settings.schedule
    enough = backlog.passages >= min(
        schedule.min_passages or settings.stage.passages, settings.ingest.max_queued
    )
    ripe = (
        now
        if enough or backlog.retracted or not backlog.passages
        else _after(backlog.since, timedelta(hours=schedule.max_wait_hours), now)
    )
    return first_within(schedule.hours, max(ripe, _after(last_ended, retry_pause(schedule, setbacks), now)))
