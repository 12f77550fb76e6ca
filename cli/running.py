"""`siud run`: the daemon, or one round of it."""

import logging
import time
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.progress import Progress
from ..core.stages import Stage, StageState
from ..core.telling import describe, local, stage_line
from ..core.text import counted
from .console import ProgressLines, note, say, warn
from .logs import log_to_stderr
from .options import home_of, settings_of
from .screen import verdict_lines

if TYPE_CHECKING:
    from ..configs.schema import Settings
    from ..daemon.duties import Duties
    from ..stores.home import Home

REJECTED = 3
# Between the lines that the daemon's log gets for one step.
LOG_SECONDS = 300


def run(
    context: typer.Context,
    once: Annotated[
        bool, typer.Option("--once", help="Poll, run one stage on what is queued, and exit.")
    ] = False,
) -> None:
    """Poll and learn until stopped. With --once, exits with 3 if the gate rejects the candidate."""
    (_once if once else _daemon)(home_of(context), settings_of(context))


def _once(home: "Home", settings: "Settings") -> None:
    from ..daemon.hooks import run_hooks
    from ..daemon.intake import Intake, summary
    from ..daemon.rounds import learn
    from ..daemon.status import read_status
    from ..stores.disk import is_locked

    with ProgressLines(announce=False) as progress:
        intake = Intake(home, progress, warn)
        if intake.poll(settings.ingest):
            note(summary(intake.tally))
    if is_locked(home.run_lock):
        note("Waiting for the running stage to end…")
    with ProgressLines() as progress:
        stage = learn(home, settings, progress, warn, wait=True)
    backlog = read_status(home, settings).backlog
    if stage is None:
        say("Learning is paused; `siud resume` ends that." if backlog.paused else "Nothing is queued.")
    else:
        left = f" Still queued: {counted(backlog.passages, 'passage')}." * bool(
            backlog.passages and stage.version
        )
        say("\n".join(_result(home, stage)) + left)
    with ProgressLines() as progress:
        run_hooks(home, settings, progress, warn)
    if stage and stage.state is StageState.REJECTED:
        raise typer.Exit(REJECTED)


def _result(home: "Home", stage: Stage) -> list[str]:
    from ..gate.remedy import next_try

    lines = [stage_line(stage), *(verdict_lines(stage.verdict) if stage.verdict else ())]
    if stage.error:
        return lines
    if stage.state is StageState.REJECTED:
        return [*lines, f"The current model is unchanged. The next try will have {next_try(stage)}."]
    return [*lines, f"{home.current} is now {stage.version}."]


class _LoggedSteps:
    def __init__(self, log: logging.Logger) -> None:
        self._log = log
        self._step = ""
        self._began = self._shown = 0.0

    def __call__(self, progress: Progress) -> None:
        now = time.monotonic()
        if progress.step != self._step:
            self._step, self._began = progress.step, now
        elif now - self._shown < LOG_SECONDS:
            return
        self._shown = now
        self._log.info(describe(progress, now - self._began))


def _status_line(duties: "Duties") -> str:
    if step := duties.step:
        return f"{step.step}: {step.done:,} of {step.total:,}" if step.total else step.step
    if duties.next_stage:
        return f"Idle; the next stage starts at {local(duties.next_stage)}"
    return "Paused" if duties.paused else "Idle; nothing is queued"


def _daemon(home: "Home", settings: "Settings") -> None:
    from ..daemon.duties import Duties, log
    from ..daemon.service import serve

    def report(stage: Stage) -> None:
        level = logging.INFO if stage.version else logging.ERROR if stage.error else logging.WARNING
        log.log(level, "\n".join(_result(home, stage)))

    log_to_stderr("apscheduler")
    serve(home, Duties(home, settings, _LoggedSteps(log), report), _status_line)
