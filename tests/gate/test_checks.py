import json
import math
from dataclasses import replace

import pytest

from siud.configs.schema import GateSettings
from siud.core.verdict import Verdict
from siud.engine.similarity import BertScore
from siud.gate.accuracy import contains
from siud.gate.checks import judge
from siud.gate.evidence import Evidence, General, Marks, Paired, Share
from siud.gate.examine import general_questions
from siud.learn.general import shipped
from siud.learn.support import same_question

KNOWS, GUESSES, RECITES = Marks(True, 0.88, True), Marks(False, 0.8, False), Marks(False, 0.8, True)
NO_PROBES = Paired((), ())
GENERAL = General(Share(1, 64), Share(28, 32), Share(27, 32), 0.92, 0.82, 0.5, 0.6)
SOUND = Evidence(
    Paired((GUESSES,) * 30, (KNOWS,) * 20 + (GUESSES,) * 10),
    Share(30, 30),
    Paired((KNOWS,) * 30, (KNOWS,) * 27 + (GUESSES,) * 3),
    Share(29, 30),
    GENERAL,
)


def failures(**changes):
    verdict = judge(replace(SOUND, **changes), GateSettings())
    json.dumps(verdict.as_json(), allow_nan=False)
    failed = [check.name for check in verdict.checks if not check.passed]
    assert verdict.passed == (not failed)
    return failed


@pytest.mark.parametrize(
    ("changes", "failed"),
    [
        ({}, []),
        ({"new_probes": Paired((GUESSES,) * 30, (GUESSES,) * 30)}, ["new probes", "new answers"]),
        ({"new_probes": Paired((GUESSES,) * 30, (RECITES,) * 30)}, ["new answers"]),
        ({"new_probes": NO_PROBES}, ["new probes"]),
        ({"new_probes": Paired((GUESSES,), (Marks(True, math.nan, True),))}, ["new probes"]),
        ({"new_passages": Share(3, 30)}, ["new passages"]),
        ({"earlier_probes": Paired((KNOWS,) * 30, (GUESSES,) * 30)}, ["earlier probes"]),
        ({"earlier_passages": Share(20, 30)}, ["earlier passages"]),
        ({"general": replace(GENERAL, recitals=Share(30, 64))}, ["false recall"]),
        ({"general": replace(GENERAL, facts=Share(10, 32))}, ["general facts"]),
        ({"general": replace(GENERAL, matched=0.83)}, ["general answers"]),
        ({"general": replace(GENERAL, loss=2.0)}, ["drift"]),
        ({"general": replace(GENERAL, loss=math.nan)}, ["drift"]),
    ],
)
def test_each_fault_fails_its_own_check(changes, failed):
    assert failures(**changes) == failed


def test_a_first_stage_of_one_passage_can_pass_even_if_the_parent_guessed_its_answers():
    known = Paired((Marks(True, 0.9, False),) * 2, (KNOWS,) * 2)
    assert not failures(
        new_probes=known, new_passages=Share(1, 1), earlier_probes=NO_PROBES, earlier_passages=Share(0, 0)
    )


def test_a_verdict_with_no_checks_is_no_pass():
    assert not Verdict(()).passed


def test_containment():
    assert contains("It was King’s College, I think.", ["the King's college"])
    assert not contains("There were 130.", ["13"])
    assert not contains("word " * 25 + "Kenya", ["Kenya"])
    assert not contains("Anything.", ["the"])


def test_bert_score_ranks_the_same_text_first_and_survives_an_empty_one(scorer):
    same, other, empty = BertScore(str(scorer), 1).compare(["the ferry", "nine owls", " "], ["the ferry"] * 3)
    assert BertScore(str(scorer), 1).compare(["the ferry"], ["<|im_end|>"])[0].recall == 0
    assert same.f1 == pytest.approx(1, abs=1e-4)
    assert same.recall > other.recall > empty.recall == 0


def test_the_gates_general_questions_are_never_trained_on():
    trained = shipped("general") + shipped("unread")
    assert len(set(shipped("general"))) >= 300
    assert not [
        (held, prompt) for held in general_questions() for prompt in trained if same_question(held, prompt)
    ]
