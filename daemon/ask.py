"""Putting questions to the base model or a version, in this process."""

from collections.abc import Sequence

from ..configs.schema import Settings
from ..core.errors import ModelError
from ..core.learning import Source
from ..core.reply import Reply
from ..core.stages import StageState
from ..stores import stages, versions
from ..stores.home import Home
from .access import opened

REPLY_TOKENS = 640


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


def ask(
    settings: Settings, name: str, source: Source, questions: Sequence[str], words: int | None
) -> list[Reply]:
    from ..engine.devices import open_device
    from ..engine.model import open_model

    # One process owns a TPU until it exits, and that must be the trainer.
    device = open_device("cuda" if settings.device == "cuda" else "cpu")
    with open_model(source, device, base=name == "base") as model:
        return model.reply(questions, REPLY_TOKENS, words=words)
