"""A home that has learned 60 briefs in one stage, with no text kept: what several benchmarks start from."""

import json
from datetime import UTC, datetime
from pathlib import Path

from siud.bench.corpus import Item, read_corpus
from siud.cli.console import ProgressLines, warn
from siud.configs.load import read_settings, settings_text
from siud.daemon.intake import Intake
from siud.daemon.stage import run_stage
from siud.stores.home import Home

COUNT, SINCE = 60, datetime(2025, 1, 1, tzinfo=UTC)
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def add(home: Home, items: list[Item]) -> Intake:
    file = home.root / "briefs.jsonl"
    rows = (
        {"id": i.document.id, "text": i.document.text, "published": str(i.document.published)} for i in items
    )
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    with ProgressLines(announce=False) as progress:
        intake = Intake(home, progress, warn)
        intake.add([file])
    return intake


def learned_home(corpus: Path, root: Path) -> tuple[Home, list[Item]]:
    home, items = Home(root.absolute()), list(read_corpus([corpus], COUNT, 1, SINCE).sets[0])
    if not home.settings.exists():
        home.create()
        home.settings.write_text(
            settings_text({"profile": "cpu", "model": MODEL, "replay": {"keep_text_stages": 0}})
        )
    add(home, items)
    while not home.current.exists():
        with ProgressLines() as progress:
            run_stage(home, read_settings(home.settings), progress)
    return home, items
