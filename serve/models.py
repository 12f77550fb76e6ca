"""The models in memory. A new version is loaded beside the old, which goes with its last request."""

import logging
import threading
import time
from dataclasses import dataclass

from ..configs.load import read_settings
from ..configs.schema import Settings
from ..core.errors import ModelError, SiudError, brief
from ..core.learning import Source
from ..daemon.ask import IDLE_SECONDS, find_model, open_speaker
from ..engine.checkpoints import release_memory
from ..engine.speaker import Speaker
from ..stores import versions
from ..stores.home import Home

log = logging.getLogger("siud")

BASE, CURRENT = "base", "current"
LOOK_SECONDS, RETRY_SECONDS, FREE_SECONDS = 0.25, 30, 30
# A request that comes just after a promotion waits so long for the new version, and then takes the old.
PATIENCE_SECONDS = 10


@dataclass(frozen=True)
class Loaded:
    name: str
    source: Source
    speaker: Speaker


class Models:
    def __init__(self, home: Home, settings: Settings) -> None:
        self._home = home
        self._settings = settings
        self._changed = threading.Condition()
        self._base_lock = threading.Lock()
        self._base: Loaded | None = None
        self._base_used = 0.0
        self._failed: tuple[str, float] | None = None
        self._since: float | None = None
        self.loaded: Loaded | None = None
        self.problem: str | None = None

    def linked(self) -> str:
        return versions.linked(self._home) or BASE

    def follow(self, stopping: threading.Event) -> None:
        """For a thread of its own."""
        freed = time.monotonic()
        while not stopping.is_set():
            if self._behind() or (self._failed and time.monotonic() > self._failed[1] + RETRY_SECONDS):
                self._load(self.linked())
            if time.monotonic() > freed + FREE_SECONDS:
                freed = time.monotonic()
                if freed > self._base_used + IDLE_SECONDS and not (self.loaded and self.loaded.name == BASE):
                    self._base = None
                release_memory()
            stopping.wait(LOOK_SECONDS)

    def _behind(self) -> bool:
        return self.linked() not in (self.loaded and self.loaded.name, self._failed and self._failed[0])

    def _load(self, name: str) -> None:
        loaded, problem = self.loaded, None
        self._since = time.monotonic()
        try:
            if not loaded or loaded.name != name:
                source = Source(str(self._home.models / name))
                loaded = (
                    self.base()
                    if name == BASE
                    else Loaded(name, source, open_speaker(self._settings, name, source))
                )
                log.info("Serving %s.", name)
        except Exception as error:
            problem = (
                str(error) if isinstance(error, SiudError) else f"{name} could not be loaded ({brief(error)})"
            )
            log.error("%s", problem)
        with self._changed:
            self.loaded, self.problem, self._since = loaded, problem, None
            self._failed = (name, time.monotonic()) if problem else None
            self._changed.notify_all()

    def current(self) -> Loaded:
        with self._changed:
            while self._behind() and not (self.loaded and self._overdue()):
                self._changed.wait(LOOK_SECONDS)
            if not self.loaded:
                raise ModelError(self.problem or "no model is loaded")
            return self.loaded

    def _overdue(self) -> bool:
        since = self._since
        return since is not None and time.monotonic() > since + PATIENCE_SECONDS

    def base(self) -> Loaded:
        """Loaded when it is asked for."""
        with self._base_lock:
            self._base_used = time.monotonic()
            source = find_model(self._home, read_settings(self._home.settings), BASE)[1]
            own = self._base
            if not (own and own.source in (source, Source(source.name))):
                own = self._base = Loaded(BASE, source, open_speaker(self._settings, BASE, source))
            return own
