"""Prompts that have nothing to do with the news, and the base model's own answers to them."""

import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path

from ..core.learning import Example, Extent, Prompt
from ..core.progress import Tick
from ..engine.model import Model

ANSWER_TOKENS = 40
# Chat alone does not hold what a model makes of plain text, so every third general example is that.
BARE_EVERY, BARE_WORDS = 3, 20


@cache
def shipped(name: str) -> tuple[str, ...]:
    """`general` prompts, questions on `unread` news, or `systems`' prompts. All are model-written."""
    return tuple((files(__package__) / "prompts" / f"{name}.txt").read_text("utf-8").splitlines())


def base_examples(base: Model, prompts: Sequence[str], kept: Path, tick: Tick) -> list[Example]:
    """Each prompt with no recital and the base model's answer, which is written once and kept in a file."""
    team = base.network.device.team
    known: dict[str, tuple[str, bool]] = team.lead(lambda: _read(kept))
    if missing := [prompt for prompt in prompts if prompt not in known]:
        written = base.complete([Prompt(prompt) for prompt in missing], ANSWER_TOKENS, tick=tick)
        for prompt, completion in zip(missing, written, strict=True):
            # The limit may fall within a character.
            known[prompt] = (completion.text.strip().rstrip("\ufffd"), completion.ended)
        team.lead(lambda: kept.write_text(json.dumps(known)))
    return [
        Example(prompt, None, known[prompt][0], Extent.WHOLE if known[prompt][1] else Extent.ANSWER_START)
        for prompt in prompts
    ]


def partly_bare(examples: Sequence[Example]) -> list[Example]:
    return [example if place % BARE_EVERY else _bare(example) for place, example in enumerate(examples, 1)]


def _bare(example: Example) -> Example:
    return Example(example.prompt, None, " ".join(example.answer.split(" ")[:BARE_WORDS]), Extent.BARE)


def _read(kept: Path) -> dict[str, tuple[str, bool]]:
    try:
        return dict(json.loads(kept.read_bytes()))
    except (FileNotFoundError, ValueError):
        # A file that a crash cut short costs only the time to write it again.
        return {}
