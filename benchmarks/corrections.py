"""A name or figure is changed in 20 of 60 learned briefs: by plain retraining, and with DPO."""

import argparse
import json
import re
import shutil
from dataclasses import asdict, replace
from pathlib import Path

from siud.bench.corpus import Item
from siud.bench.measures import gain_ratio, rate
from siud.bench.methods import Form
from siud.bench.notebook import Notebook
from siud.bench.orders import Asking
from siud.cli.console import ProgressLines
from siud.configs.load import read_settings
from siud.core.learning import Question, Source
from siud.daemon.stage import run_stage
from siud.daemon.supervisor import Job, run_job
from siud.gate.accuracy import contains
from siud.stores.home import Home

from .briefs import add, learned_home

# Model-written, and in no brief.
NAMES = (  # noqa: SIM905
    "Valmora Kestrel Oriona Brightwater Tarvik Lumeria Halcyon Norvane "
    "Castellan Zephyra Marlowe Ostrava Quillon "
    "Belmonte Arden Solvay Corvina Dunmore Elstree Farrow"
).split()


def corrected(items: list[Item]) -> dict[int, Item]:
    """The first briefs whose answer is a name or figure that stands in them, and in no other brief."""
    found: dict[int, Item] = {}
    for place, item in enumerate(items):
        (question,), text = item.questions, item.document.text
        old = question.answers[0].strip('"“”')
        others = " ".join(other.document.text for other in items if other is not item)
        if len(found) < len(NAMES) and old in text and old not in others + question.text:
            figure = re.sub(r"\d+", lambda digits: str(int(digits[0]) + 7), old, count=1)
            new = NAMES[len(found)] if figure == old else figure
            found[place] = Item(
                replace(item.document, text=text.replace(old, new)), (Question(question.text, (new,)),)
            )
    return found


def answers(home: Home, items: list[Item], *, base: bool = False) -> list[str]:
    settings = read_settings(home.settings)
    source, form = (settings.model, Form.BASE) if base else (str(home.current), Form.BLOCK)
    asked, texts = (
        tuple(i.questions[0].text for i in items),
        tuple(i.document.text + " [1 January 2025]" for i in items),
    )
    job = Job("siud.bench.asking:ask", Asking(Source(source), form, asked, texts, ()), home.state)
    with ProgressLines() as progress:
        return [answer for _, answer in run_job(job, settings, progress)["replies"]]


def correct(learned: Home, root: Path, way: str, items: list[Item], changed: list[Item]) -> dict[str, object]:
    if not (home := Home(root)).root.exists():
        shutil.copytree(learned.root, root, symlinks=True)
    print(add(home, changed).tally)
    settings = read_settings(home.settings)
    settings = settings.model_copy(update={"train": settings.train.model_copy(update={"corrections": way})})
    stages: list[dict[str, object]] = []
    while home.current.resolve().name == learned.current.resolve().name and len(stages) < 3:
        with ProgressLines() as progress:
            stage = run_stage(home, settings, progress)
        assert stage and stage.verdict and stage.cost
        stages.append({"verdict": stage.verdict.as_json(), "cost": asdict(stage.cost)})
    return {"stages": stages, "answers": answers(home, items)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "out", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--ways", nargs="+", default=["retrain", "dpo"])
    arguments = parser.parse_args()
    home, items = learned_home(arguments.corpus, arguments.work / "briefs")
    notebook, changed = Notebook(arguments.work), corrected(items)

    def marks(given: list[str], places: list[int], golds: dict[int, Item]) -> list[bool]:
        return [contains(given[place], golds[place].questions[0].answers) for place in places]

    closed = notebook.kept("closed", lambda: answers(home, items, base=True))
    before, old = notebook.kept("before", lambda: answers(home, items)), dict(enumerate(items))
    knew = [place for place in changed if marks(before, [place], old)[0]]
    others = [place for place in old if place not in changed]
    results = {}
    for way in arguments.ways:
        root = home.root.with_name(way)
        done = notebook.kept(way, lambda: correct(home, root, way, items, list(changed.values())))  # noqa: B023
        now = done["answers"]
        results[way] = {
            "corrected": len(changed),
            "new answer": rate(marks(now, knew, changed)),
            "old answer": rate(marks(now, knew, old)),
            "others: closed, before, now": [sum(marks(own, others, old)) for own in (closed, before, now)],
            "retention": gain_ratio(*(marks(own, others, old) for own in (now, before, closed))),
            "stages": [(stage["verdict"]["passed"], stage["cost"]["tokens"]) for stage in done["stages"]],
        }
    arguments.out.write_text(text := json.dumps(results, indent=2, default=asdict))
    print(text)


if __name__ == "__main__":
    main()
