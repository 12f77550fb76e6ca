"""The daemon's life: its lock, its signals, its scheduler, and what it tells systemd."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from ..core.errors import BusyError
from ..stores import disk
from ..stores.home import Home
from .access import opened
from .duties import Duties, log
from .live import end_presence, read_presence, show_presence
from .notify import Notifier

TICK_SECONDS, LEAST_TICK_SECONDS = 10.0, 0.2
STOP_SECONDS = 25
# Longer than any request's deadline, with its robots.txt and its turn at the host.
STUCK_SECONDS = 3600


class Tick(BaseTrigger):  # type: ignore[misc]
    """Counted from now. APScheduler's own interval would list every tick that a clock's jump has skipped."""

    def __init__(self, duties: Duties) -> None:
        self._duties = duties

    @property
    def length(self) -> timedelta:
        seconds = 60 * self._duties.settings.schedule.poll_minutes
        return timedelta(seconds=max(LEAST_TICK_SECONDS, min(TICK_SECONDS, seconds)))

    def get_next_fire_time(self, _: datetime | None, now: datetime) -> datetime:
        return now + self.length


def serve(home: Home, duties: Duties, describe: Callable[[Duties], str]) -> None:
    """Until SIGTERM or SIGINT."""
    # With the database held, so that another command's look at the lock is not mistaken for a daemon.
    with opened(home):
        held = disk.lock(home.daemon_lock, wait=False)
        if held is None:
            other = read_presence(home)
            named = f", as process {other.pid}" if other else ""
            raise BusyError(f"a daemon is already running in {home.root}{named}")
        show_presence(home, [])
    notifier, signals = Notifier(), list[int]()
    for number in (signal.SIGHUP, signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda caught, _: signals.append(caught))
    # It would warn at every tick that a stage is still running.
    logging.getLogger("apscheduler").setLevel(logging.ERROR)
    scheduler, tick = BackgroundScheduler(timezone=UTC), Tick(duties)
    for duty in (duties.poll, duties.learn):
        scheduler.add_job(
            duty, tick, next_run_time=datetime.now(UTC), max_instances=1, misfire_grace_time=None
        )
    with held:
        log.info("Running in %s.", home.root)
        scheduler.start()
        notifier.send(ready=1, status=describe(duties))
        pinged = shown = time.monotonic()
        while not signals or signals[0] == signal.SIGHUP:
            if signals:
                signals.pop(0)
                notifier.send(reloading=1, monotonic_usec=time.monotonic_ns() // 1000)
                duties.reload()
                notifier.send(ready=1)
            time.sleep(LEAST_TICK_SECONDS)
            _follow_clock(scheduler, tick)
            now = time.monotonic()
            if now - shown >= 1:
                shown = now
                notifier.send(status=describe(duties))
            stuck = now - duties.polling_alive > STUCK_SECONDS
            if notifier.watchdog_seconds and now - pinged >= notifier.watchdog_seconds / 4 and not stuck:
                pinged = now
                notifier.send(watchdog=1)
        notifier.send(stopping=1, status="Stopping")
        _stop(home, scheduler, duties)


def _follow_clock(scheduler: Any, tick: Tick) -> None:
    """After the clock is set back, the next tick would be as far off."""
    now = datetime.now(UTC)
    for job in scheduler.get_jobs():
        if job.next_run_time > now + 2 * tick.length:
            job.modify(next_run_time=now)


def _stop(home: Home, scheduler: Any, duties: Duties) -> None:
    duties.stopping.set()
    (ending := threading.Thread(target=scheduler.shutdown, daemon=True)).start()
    ending.join(STOP_SECONDS)
    end_presence(home)
    log.info("Stopped.")
    if ending.is_alive():
        # A request or a hash cannot be interrupted. Every write is safe to cut, and the worker ends with us.
        os._exit(0)
