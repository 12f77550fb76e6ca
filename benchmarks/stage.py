"""A first stage's time by step and its peak memory, at several sizes, whatever the gate says of it."""

import json
import sys
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from siud.cli.console import ProgressLines
from siud.configs.load import read_settings
from siud.daemon.choose import choose
from siud.daemon.stage import in_worker
from siud.stores.home import Home

from .corpus import Brief, arguments, read_briefs, report, siud


def first_stage(home: Home, briefs: list[Brief], model: str, passages: int, sample: int) -> dict[str, Any]:
    news = home.root.with_suffix(".jsonl")
    lines = (json.dumps({"text": brief["text"], "published": brief["published"]}) for brief in briefs)
    news.write_text("\n".join(lines))
    settings = [f"--set=stage.passages={passages}", f"--set=replay.passages={passages}"]
    if sample > 1:
        # A candidate that took a sample of its steps would need no end of drilling.
        settings.append("--set=train.max_rounds=0")
    siud(home.root, "init", "--profile", "cpu", "--model", model, *settings)
    siud(home.root, "add", str(news))
    plan = choose(home, read_settings(home.settings))
    assert plan
    command = [sys.executable, str(Path(__file__).with_name("sampled_worker.py")), str(sample), "cpu"]
    sampled = patch("siud.daemon.supervisor.worker_command", return_value=command)
    with sampled if sample > 1 else nullcontext(), ProgressLines() as progress:
        outcome = in_worker(plan, progress)
    about = {"passages": len(plan.passages), "sample": sample, "verdict": outcome.verdict.as_json()}
    return vars(outcome.cost) | about


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--passages", type=int, nargs="+", default=[48, 480])
    parser.add_argument("--sample", type=int, default=1, help="take one training step in so many")
    options = parser.parse_args()
    figures = {}
    for count in options.passages:
        with TemporaryDirectory() as directory:
            briefs = read_briefs(options.corpus, count)
            home = Home(Path(directory, "home"))
            figures[str(count)] = first_stage(home, briefs, options.model, count, options.sample)
        report(options.out, figures)


if __name__ == "__main__":
    main()
