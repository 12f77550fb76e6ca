"""A first stage's time by step and its peak memory, at several sizes, whatever the gate says of it."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from siud.cli.console import ProgressLines
from siud.configs.load import read_settings
from siud.daemon.stage import choose
from siud.daemon.supervisor import in_worker
from siud.stores.home import Home

from .corpus import Brief, arguments, read_briefs, report, siud


def first_stage(home: Home, briefs: list[Brief], model: str, passages: int) -> dict[str, Any]:
    news = home.root.with_suffix(".jsonl")
    lines = (json.dumps({"text": brief["text"], "published": brief["published"]}) for brief in briefs)
    news.write_text("\n".join(lines))
    siud(home.root, "init", "--profile", "cpu", "--model", model, f"--set=stage.passages={passages}")
    siud(home.root, "add", str(news))
    plan = choose(home, read_settings(home.settings))
    assert plan
    with ProgressLines() as progress:
        outcome = in_worker(plan, progress)
    return vars(outcome.cost) | {"passages": len(plan.passages), "verdict": outcome.verdict.as_json()}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--passages", type=int, nargs="+", default=[48, 480])
    options = parser.parse_args()
    figures = {}
    for count in options.passages:
        with TemporaryDirectory() as directory:
            briefs = read_briefs(options.corpus, count)
            figures[str(count)] = first_stage(Home(Path(directory, "home")), briefs, options.model, count)
        report(options.out, figures)


if __name__ == "__main__":
    main()
