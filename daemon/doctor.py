"""Whether this machine can do what the settings ask, found out before a stage fails on it."""

import os
import shutil
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from ..configs.hardware import allowed_memory
from ..configs.schema import Settings
from ..core.errors import SiudError, SourceError
from ..core.paths import matching
from ..core.progress import Listener, begin
from ..core.text import counted, in_bytes
from ..ingest.addresses import redacted
from ..ingest.feeds import read_feed
from ..ingest.fetch import open_fetcher
from ..ingest.manners import Visitor
from ..ingest.pauses import is_held
from ..stores import disk, feeds, versions
from ..stores.home import Home
from .access import opened
from .check import must_hold
from .plan import Fitness
from .supervisor import Job, run_job

# For the libraries, the scorer and caches. Fitted to the 135M model, whose stage peaks at 3.4 GB on a CPU.
BASE_BYTES = 2_700_000_000
# An fp32 model with the engine's fused copies; on an accelerator, bf16 weights and half as much to work in.
MAIN_BYTES_A_WEIGHT, DEVICE_BYTES_A_WEIGHT = 6, 3
VERSION_BYTES_A_WEIGHT = 4


@dataclass(frozen=True)
class Finding:
    subject: str
    sound: bool
    sentence: str


def examine(home: Home, settings: Settings, listener: Listener) -> Iterator[Finding]:
    yield from _permissions(home)
    try:
        questions = must_hold(home, settings)
        yield Finding(
            "settings", True, f"profile {settings.profile}, {counted(len(questions), 'must-hold question')}"
        )
    except SiudError as error:
        yield Finding("settings", False, str(error))
    yield from _machine(home, settings, listener)
    yield from _feeds(home, settings, listener)


def _permissions(home: Home) -> Iterator[Finding]:
    own = [home.models, home.state, *matching(home.state, "*.duckdb", "*.lock")]
    if closed := [path for path in own if not os.access(path, os.R_OK | os.W_OK)]:
        yield Finding("permissions", False, f"this user cannot write {closed[0]}")
    elif home.state.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        yield Finding("permissions", False, f"others can read the feeds' passwords; chmod 700 {home.state}")
    elif shut := [p for p in (home.models, *home.models.parents) if not p.stat().st_mode & stat.S_IXOTH]:
        yield Finding("permissions", True, f"a server must run as a user who may enter {shut[-1]}")
    else:
        yield Finding("permissions", True, "the state is private, and any user can read the models")


def _machine(home: Home, settings: Settings, listener: Listener) -> Iterator[Finding]:
    busy = disk.is_locked(home.run_lock) and settings.device == "tpu"
    asked = settings.alone().on_cpu() if busy else settings.alone()
    try:
        fitness: Fitness = run_job(
            Job("siud.daemon.errands:size_up", settings.model, home.state), asked, listener
        )
    except SiudError as error:
        yield Finding("device, model", False, str(error))
        return
    yield Finding("device", True, "a stage has the TPU" if busy else f"{settings.device}, in {fitness.dtype}")
    yield Finding("model", True, f"{settings.model}, {fitness.weights / 1e6:,.0f} million weights")
    needed, there = BASE_BYTES + MAIN_BYTES_A_WEIGHT * fitness.weights, allowed_memory()
    yield _enough("memory", needed, there, "choose a smaller model")
    if fitness.device_bytes:
        share = DEVICE_BYTES_A_WEIGHT * fitness.weights
        yield _enough("device memory", share, fitness.device_bytes, "choose a smaller model")
    # Those kept for a rollback, as many for replay, a rejected candidate and the next.
    count = 2 * settings.storage.keep_versions + 2
    there = shutil.disk_usage(home.models).free + versions.size(home.models)
    yield _enough("disk", count * VERSION_BYTES_A_WEIGHT * fitness.weights, there, "make room")


def _enough(subject: str, needed: int, there: int, remedy: str) -> Finding:
    sentence = f"about {in_bytes(needed)} needed, of {in_bytes(there)}"
    return Finding(subject, needed <= there, sentence if needed <= there else f"{sentence}; {remedy}")


def _feeds(home: Home, settings: Settings, listener: Listener) -> Iterator[Finding]:
    """Each is read once, and nothing is stored."""
    with opened(home) as database:
        known = feeds.all_feeds(database)
    if not known:
        yield Finding("feeds", True, "none yet")
        return
    tick = begin(listener, "Reading the feeds")
    with open_fetcher(settings.ingest.timeout_seconds) as fetcher:
        visitor = Visitor(fetcher, {})
        for number, feed in enumerate(known, 1):
            try:
                if is_held(feed.held_until):
                    raise SourceError(f"{feed.error}, and is not asked again yet")
                read_feed(feed, visitor, datetime.now(UTC))
                yield Finding(f"feed {feed.id}", True, f"{redacted(feed.url)} answers")
            except SourceError as error:
                yield Finding(f"feed {feed.id}", False, f"{redacted(feed.url)} {error}")
            tick(number, len(known))
