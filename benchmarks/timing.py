"""Running rivals in turn, so that a machine whose speed wanders treats them alike."""

import sys
import time
from collections.abc import Callable
from statistics import median

type Rival = Callable[[], float]
"""Does the work once, and returns how fast."""


def rate(work: float, job: Callable[[], object]) -> float:
    started = time.perf_counter()
    job()
    return work / (time.perf_counter() - started)


def in_turn(rivals: dict[str, Rival], rounds: int) -> dict[str, list[float]]:
    rates: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(rounds):
        for name, rival in rivals.items():
            if _outclassed(name, rates):
                continue
            rates[name].append(round(rival(), 1))
            print(f"{name}: {rates[name][-1]}", file=sys.stderr, flush=True)
    return rates


def _outclassed(name: str, rates: dict[str, list[float]]) -> bool:
    """A peer's setting is dropped if its first round was far slower than that of another of its settings."""
    firsts = [found[0] for other, found in rates.items() if found and other.split()[0] == name.split()[0]]
    return bool(rates[name]) and rates[name][0] < 0.75 * max(firsts)


def against_best(rates: dict[str, list[float]], own: str, peer: str) -> float:
    """The median over the rounds of the ratio to the peer, at its settings with the best median."""
    best = max(
        (found for name, found in rates.items() if name.startswith(peer) and len(found) == len(rates[own])),
        key=median,
    )
    return round(median(ours / theirs for ours, theirs in zip(rates[own], best, strict=True)), 2)
