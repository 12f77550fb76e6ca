"""Every way to the text of a due passage, the cheapest first."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..core.buffer import BufferEntry, Due
from ..core.errors import ModelError
from ..core.paths import is_dir, matching
from ..core.progress import Listener, begin
from ..engine.model import Model
from .regenerate import Regenerated, regenerate

type Opener = Callable[[Path], AbstractContextManager[Model]]


@dataclass(frozen=True)
class Recovered:
    texts: dict[int, Regenerated] = field(default_factory=dict)
    came_back: frozenset[int] = frozenset()
    """Those that the parent gave at the first try."""

    def text(self, passage: int) -> str | None:
        return self.texts[passage].text if passage in self.texts else None


def _nearest(version: str, present: Sequence[int]) -> str:
    """If it has been removed, the next that is kept has had the least training since."""
    return next((f"v{number:04}" for number in present if number >= int(version[1:])), version)


def recover(due: Sequence[Due], parent: Path, opened: Opener, seed: int, listener: Listener) -> Recovered:
    """From the parent, the stored text, the parent's sampled tries, or the last version that had it."""

    def missing(version: str | None = None) -> list[BufferEntry]:
        wanted = (old for old in due if old.entry.passage not in texts)
        return [old.entry for old in wanted if version in (None, _nearest(old.seen_in, present))]

    present = sorted(
        int(path.name[1:]) for path in matching(parent.parent, "v*") if path.name[1:].isdecimal()
    )

    tick = begin(listener, "Regenerating earlier passages")
    with opened(parent) as model:
        texts = regenerate(model, [old.entry for old in due], tick, answers=True)
        came_back = frozenset(texts)
        texts = {old.entry.passage: Regenerated(old.text) for old in due if old.text} | texts
        if missing():
            tick = begin(listener, "Recovering what slipped")
            texts |= regenerate(model, missing(), tick, answers=False, seed=seed)
    for version in sorted({_nearest(old.seen_in, present) for old in due} - {parent.name}):
        if missing(version) and is_dir(directory := parent.with_name(version)):
            # A damaged old version is `siud check`'s to report, and no reason to stop learning.
            with suppress(ModelError), opened(directory) as model:
                texts |= regenerate(model, missing(version), tick, answers=True)
    return Recovered(texts, came_back)
