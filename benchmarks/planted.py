"""Bad candidates, planted in the second stage of a real model, and what the gate says of each."""

import json
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import torch
from safetensors.torch import load_file, save_file

from siud.cli.console import ProgressLines
from siud.configs.load import read_settings
from siud.core.errors import DivergedError
from siud.core.learning import Lesson, Role
from siud.core.progress import Listener
from siud.core.stages import Effort
from siud.core.verdict import Verdict
from siud.daemon.choose import choose
from siud.daemon.plan import Plan
from siud.daemon.steps import Material, Steps
from siud.engine.devices import open_device
from siud.engine.training import Trainer
from siud.gate.checks import broken
from siud.learn.recipe import Recipe
from siud.stores.home import Home

from .corpus import arguments, read_briefs, report, siud


def shuffled(lessons: list[Lesson]) -> list[Lesson]:
    answers = [pair.answer for lesson in lessons for pair in lesson.pairs]
    Random(0).shuffle(answers)
    return [replace(own, pairs=tuple(replace(p, answer=answers.pop()) for p in own.pairs)) for own in lessons]


def with_nan(file: Path) -> None:
    weights = {name: weight.clone() for name, weight in load_file(file).items()}
    weights[max(weights)].view(-1)[0] = torch.nan
    save_file(weights, file)


def truncated(file: Path) -> None:
    with file.open("r+b") as stream:
        stream.truncate(file.stat().st_size // 2)


class Planter:
    """All candidates are made from the same material."""

    def __init__(self, plan: Plan, listener: Listener) -> None:
        self._plan, self._listener, self._device = plan, listener, open_device("cpu")
        steps = Steps(plan, self._device, listener)
        self._recovered = steps.regenerate()
        self.material = steps.self_prompt(self._recovered)

    def verdict(
        self, material: Material | None = None, rate: float = 1, spoil: Callable[[Path], None] | None = None
    ) -> Verdict:
        steps = Steps(replace(self._plan, effort=Effort(rate=rate)), self._device, self._listener)
        shutil.rmtree(self._plan.candidate, ignore_errors=True)
        try:
            entries = steps.train(material or self.material).entries
        except DivergedError as error:
            return broken("training", str(error))
        if spoil:
            spoil(self._plan.candidate / "model.safetensors")
        return steps.gate(self.material, entries, self._recovered).verdict

    def untrained(self, spoil: Callable[[Path], None] | None = None) -> Verdict:
        with patch.object(Trainer, "train"), patch.object(Trainer, "shield"):
            return self.verdict(spoil=spoil)

    def without_general(self) -> Verdict:
        """Nothing is left that has no recital: decoys are general examples too."""
        with patch.object(
            Recipe,
            "_mixed",
            lambda _, all, *__, **___: Random(0).sample(own := [e for e in all if e.recital], len(own)),
        ):
            return self.verdict()


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--size", type=int, default=8, help="briefs in a stage")
    options = parser.parse_args()
    briefs = read_briefs(options.corpus, 2 * options.size, "2025")
    with TemporaryDirectory() as directory, ProgressLines() as progress:
        home, news = Home(Path(directory, "home")), Path(directory, "news.jsonl")
        siud(home.root, "init", "--profile", "cpu", "--model", options.model)
        for start in (0, options.size):
            news.write_text("\n".join(map(json.dumps, briefs[start : start + options.size])))
            siud(home.root, "add", str(news))
            if not start:
                siud(home.root, "run", "--once")
        plan = choose(home, read_settings(home.settings))
        assert plan and plan.parent, "the first stage was rejected"
        planter = Planter(plan, progress)
        material, lessons = planter.material, planter.material.lessons
        plants: dict[str, Callable[[], Verdict]] = {
            "NaN weights": lambda: planter.untrained(with_nan),
            "a truncated file": lambda: planter.untrained(truncated),
            "untrained": planter.untrained,
            "no replay": lambda: planter.verdict(
                replace(material, lessons=[x for x in lessons if x.role is Role.NEW])
            ),
            "no general examples": planter.without_general,
            "shuffled answers": lambda: planter.verdict(replace(material, lessons=shuffled(lessons))),
            "ten times the rate": lambda: planter.verdict(rate=10),
        }
        figures: dict[str, Any] = {}
        for name, plant in plants.items():
            figures[name] = plant().as_json()
            report(options.out, figures)


if __name__ == "__main__":
    main()
