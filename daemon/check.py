"""Verifying all that is stored."""

from dataclasses import dataclass
from pathlib import Path

from ..configs.schema import Settings
from ..core.errors import SettingsError, SourceError, StoreError
from ..core.learning import Question
from ..core.progress import Listener, begin
from ..core.stages import Stage, StageState
from ..stores import integrity, stages, versions
from ..stores.home import Home
from .access import opened

MAX_MUST_HOLD = 1000


@dataclass(frozen=True)
class Findings:
    problems: list[str]
    notes: list[str]
    """Harmless."""
    versions: int


def link_problem(home: Home, promoted: Stage | None) -> str | None:
    recorded, linked = promoted.version if promoted else None, versions.linked(home)
    if home.current.exists() and not linked:
        return f"{home.current} is not a link; move it away"
    if linked == recorded:
        return None
    if recorded is None:
        return f"{home.current} names {linked}, of which the database knows nothing; restore {home.database}"
    return (
        f"{home.current} {f'names {linked}' if linked else 'is missing'}, but the database describes "
        f"{recorded}; link it to {recorded} again, or restore the database that goes with it"
    )


def must_hold(home: Home, settings: Settings) -> tuple[Question, ...]:
    """The user's own questions for the gate. It fails closed: a file that cannot be read stops the stage."""
    if not settings.gate.must_hold:
        return ()
    # Only now, since `siud status` cannot afford the parsers that come with it.
    from ..ingest.questions import read_must_hold

    try:
        return read_must_hold(home.root / Path(settings.gate.must_hold).expanduser(), MAX_MUST_HOLD)
    except SourceError as error:
        raise SettingsError(f"gate.must_hold: {error}") from None


def check(home: Home, listener: Listener) -> Findings:
    problems, notes = [], []
    recorded: set[str] = set()
    try:
        with opened(home) as database:
            problems += integrity.problems(database)
            promoted = stages.in_state(database, StageState.PROMOTED)
            recorded = {stage.version for stage in promoted if stage.version}
            if problem := link_problem(home, promoted[0] if promoted else None):
                problems.append(problem)
            if versions.scraps(home) and not stages.latest(database, StageState.RUNNING):
                notes.append("an interrupted stage left scraps, which the next run removes")
    except StoreError as error:
        problems.append(str(error))
    present = versions.names(home)
    if removed := sorted(recorded.difference(present, [versions.linked(home)])):
        notes.append(f"earlier versions have been removed: {', '.join(removed)}")
    names = sorted({*present, versions.linked(home) or ""} - {""})
    tick = begin(listener, "Verifying the versions")
    for number, name in enumerate(names, 1):
        problems += versions.damage(home.models / name)
        tick(number, len(names))
    return Findings(problems, notes, len(names))
