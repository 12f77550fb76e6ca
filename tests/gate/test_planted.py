"""Candidates that are spoiled between their training and the gate, on a tiny random model."""

import json
import shutil
from dataclasses import replace

import pytest
import torch
from command import NEWS
from safetensors.torch import load_file, save_file

from siud.configs.load import read_settings, resolve
from siud.core.articles import Passage
from siud.core.errors import SettingsError
from siud.core.learning import Question, Source
from siud.core.progress import unheard
from siud.core.stages import Effort
from siud.daemon.check import must_hold
from siud.daemon.plan import Plan
from siud.daemon.steps import Steps, make_candidate
from siud.engine.training import Trainer
from siud.replay.recover import Recovered


@pytest.fixture
def plan(tmp_path, learner, scorer):
    chosen = {
        "train": {"min_examples": 2, "max_rounds": 0},
        "gate": {"scorer": str(scorer), "scorer_layers": 1},
    }
    passages = (Passage(1, "a", f"{NEWS[0]['text']} [4 March]"),)
    settings = resolve({"profile": "demo", "model": learner} | chosen, "test")
    return Plan(1, 1, settings, Source(learner), passages, tmp_path / "candidate", tmp_path)


def with_nan(directory):
    weights = load_file(directory / "model.safetensors")
    weights["model.norm.weight"][3] = torch.nan
    save_file({name: weight.clone() for name, weight in weights.items()}, directory / "spoiled")
    (directory / "spoiled").replace(directory / "model.safetensors")


def truncated(directory):
    file = directory / "model.safetensors"
    file.write_bytes(file.read_bytes()[:-100])


def test_a_spoiled_candidate_is_rejected_by_name(plan, cpu):
    steps = Steps(plan, cpu, unheard)
    material = steps.self_prompt(Recovered())
    entries = steps.train(material).entries
    whole = shutil.move(plan.candidate, plan.cache / "whole")
    for spoil, name, words in [
        (with_nan, "weights", "model.norm.weight holds values that are not finite"),
        (truncated, "files", "It does not load: model.safetensors cannot be read"),
        (lambda directory: (directory / "config.json").write_text("{"), "files", "could not be loaded"),
    ]:
        shutil.copytree(whole, plan.candidate, dirs_exist_ok=True)
        spoil(plan.candidate)
        (failure,) = steps.gate(material, entries, Recovered()).verdict.failures
        assert failure.name == name
        assert words in failure.sentence


def test_a_stage_that_stopped_in_its_gate_is_not_trained_again(plan, cpu, tmp_path):
    plan, steps = replace(plan, work=tmp_path), []
    first = make_candidate(plan, cpu, unheard)
    second = make_candidate(plan, cpu, lambda progress: steps.append(progress.step))
    assert {step.split(":")[0] for step in steps} == {"Loading the models", "Gate"}
    assert (second.verdict, second.cost.tokens) == (first.verdict, first.cost.tokens)


def test_a_stage_fades_its_parent_toward_the_base(plan, cpu, tmp_path, monkeypatch):
    steps = Steps(plan, cpu, unheard)
    material = steps.self_prompt(Recovered())
    steps.train(material)
    second = replace(plan, parent=plan.candidate, candidate=tmp_path / "second", effort=Effort(fade=0.5))
    monkeypatch.setattr(Trainer, "train", lambda *_: None)
    Steps(second, cpu, unheard).train(material)
    base, parent, faded = (
        load_file(f"{own}/model.safetensors") for own in (plan.base.name, plan.candidate, second.candidate)
    )
    assert any(not torch.equal(base[name], parent[name]) for name in base)
    torch.testing.assert_close(faded, {name: (base[name] + parent[name]) / 2 for name in base})


def test_training_that_diverges_is_a_rejection(plan, cpu, monkeypatch):
    backward = Trainer.backward

    def overflowing(trainer, *arguments):
        backward(trainer, *arguments)
        next(iter(trainer.adapter.values())).grad.fill_(torch.inf)

    monkeypatch.setattr(Trainer, "backward", overflowing)
    assert [check.name for check in make_candidate(plan, cpu, unheard).verdict.failures] == ["training"]


def read(home, text):
    home.settings.write_text('profile = "demo"\n[gate]\nmust_hold = "mine.jsonl"\n')
    if text is not None:
        (home.root / "mine.jsonl").write_bytes(text.encode())
    return must_hold(home, read_settings(home.settings))


def test_must_hold_questions_as_people_save_them(home):
    lines = [{"Question ": "Who?", "answer": "Ilsa"}, {"question": "When?", "answers": [1989, "’89"]}]
    text = "\ufeff" + "\r\n\r\n".join(map(json.dumps, [*lines, {"question": "Who?", "answers": "Brandt"}]))
    assert read(home, text) == (Question("Who?", ("Ilsa", "Brandt")), Question("When?", ("1989", "’89")))


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (None, "mine.jsonl cannot be read: No such file"),
        ('{"question": "Who?"}', 'line 1: "answers" must be'),
        ('\n{"question": "Who?", "answers": ["the"]}', "line 2: its answers have no words"),
        ("Who?,Ilsa", "line 1 is not JSON"),
        ("\n".join(json.dumps({"question": f"{n}?", "answer": n}) for n in range(1001)), "more than 1,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_must_hold_questions_that_cannot_be_read_stop_the_stage(home, text, problem):
    with pytest.raises(SettingsError, match=f"gate.must_hold: .*{problem}"):
        read(home, text)
