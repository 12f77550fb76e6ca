"""The page's two figures, as plain data for its template."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ..core.stages import Stage
from ..gate.checks import GENERAL_FACTS
from ..stores.history import Standing

# So many rows and columns fit a phone.
MOST_CELLS = 12
LEVELS = ((0.98, "good"), (0.9, "fair"), (0.0, "poor"))


def runs(line: Sequence[Stage]) -> list[Sequence[Stage]]:
    """The current version's stages, oldest first, in a few equal runs."""
    size = max(1, math.ceil(len(line) / MOST_CELLS))
    return [line[start : start + size] for start in range(0, len(line), size)]


@dataclass(frozen=True)
class Cell:
    text: str
    level: str
    detail: str


@dataclass(frozen=True)
class Grid:
    versions: list[str]
    rows: list[tuple[str, list[Cell]]]


def grid(own: Sequence[Sequence[Stage]], standings: Sequence[Standing]) -> Grid:
    found = {(one.stage, one.first_learned_in): one for one in standings}

    def cell(learned: Sequence[Stage], after: Stage) -> Cell:
        if one := found.get((after.id, learned[0].id)):
            share = one.held / one.passages
            level = next(name for least, name in LEVELS if share >= least)
            return Cell(
                str(100 * one.held // one.passages), level, f"{one.held:,} of {one.passages:,} passages"
            )
        return (
            Cell("", "none", "") if after.id < learned[0].id else Cell("–", "gone", "retired or superseded")
        )

    return Grid(
        [run[-1].version or "" for run in own],
        [
            (f"{run[0].id}–{run[-1].id}" if len(run) > 1 else str(run[0].id), [cell(run, r[-1]) for r in own])
            for run in own
        ],
    )


@dataclass(frozen=True)
class Curve:
    points: list[tuple[float, float]]
    """Like the next two, in percent from the left and from the top."""
    ticks: list[tuple[float, str]]
    limit: float
    last: int
    """In points against the base."""


def ability(line: Sequence[Stage], allowed: float) -> Curve | None:
    """The gate's general facts, from the base through every version."""
    changes = [0.0] + [
        -100 * check.value
        for stage in line
        for check in (stage.verdict.checks if stage.verdict else ())
        if check.name == GENERAL_FACTS and check.value is not None
    ]
    if len(changes) == 1:
        return None
    top, bottom = (
        10 * math.ceil(max(5, *changes) / 10),
        10 * math.floor(min(-100 * allowed - 5, *changes) / 10),
    )

    def height(value: float) -> float:
        return round(100 * (top - value) / (top - bottom), 2)

    step = 10 if top - bottom <= 60 else 20
    return Curve(
        [(round(100 * place / (len(changes) - 1), 2), height(value)) for place, value in enumerate(changes)],
        [
            (height(value), f"{value:+}" if value else "0")
            for value in range(bottom, top + 1)
            if not value % step
        ],
        height(-100 * allowed),
        round(changes[-1]),
    )
