"""From a request to its reply's pieces: its place in the queue, its model, its memory and its source."""

import logging
import threading
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from ..configs.schema import Settings
from ..core.articles import Citation
from ..core.errors import StoreError
from ..core.reply import Ended, Recited
from ..daemon.ask import cite
from ..daemon.chatting import chat_reply
from ..daemon.remembering import Scribe, user_name
from ..stores.home import Home
from .models import BASE, CURRENT, Loaded, Models
from .refusals import RefusalError
from .requests import ChatRequest

log = logging.getLogger("siud")

SWEEP_SECONDS = 30


@dataclass(frozen=True)
class Sourced:
    recital: str
    citation: Citation


type Pieces = Generator[Sourced | str | Ended]


class Desk:
    def __init__(self, home: Home, settings: Settings) -> None:
        self.home, self.settings = home, settings
        self.models = Models(home, settings)
        self.tally: Counter[str] = Counter()
        self.busy = 0
        self._lock = threading.Lock()
        self._scribe = Scribe(home, settings)

    @contextmanager
    def place(self) -> Iterator[None]:
        most = self.settings.serve.batch + self.settings.serve.queue
        with self._lock:
            if self.busy >= most:
                self.tally["refused"] += 1
                raise RefusalError(
                    429, "queue_full", f"the queue is full, with {most} requests; try again shortly"
                )
            self.busy += 1
        try:
            yield
        finally:
            with self._lock:
                self.busy -= 1

    def begin(self, request: ChatRequest) -> tuple[str, Pieces]:
        """The version that replies. All that can be refused is refused before the first piece."""
        prompt, loaded = request.prompt, self._model(request.model)
        options = request.sampling, request.max_completion_tokens or request.max_tokens, request.stops
        if not request.memory:
            return loaded.name, self._sourced(loaded.speaker.reply(prompt, *options), None)
        user = user_name(request.user or "")
        self._report(self._scribe.catch_up(user, close=not prompt.history))
        pieces = chat_reply(self.home, loaded.speaker, user, prompt, *options)
        return loaded.name, self._sourced(pieces, user if request.memory == "close" else None)

    def _model(self, name: str) -> Loaded:
        if name == BASE:
            return self.models.base()
        if name in (CURRENT, (loaded := self.models.current()).name):
            return loaded
        raise RefusalError(
            404, "model_not_found", f"there is no model {name!r}; ask for {CURRENT} or {BASE}", "model"
        )

    def _sourced(self, pieces: Generator[Recited | str | Ended], closes: str | None) -> Pieces:
        with closing(pieces):
            for piece in pieces:
                if isinstance(piece, Recited):
                    if piece.recital:
                        yield Sourced(piece.recital, self._cite(piece.recital))
                    continue
                if isinstance(piece, Ended):
                    self.tally["answered"] += 1
                    self._report(self._scribe.catch_up(closes, close=True) if closes else [])
                yield piece

    def _cite(self, recital: str) -> Citation:
        """A database that cannot be read costs the source, and not the answer."""
        try:
            return cite(self.home, [recital])[0] or Citation(None)
        except (StoreError, OSError) as error:
            log.warning("%s", error)
            return Citation(None, checked=False)

    def sweep(self, stopping: threading.Event) -> None:
        """For a thread of its own: closes idle conversations, and tries failed updates again."""
        while not stopping.wait(min(SWEEP_SECONDS, 30 * self.settings.memory.idle_minutes)):
            try:
                self._report(self._scribe.sweep())
            except (StoreError, OSError) as error:
                log.warning("%s", error)

    @staticmethod
    def _report(problems: list[str]) -> None:
        for problem in problems:
            log.warning("%s", problem)
