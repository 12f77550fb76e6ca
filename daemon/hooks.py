"""The export and the user's hooks. They run when all is stored and unlocked, so they can undo nothing."""

import os
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress

from ..configs.schema import Settings
from ..core.errors import SiudError, StoppedError, explained
from ..core.progress import Listener, Progress
from ..core.stages import Event
from ..stores import disk, events
from ..stores.events import Notice
from ..stores.home import Home
from .access import opened
from .export import follow_link


def setting_of(event: Event) -> str:
    return "after_rejection" if event is Event.REJECTION else "after_promotion"


def _complaint(notice: Notice, error: str) -> str:
    about = notice.version or (f"stage {notice.stage}" if notice.stage else "the base")
    return f"hooks.{setting_of(notice.event)}, run for {about}, {error}"


def run_hooks(home: Home, settings: Settings, listener: Listener, warn: Callable[[str], None]) -> None:
    """For every event since the last call. One that was cut short is run again."""
    if not (held := disk.lock(home.state / "hooks.lock", wait=False)):
        return
    with held:
        while True:
            with opened(home) as database:
                if not (waiting := events.untold(database)):
                    return
            notice = waiting[0]
            errors = [_export(home, settings, listener) if notice.event is not Event.REJECTION else None]
            if command := getattr(settings.hooks, setting_of(notice.event)):
                failed = _run(command, home, notice, settings.hooks.timeout_seconds, listener)
                errors.append(failed and _complaint(notice, failed))
            if error := "; ".join(filter(None, errors)) or None:
                warn(error)
            with opened(home) as database:
                events.told(database, notice, error)


def _export(home: Home, settings: Settings, listener: Listener) -> str | None:
    """Before the hook, which may want the file."""
    try:
        follow_link(home, settings, listener)
    except StoppedError:
        raise
    except (SiudError, OSError) as error:
        return f"export.gguf failed: {explained(error)}"
    return None


def _run(command: str, home: Home, notice: Notice, seconds: float, listener: Listener) -> str | None:
    told = {
        "SIUD_HOME": str(home.root),
        "SIUD_EVENT": notice.event.value,
        "SIUD_STAGE": str(notice.stage or ""),
        "SIUD_VERSION": notice.version or "",
        "SIUD_MODEL": str(home.models / notice.version) if notice.version else "",
    }
    deadline = time.monotonic() + seconds
    process = subprocess.Popen(
        command,
        shell=True,
        cwd=home.root,
        env=os.environ | told,
        stdin=subprocess.DEVNULL,
        stdout=2,
        start_new_session=True,
    )
    try:
        while time.monotonic() < deadline:
            listener(Progress(f"Running hooks.{setting_of(notice.event)}", 0, 0))
            with suppress(subprocess.TimeoutExpired):
                status = process.wait(0.5)
                if status < 0:
                    return f"was ended by {signal.Signals(-status).name}"
                return f"ended with status {status}" if status else None
        return f"was stopped after {seconds:g} seconds"
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
