"""Examples laid out in rows of one fixed shape.

The template's prefix stands once, at the start of the first row, and all but bare texts attend to it.
One shape wastes a few tokens at the ends of rows; in return kernels and XLA programs are built once.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ..core.learning import Odds
from .chat import Encoded

# How many waiting examples are tried for the end of a row. More fill it better and shuffle it worse.
LOOKAHEAD = 64
PREFIX, PADDING = -1, -2


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


@dataclass(frozen=True)
class Shape:
    rows: int
    length: int
    prefix: int = 0
    alone: bool = False
    """One example a row, for a model whose attention cannot be told where examples end."""


@dataclass(frozen=True)
class Pack:
    """`tokens`, `positions` and `owners` hold the rows end to end; the other lists, one item a target."""

    shape: Shape
    members: list[int]
    tokens: list[int]
    positions: list[int]
    owners: list[int]
    places: list[int]
    targets: list[Odds]
    weights: list[float]
    bare: list[int]
    """The members that do not see the prefix."""


def own_length(example: Encoded, prefix: int) -> int:
    # The last token is only ever a target.
    return len(example.ids) - 1 - (0 if example.bare else prefix)


def pack(examples: Sequence[Encoded], shape: Shape) -> Iterator[Pack]:
    """Fill packs in about the given order. `members` are the examples' indices, in their targets' order."""
    sizes = [own_length(example, shape.prefix) for example in examples]
    if max(sizes, default=0) > shape.length or shape.prefix > shape.length:
        raise ValueError(f"an example does not fit rows of {shape.length}")
    waiting = deque(range(len(examples)))
    prefix = next(
        (example.ids[: shape.prefix] for example in examples if not example.bare), (0,) * shape.prefix
    )
    while waiting:
        rows = [
            _fill(waiting, sizes, shape.length - (shape.prefix if row == 0 else 0), shape.alone)
            for row in range(shape.rows)
        ]
        if not any(rows):
            raise ValueError(f"an example does not fit one row of {shape.length} beside the prefix")
        yield _lay_out(examples, rows, shape, prefix)


def resized(packed: Pack, rows: int | None) -> Pack:
    """With empty rows added up to so many, or else with its empty rows taken off."""
    length = packed.shape.length
    size = (rows or max(packed.places) // length + 1) * length
    spare = size - len(packed.tokens)
    return replace(
        packed,
        shape=replace(packed.shape, rows=size // length),
        tokens=packed.tokens[:size] + [0] * spare,
        positions=packed.positions[:size] + [0] * spare,
        owners=packed.owners[:size] + [PADDING] * spare,
    )


def _fill(waiting: deque[int], sizes: Sequence[int], room: int, alone: bool) -> list[int]:
    """The first example that fits, then the subset of the next ones that fills the row best."""
    near = [waiting.popleft() for _ in range(min(LOOKAHEAD, len(waiting)))]
    first = next((index for index in near if sizes[index] <= room), None)
    row: list[int] = []
    if first is not None:
        fills = {sizes[first]: [first]}
        for index in near:
            if alone or room in fills:
                break
            if index != first:
                for used, members in list(fills.items()):
                    if used + sizes[index] <= room:
                        fills.setdefault(used + sizes[index], [*members, index])
        row = fills[max(fills)]
    waiting.extendleft(index for index in reversed(near) if index not in row)
    return row


def _lay_out(examples: Sequence[Encoded], rows: list[list[int]], shape: Shape, prefix: Sequence[int]) -> Pack:
    out = Pack(shape, [], list(prefix), list(range(len(prefix))), [PREFIX] * len(prefix), [], [], [], [])
    for number, row in enumerate(rows, 1):
        for index in row:
            example = examples[index]
            start = 0 if example.bare else len(prefix)
            own = example.ids[start:-1]
            out.bare.extend([index] * example.bare)
            out.members.append(index)
            out.tokens.extend(own)
            out.positions.extend(range(start, start + len(own)))
            out.owners.extend([index] * len(own))
            out.places.extend(range(len(out.tokens) - len(example.weights), len(out.tokens)))
            certain = example.ids[-len(example.weights) : len(example.ids) - len(example.odds)]
            out.targets.extend([*(((token, 1.0),) for token in certain), *example.odds])
            out.weights.extend(example.weights)
        spare = number * shape.length - len(out.tokens)
        out.tokens.extend([0] * spare)
        out.positions.extend([0] * spare)
        out.owners.extend([PADDING] * spare)
    return out
