"""The daemon's two jobs. Each looks at the database's due times, and does nothing unless one has come."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from ..configs.load import read_settings
from ..configs.schema import Settings
from ..core.errors import BusyError, SiudError, StageError, StoppedError, explained
from ..core.progress import Listener, Progress
from ..core.stages import Stage
from ..stores import moves, queue, stages
from ..stores.home import Home
from .access import opened, sole_run
from .hooks import run_hooks
from .intake import Intake, summary
from .live import show_presence
from .rounds import keep_house, learn
from .status import stage_due
from .timetable import next_poll

log = logging.getLogger("siud")

# An idle daemon still notices a damaged version, and removes what has expired.
HOUSEKEEPING_SECONDS = 24 * 3600
LEAST_RETRY_SECONDS = 1.0


class Duties:
    def __init__(
        self, home: Home, settings: Settings, listener: Listener, report: Callable[[Stage], None]
    ) -> None:
        self.settings = settings
        self.stopping = threading.Event()
        self.step: Progress | None = None
        self.next_stage: datetime | None = None
        self.paused = False
        self.polling_alive = time.monotonic()
        self._home = home
        self._listener = listener
        self._report = report
        self._troubles: dict[str, str] = {}
        self._troubles_lock = threading.Lock()
        self._not_before = {"polling": 0.0, "learning": 0.0}
        self._house_due = 0.0

    def reload(self) -> None:
        """A running stage keeps the settings that it began with."""
        try:
            self.settings = read_settings(self._home.settings)
        except SiudError as error:
            self._trouble("settings", f"the daemon keeps its old settings: {error}")
        else:
            log.info("Reloaded the settings.")
            self._trouble("settings", None)
            self._not_before = dict.fromkeys(self._not_before, 0.0)

    def poll(self) -> None:
        self.polling_alive = time.monotonic()
        self._guarded("polling", self._poll)

    def learn(self) -> None:
        self._guarded("learning", self._learn)
        self.step = None

    def _poll(self) -> None:
        settings, now = self.settings, datetime.now(UTC)
        intake = Intake(self._home, self._polling, log.warning)
        intake.poll(settings.ingest, lambda feed: next_poll(feed, settings.schedule, now) <= now)
        if intake.tally["queued"] or intake.tally["corrected"] or intake.tally["skipped"]:
            log.info(summary(intake.tally))

    def _polling(self, _: Progress) -> None:
        self.polling_alive = time.monotonic()
        if self.stopping.is_set():
            raise StoppedError("the daemon was stopped")

    def _learning(self, progress: Progress) -> None:
        if self.stopping.is_set():
            raise StoppedError("the daemon was stopped")
        self.step = progress
        self._listener(progress)

    def _learn(self) -> None:
        home, now = self._home, datetime.now(UTC)
        with opened(home) as database:
            base = moves.standing(database)[1]
            last = moves.recent(database, 1)
            backlog = queue.backlog(database)
            self.next_stage = stage_due(database, backlog, self.settings, now)
            self.paused = bool(backlog.paused)
        # A rebase, a rollback or a restoration writes the base into the settings.
        if (base or (last[0].base if last else None)) not in (None, self.settings.model):
            with suppress(SiudError):
                self.settings = self.settings.model_copy(update={"model": read_settings(home.settings).model})
        settings = self.settings
        run_hooks(home, settings, self._learning, log.warning)
        if self.next_stage and self.next_stage <= now:
            self._stage(settings)
        elif time.monotonic() >= self._house_due:
            with sole_run(home):
                keep_house(home, settings, self._learning, log.warning)
        else:
            return
        self._house_due = time.monotonic() + HOUSEKEEPING_SECONDS
        run_hooks(home, self.settings, self._learning, log.warning)

    def _stage(self, settings: Settings) -> None:
        """A failure that is on record is the timetable's to answer, and no trouble of the daemon's."""
        with opened(self._home) as database:
            before = stages.last_number(database)
        try:
            stage = learn(self._home, settings, self._learning, log.warning, wait=False)
        except StageError:
            with opened(self._home) as database:
                if not (stage := stages.numbered(database, before + 1)):
                    raise
        if stage:
            self._report(stage)

    def _guarded(self, duty: str, work: Callable[[], None]) -> None:
        """Whatever goes wrong is shown, and tried again after a while."""
        if self.stopping.is_set() or time.monotonic() < self._not_before[duty]:
            return
        try:
            work()
        except BusyError:
            pass
        except StoppedError as error:
            log.info("Stopped %s: %s.", duty, error)
        except Exception as error:
            pause = 60 * self.settings.schedule.retry_minutes
            self._not_before[duty] = time.monotonic() + max(LEAST_RETRY_SECONDS, pause)
            if not isinstance(error, SiudError | OSError):
                log.exception("A fault in siud itself:")
            why = explained(error)
            self._trouble(duty, f"{duty} failed: {why}")
        else:
            self._trouble(duty, None)

    def _trouble(self, about: str, problem: str | None) -> None:
        with self._troubles_lock:
            if problem:
                log.error(problem)
                self._troubles[about] = problem
            elif not self._troubles.pop(about, None):
                return
            show_presence(self._home, list(self._troubles.values()))
