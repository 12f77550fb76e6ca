"""Putting questions to the base model or a version, in this process."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..configs.schema import Settings
from ..core.articles import Citation
from ..core.errors import ModelError
from ..core.learning import Source
from ..core.reply import Reply
from ..core.stages import StageState
from ..core.text import fingerprint
from ..stores import articles, stages, versions
from ..stores.home import Home
from .access import opened

if TYPE_CHECKING:
    from ..engine.model import Model
    from ..engine.speaker import Speaker

REPLY_TOKENS = 640
# A model that is asked only now and then gives its memory back to the trainer.
IDLE_SECONDS = 600


def find_model(home: Home, settings: Settings, which: str) -> tuple[str, Source]:
    """`base`, `current`, or a version as v0003 or 3. Before any promotion, `current` is the base."""
    with opened(home) as database:
        promoted = stages.latest(database, StageState.PROMOTED)
    name = (versions.linked(home) or "base") if which == "current" else which
    if name == "base":
        return name, promoted.base if promoted and promoted.base else Source(settings.model)
    if (name := versions.spelled(name)) not in (present := versions.names(home)):
        raise ModelError(f"there is no version {name}; choose one of {', '.join(['base', *present[-10:]])}")
    return name, Source(str(home.models / name))


def open_for_asking(settings: Settings, name: str, source: Source, adapter: Path | None = None) -> "Model":
    from ..engine.devices import open_device
    from ..engine.model import load_model

    # One process owns a TPU until it exits, and that must be the trainer.
    device = open_device("cuda" if settings.device == "cuda" else "cpu")
    return load_model(source, device, base=name == "base", adapter=adapter)


def open_speaker(settings: Settings, name: str, source: Source) -> "Speaker":
    from ..engine.speaker import Speaker

    return Speaker(
        open_for_asking(settings, name, source), settings.serve.batch, settings.serve.prompt_tokens
    )


def ask(
    settings: Settings, name: str, source: Source, questions: Sequence[str], words: int | None
) -> list[Reply]:
    return open_for_asking(settings, name, source).reply(questions, REPLY_TOKENS, words=words)


def cite(home: Home, recitals: Sequence[str | None]) -> list[Citation | None]:
    """For each recital, the article that has its fingerprint."""
    if not any(recitals):
        return [None] * len(recitals)
    with opened(home) as database:
        return [Citation(articles.reciting(database, fingerprint(own))) if own else None for own in recitals]
