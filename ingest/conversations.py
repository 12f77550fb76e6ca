"""Conversations with the facts that people noted of them, in the format of Multi-Session Chat."""

from pathlib import Path

from ..core.errors import SourceError
from ..core.memory import Labelled, Turn
from ..core.text import one_line
from .files import Fields, fields_of
from .questions import all_records

type Series = tuple[Labelled, ...]
"""One pair of speakers' conversations, in order."""


def read_series(file: Path) -> list[Series]:
    return list(all_records(file, _series))


def _series(fields: Fields) -> Series:
    if not (isinstance(sessions := fields.get("sessions"), list) and sessions):
        raise SourceError('it needs "sessions", a list of {"turns": […], "facts": {…}}')
    return tuple(_labelled(fields_of(session)) for session in sessions)


def _labelled(fields: Fields) -> Labelled:
    match fields:
        case {"turns": list(listed), "facts": dict(noted)}:
            turns = tuple(
                _turn(**{k: fields_of(turn).get(k) for k in ("speaker", "text")}) for turn in listed
            )
        case _:
            raise SourceError('a session needs "turns", a list, and "facts", a list for each speaker')
    if not all(isinstance(own, list) for own in noted.values()):
        raise SourceError('"facts" must have a list of sentences for each speaker')
    facts = tuple(_turn(speaker, text) for speaker, own in noted.items() for text in own)
    if strangers := {fact.speaker for fact in facts} - {turn.speaker for turn in turns}:
        raise SourceError(f'"facts" names {min(strangers)!r}, who has no turn')
    opening = fields.get("next_opening")
    return Labelled(turns, facts, one_line(opening) if isinstance(opening, str) else None)


def _turn(speaker: object, text: object) -> Turn:
    if not (isinstance(speaker, str) and isinstance(text, str)):
        raise SourceError('a turn needs a "speaker" and a "text", and these and the facts must be strings')
    return Turn(speaker.strip(), one_line(text))
