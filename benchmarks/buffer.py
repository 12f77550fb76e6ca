"""The replay manager's own time and memory, with many questions stored and a worker that trains nothing."""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from siud.configs.load import resolve
from siud.core.articles import Cut, Document
from siud.core.buffer import BufferEntry
from siud.core.learning import Source
from siud.core.progress import Listener, unheard
from siud.core.stages import Cost
from siud.core.text import fingerprint
from siud.core.verdict import Aspect, Check, Verdict
from siud.daemon import stage
from siud.daemon.access import opened
from siud.daemon.plan import Outcome, Plan
from siud.daemon.status import read_status
from siud.learn.lessons import wording
from siud.replay.schedule import checkup
from siud.stores import adding
from siud.stores.home import Home

from .corpus import report

STAGE = 64


def worker(plan: Plan, _: Listener) -> Outcome:
    plan.candidate.mkdir()
    # All that a real worker does with every stored question.
    assert len(set(map(wording, plan.stored))) == len(plan.stored)
    return Outcome(
        Source(plan.base.name, "0"),
        Verdict(tuple(Check(aspect, "", 1, 1, True, "") for aspect in Aspect)),
        Cost(0, 0, {}, 0),
        tuple(
            BufferEntry(
                p.id, f"Which town opened its ferry line number {p.id}?", fingerprint(p.text), 60, 14, 1800
            )
            for p in plan.passages
        ),
        checkups=tuple(checkup(old, "", 1.0, held=True) for old in plan.due),
    )


def run(home: Home, start: int, count: int, budget: int) -> int:
    texts = [f"Story number {number} is about a ferry line." for number in range(start, start + count)]
    with opened(home) as database:
        adding.add_articles(database, [(Document(text), [Cut(text, "today")]) for text in texts])
    chosen = {"stage": {"passages": count}, "replay": {"passages": budget, "keep_text_stages": 0}}
    with patch.object(stage, "in_worker", side_effect=worker) as spy:
        stage.run_stage(home, resolve({"profile": "cpu"} | chosen, "benchmark"), unheard)
    return len(spy.call_args.args[0].due)


def measure(home: Home, stored: int) -> dict[str, float]:
    """The worst case: every question is due, and some must be retired."""
    began = time.monotonic()
    due = run(home, stored, STAGE, resolve({"profile": "cpu"}, "benchmark").replay.passages)
    staged = time.monotonic()
    retired = read_status(home, resolve({"profile": "cpu"}, "benchmark")).replay.retired
    return {
        "replayed": due,
        "retired": retired,
        "stage_seconds": round(staged - began, 2),
        "status_seconds": round(time.monotonic() - staged, 2),
        "peak_megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10,
        "database_megabytes": round(home.database.stat().st_size / 2**20, 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--questions", type=int, nargs="+", default=[1_000, 10_000, 100_000])
    options, figures = parser.parse_args(), {}
    for count in options.questions:
        with (
            TemporaryDirectory() as directory,
            ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh,
        ):
            home = Home(Path(directory))
            home.settings.touch()
            fresh.submit(run, home, 0, count, count).result()
            figures[str(count)] = fresh.submit(measure, home, count).result()
    report(options.out, figures)


if __name__ == "__main__":
    main()
