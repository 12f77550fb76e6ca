"""The users' memories: bringing closed conversations into them, forgetting, and training their writer."""

import time
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING

from ..configs.schema import Settings
from ..core.errors import SourceError, StoreError, UsageError, explained
from ..core.learning import Source
from ..core.memory import Conversation, Fact, Method, Update
from ..core.progress import Listener
from ..core.text import one_line
from ..memory.support import VERBS, stems
from ..stores import adapters, disk, memories
from ..stores.home import Home
from .access import opened, sole_run
from .ask import IDLE_SECONDS, find_model, open_for_asking
from .supervisor import Job, run_job

if TYPE_CHECKING:
    from ..engine.model import Model
    from ..memory.checker import Checker
    from ..memory.tuning import Tuned

MAX_NAME = 200
MAX_UNREADABLE = 3
# Of the pairs of speakers, and then of their conversations.
HELD_OUT_SHARE, MAX_HELD_OUT = 0.1, 30


def user_name(given: str) -> str:
    """Never tidied: two names that differ at all are two users."""
    if not 0 < len(given) <= MAX_NAME or one_line(given) != given:
        raise UsageError(
            f"a user's name has 1 to {MAX_NAME} printable characters, and single spaces only within it"
        )
    return given


class Scribe:
    """Holds the writer's and the checker's models for a while after they were last needed."""

    def __init__(self, home: Home, settings: Settings) -> None:
        self._home = home
        self._settings = settings
        self._loaded: tuple[tuple[Source, Path | None], Model, Checker] | None = None
        self._used = 0.0

    def catch_up(self, user: str, *, close: bool) -> list[str]:
        """Bring in the user's closed conversations. Returns what went wrong, which is tried again later."""
        with opened(self._home) as database:
            if close:
                memories.close(database, user)
            if not memories.next_closed(database, user):
                return []
        held = disk.lock(self._home.state / "memory.lock", wait=True)
        assert held
        with held:
            problems: list[str] = []
            while True:
                with opened(self._home) as database:
                    conversation, known = memories.next_closed(database, user), memories.facts(database, user)
                if not conversation:
                    return problems
                try:
                    problems += self._bring_in(conversation, known)
                except Exception as error:
                    why = explained(error)
                    with opened(self._home) as database:
                        memories.record_failure(database, conversation, why, counts=False)
                    return [*problems, f"the memory is not updated, and will be tried again: {why}"]

    def sweep(self) -> list[str]:
        """Close what has been idle, and bring in every user's."""
        with opened(self._home) as database:
            memories.close_idle(
                database, datetime.now(UTC) - timedelta(minutes=self._settings.memory.idle_minutes)
            )
            users = memories.waiting_users(database)
        problems = [problem for user in users for problem in self.catch_up(user, close=False)]
        if time.monotonic() > self._used + IDLE_SECONDS:
            self._loaded = None
        return problems

    def _bring_in(self, conversation: Conversation, known: Sequence[Fact]) -> list[str]:
        from ..memory.writer import revise, take_notes

        model, checker = self._models()
        (notes,) = take_notes(model, checker, [conversation.turns], tries=conversation.tries)
        (update,) = revise(model, [known], [notes])
        with opened(self._home) as database:
            user = conversation.user
            if (conversation, known) != (
                memories.next_closed(database, user),
                memories.facts(database, user),
            ):
                # Something was forgotten meanwhile, and must not come back.
                return []
            if notes.readable:
                memories.conclude(database, conversation, update)
            elif conversation.tries + 1 < MAX_UNREADABLE:
                memories.record_failure(
                    database, conversation, "the writer's notes were unreadable", counts=True
                )
            else:
                memories.conclude(database, conversation, Update(), "unreadable")
                return [
                    f"the writer's notes on conversation {conversation.id} "
                    f"were unreadable {MAX_UNREADABLE} times"
                ]
        return []

    def _models(self) -> tuple["Model", "Checker"]:
        from ..memory.checker import Checker

        base = find_model(self._home, self._settings, "base")[1]
        wanted = base, adapters.in_use(self._home, base)
        own, self._used = self._loaded, time.monotonic()
        if not own or own[0] != wanted:
            own = self._loaded = None
            checker = Checker(self._settings.memory.checker)
            own = self._loaded = wanted, open_for_asking(self._settings, "base", *wanted), checker
        return own[1:]


def forget(home: Home, user: str, ids: Sequence[int]) -> int:
    """These facts with all that they replaced, or with none named all of the user's. Returns how many."""
    with opened(home) as database:
        count = len(set(ids)) or memories.forget_user(database, user)
        facts = {one.fact.id: one.fact for one in memories.kept(database, user)}
        if unknown := [number for number in ids if number not in facts]:
            raise StoreError(f"{user} has no fact {unknown[0]}; `siud memory show` gives their numbers")
        going = list(ids)
        for number in going:
            going += [old for old in facts[number].replaced if old in facts]
        if telling := [stems(facts[number].text) - VERBS for number in going]:
            memories.forget_facts(
                database, user, going, lambda turn: any(own & stems(turn) for own in telling)
            )
    with opened(home) as database:
        if not memories.is_scrubbed(database):
            raise StoreError(
                "it is forgotten, but still in the database's file until the disk has room for a copy"
            )
    return count


def train_writer(
    home: Home, settings: Settings, file: Path, method: Method, most: int, listener: Listener
) -> tuple["Tuned", bool]:
    """Returns how it did, and whether it is now in use. It takes its turn with the stages."""
    from ..ingest.conversations import read_series
    from ..memory.tuning import Tuning

    series = read_series(file)
    if len(series) < 2:
        raise SourceError(f"{file} needs at least two lines, since one pair of speakers is held out")
    Random(settings.seed).shuffle(series)
    apart = max(1, round(HELD_OUT_SHARE * len(series)))
    held_out, training = ([one for own in part for one in own] for part in (series[:apart], series[apart:]))
    with sole_run(home, wait=True):
        base = find_model(home, settings, "base")[1]
        before = None if adapters.damage(home) else adapters.in_use(home, base)
        parts = tuple(training[:most]), tuple(held_out[:MAX_HELD_OUT])
        checker, candidate = settings.memory.checker, adapters.candidate(home)
        order = Tuning(base, checker, method, *parts, settings.train, settings.seed, before, candidate)
        try:
            tuned: Tuned = run_job(
                Job("siud.memory.tuning:tune", order, home.state), settings.alone(), listener
            )
            if better := tuned.after.beats(tuned.before):
                adapters.adopt(home, tuned.base, {"method": method, "held_out": asdict(tuned.after)})
        finally:
            order.candidate.unlink(missing_ok=True)
    return tuned, better
