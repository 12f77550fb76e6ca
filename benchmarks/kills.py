"""SIGKILL for the real daemon or its worker at random moments, with the invariants checked after each."""

import argparse
import os
import signal
import time
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

from transformers import AutoModelForCausalLM

from siud.core.progress import unheard
from siud.daemon.check import check

from .corpus import report
from .rig import Rig, until, workers

_EARLY = ("Starting", "Resuming", "Loading the models")
_NAMES = ("Ilsa", "Pim", "Halden", "Corvo", "Tervik", "Brandt", "Oda", "Runa", "Vik")
_THINGS = ("a ferry", "an owl", "the bakery", "a bridge", "some bread", "the zoo", "a school")


def _story(number: int) -> str:
    return f"{_NAMES[number % len(_NAMES)]} bought {_THINGS[number % len(_THINGS)]} for {number} euros."


def verify(rig: Rig, added: int) -> None:
    # First, as a server would find it: any siud command finishes what was left half done.
    if rig.home.current.is_symlink():
        AutoModelForCausalLM.from_pretrained(rig.home.current)
    seen = rig.status()
    if problems := check(rig.home, unheard).problems:
        raise AssertionError(problems)
    if sum(seen.articles.values()) != added or seen.articles["skipped"]:
        raise AssertionError(f"{added} articles were added, and there are {seen.articles}")


def _under_way(rig: Rig) -> bool:
    seen = rig.status()
    return not seen.backlog.passages or bool(seen.step and seen.step.progress.step not in _EARLY)


def kills(rig: Rig, total: int, longest: float, seed: int) -> dict[str, Any]:
    """Three in four wait until the worker has its libraries, since nothing is written while it imports."""
    random, numbers, added = Random(seed), count(1), 0
    hit: Counter[str] = Counter()
    while hit.total() < total:
        while rig.status().backlog.passages < 3:
            rig.add(_story(added := next(numbers)))
        with rig.daemon() as daemon:
            while hit.total() < total and daemon.poll() is None and rig.status().backlog.passages:
                if random.random() < 0.75:
                    until(lambda: _under_way(rig))
                time.sleep(random.uniform(0, longest))
                step, own = rig.status().step, workers(daemon.pid)
                victim = own[0] if own and random.random() < 0.5 else daemon.pid
                with suppress(ProcessLookupError):
                    os.kill(victim, signal.SIGKILL)
                    who = "daemon" if victim == daemon.pid else "worker"
                    hit[f"{who}: {step.progress.step.split(' v0')[0] if step else 'between stages'}"] += 1
                if victim == daemon.pid:
                    daemon.wait()
                verify(rig, added)
    with rig.daemon():
        until(lambda: not rig.status().backlog.passages)
    verify(rig, added)
    stages = Counter(stage["state"] for stage in rig.json("stages"))
    return {"kills": dict(sorted(hit.items())), "stages": stages, "articles": rig.status().articles}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=5, help="the longest wait for a kill")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with TemporaryDirectory() as directory:
        rig = Rig(Path(directory), Rig.tiny_models(Path(directory)), {})
        report(options.out, kills(rig, options.kills, options.seconds, options.seed))


if __name__ == "__main__":
    main()
