"""Teacher-forced passes: one of them tells whether a model would write a known text, and how surely."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from ..core.learning import Odds, Score
from .chat import Encoded, common_prefix
from .network import ODDS_TOKENS, Network
from .packing import Pack, Shape, pack, round_up
from .team import Team


def shape_for(network: Network, examples: Sequence[Encoded], prefix: Sequence[int], tokens: int) -> Shape:
    """Rows that hold the longest example, and as many as make about `tokens`."""
    longest = max(len(example.ids) for example in examples)
    if not network.packs(longest):
        return Shape(
            max(1, round(tokens * len(examples) / sum(len(e.ids) for e in examples))), longest, 0, True
        )
    prompts = [example.ids[: -len(example.weights) - 1] for example in examples if not example.bare]
    shared = len(common_prefix([prefix, *prompts])) if prompts else 0
    longest = max(len(example.ids) + shared * example.bare for example in examples)
    if network.device.static:
        length = max(256, 1 << (longest - 1).bit_length())
        return Shape(max(1, tokens // length), length, shared)
    # A softmax over a multiple of 32 keys takes a third less time on a CPU.
    length = round_up(max(2 * shared, longest - 1), 32) - shared
    rows = round(tokens / length)
    return Shape(rows, length, shared) if rows > 1 else Shape(1, round_up(max(longest, tokens), 16), shared)


def smaller(shape: Shape, parts: int) -> Shape:
    """A shape with the rows divided into so many parts. A lone row must hold the prefix too."""
    rows = -(-shape.rows // parts)
    return replace(shape, rows=rows, length=shape.length + (shape.prefix if rows == 1 < shape.rows else 0))


def dealt(packs: Sequence[Pack], team: Team) -> Iterator[tuple[Pack, bool]]:
    """This process's packs. Sharded weights need all to run in step, so some are repeats, marked False."""
    for place in range(team.rank, round_up(len(packs), team.size), team.size):
        yield (packs[place], True) if place < len(packs) else (packs[0], False)


def score(network: Network, examples: Sequence[Encoded], shape: Shape) -> list[Score]:
    measured = _measure(network, examples, shape, lambda packed: [network.losses(packed)])
    return [Score(math.exp(-losses.max().item()), losses.mean().item()) for (losses,) in measured]


def odds(network: Network, examples: Sequence[Encoded], shape: Shape) -> list[tuple[Odds, ...]]:
    """What the model finds likeliest at each of each example's targets."""
    measured = _measure(
        network,
        examples,
        shape,
        lambda packed: network.at_targets(packed).float().softmax(1).topk(ODDS_TOKENS),
    )
    return [
        tuple(tuple(zip(*row, strict=True)) for row in zip(tokens.tolist(), values.tolist(), strict=True))
        for values, tokens in measured
    ]


def _measure(
    network: Network, examples: Sequence[Encoded], shape: Shape, measure: Callable[[Pack], Sequence[Tensor]]
) -> list[list[Tensor]]:
    """For each example, its own targets' rows of every tensor that `measure` gives for a pack."""
    found: dict[int, list[Tensor]] = {}
    for packed, _ in dealt(list(pack(examples, shape)), network.device.team):
        with torch.no_grad():
            measured = network.device.fetch(*measure(packed))
        counts = [len(examples[index].weights) for index in packed.members]
        parts = [tensor[: sum(counts)].split(counts) for tensor in measured]
        for place, index in enumerate(packed.members):
            found[index] = [part[place].clone() for part in parts]
    merged = {index: value for part in network.device.team.gather(found) for index, value in part.items()}
    return [merged[index] for index in range(len(examples))]
