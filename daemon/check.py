"""Verifying all that is stored."""

from dataclasses import dataclass
from pathlib import Path

from ..configs.load import read_settings
from ..configs.schema import Settings
from ..core.errors import SettingsError, SourceError, StoreError, brief
from ..core.learning import Question
from ..core.paths import exists
from ..core.progress import Listener, begin
from ..core.stages import StageState
from ..stores import adapters, integrity, moves, stages, versions
from ..stores.home import Home
from .access import opened

MAX_MUST_HOLD = 1000


@dataclass(frozen=True)
class Findings:
    problems: list[str]
    notes: list[str]
    """Harmless."""
    versions: int


def require_link(home: Home) -> None:
    """Before a move of the link is announced, since one that cannot be finished would stop every command."""
    if exists(home.current) and not versions.linked(home):
        raise StoreError(link_problem(home, None))


def base_problem(base: str | None, settings: Settings) -> str | None:
    if base in (None, settings.model):
        return None
    return (
        f"model is {settings.model}, but this home builds on {base}; "
        f"set it back in siud.toml, or run `siud rebase {settings.model}`"
    )


def link_problem(home: Home, recorded: str | None) -> str | None:
    linked = versions.linked(home)
    if exists(home.current) and not linked:
        return f"{home.current} is not a link; move it away"
    if linked == recorded:
        return None
    if recorded is None:
        return f"{home.current} names {linked}, of which the database knows nothing; use `siud restore`"
    return (
        f"{home.current} {f'names {linked}' if linked else 'is missing'}, but the database describes "
        f"{recorded}; run `siud rollback {recorded}`, or the same for the version that you want"
    )


def must_hold_file(home: Home, settings: Settings) -> Path | None:
    return home.root / Path(settings.gate.must_hold).expanduser() if settings.gate.must_hold else None


def must_hold(home: Home, settings: Settings) -> tuple[Question, ...]:
    """The user's own questions for the gate. It fails closed: a file that cannot be read stops the stage."""
    if not (file := must_hold_file(home, settings)):
        return ()
    # Only now, since `siud status` cannot afford the parsers that come with it.
    from ..ingest.questions import read_must_hold

    try:
        return read_must_hold(file, MAX_MUST_HOLD)
    except SourceError as error:
        raise SettingsError(f"gate.must_hold: {error}") from None


def check(home: Home, listener: Listener) -> Findings:
    problems, notes = [], []
    try:
        with opened(home) as database:
            problems += integrity.problems(database)
            version, base = moves.standing(database)
            problems += filter(
                None, [link_problem(home, version), base_problem(base, read_settings(home.settings))]
            )
            offer = stages.offered(database)
            scraps = set(versions.scraps(home)) - {offer and versions.candidate(home, offer.id)}
            if scraps and not stages.latest(database, StageState.RUNNING):
                notes.append("an interrupted stage left scraps, which the next run uses or removes")
            known = stages.with_versions(database)
            if strangers := [name for name in versions.names(home) if name not in known]:
                notes.append(f"the database knows nothing of {', '.join(strangers)}, which gc leaves alone")
    except StoreError as error:
        problems.append(str(error))
    problems += adapters.damage(home)
    names = sorted({*versions.names(home), versions.linked(home) or ""} - {""})
    tick = begin(listener, "Verifying the versions")
    for number, name in enumerate(names, 1):
        try:
            damage = versions.damage(home.models / name)
        except OSError as error:
            damage = [f"{error.filename or name} cannot be read: {brief(error)}"]
        # One that gc has removed meanwhile is no fault.
        problems += damage if name in (*versions.names(home), versions.linked(home)) else []
        tick(number, len(names))
    return Findings(problems, notes, len(names))
