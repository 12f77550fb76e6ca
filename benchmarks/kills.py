"""SIGKILL for the real daemon or its worker at random moments, with the invariants checked after each."""

import argparse
import os
import signal
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

from transformers import AutoModelForCausalLM

from siud.core.progress import unheard
from siud.daemon.check import check
from siud.daemon.live import read_step

from .corpus import report
from .rig import PATIENCE_SECONDS, Rig, until, workers

# How the names of a stage's steps begin.
_STEPS = (
    "Loading",
    "Regenerating",
    "Writing",
    "Answering",
    "Training",
    "Drilling",
    "Saving",
    "Gate",
    "Promoting",
)
# Most waits are far shorter, as most steps are.
LONGEST_SECONDS = 2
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


def _place(rig: Rig) -> int:
    """In `_STEPS`, of the step that was last shown."""
    step = read_step(rig.home)
    name = step.progress.step if step else ""
    name = (
        "Training" if name.startswith(("Preparing", "Measuring")) else name.replace("Recovering", _STEPS[1])
    )
    return next((place for place, start in enumerate(_STEPS) if name.startswith(start)), 0)


def _await_step(rig: Rig, place: int) -> None:
    """Or a later one, since a resumed stage skips some; or the stage's end."""
    (rig.home.state / "step.json").unlink(missing_ok=True)
    furthest, deadline = 0, time.monotonic() + PATIENCE_SECONDS
    while furthest <= (now := _place(rig)) < place:
        if time.monotonic() > deadline:
            raise TimeoutError("the stage does not go on")
        furthest = now
        time.sleep(0.01)


def kills(rig: Rig, total: int, seed: int) -> dict[str, Any]:
    """A step is drawn, and then a moment: by the clock alone, most would fall while the worker imports."""
    random, added = Random(seed), 0
    hit: Counter[str] = Counter()
    while hit.total() < total:
        with rig.daemon() as daemon:
            while hit.total() < total and daemon.poll() is None:
                while rig.status().backlog.passages < 3:
                    rig.add(_story(added := added + 1))
                _await_step(rig, random.randrange(len(_STEPS)))
                time.sleep(LONGEST_SECONDS * random.random() ** 3)
                place, own = _place(rig), workers(daemon.pid)
                victim = own[0] if own and random.random() < 0.5 else daemon.pid
                with suppress(ProcessLookupError):
                    os.kill(victim, signal.SIGKILL)
                    hit[f"{'daemon' if victim == daemon.pid else 'worker'}: {_STEPS[place]}"] += 1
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
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with TemporaryDirectory() as directory:
        rig = Rig(Path(directory), Rig.tiny_models(Path(directory)), {})
        report(options.out, kills(rig, options.kills, options.seed))


if __name__ == "__main__":
    main()
