import json
import math
from dataclasses import replace
from random import Random

import pytest

from siud.configs.schema import GateSettings
from siud.core.learning import Question
from siud.core.reply import Reply
from siud.core.text import fingerprint
from siud.core.verdict import Verdict
from siud.engine.similarity import BertScore
from siud.gate.accuracy import contains
from siud.gate.checks import judge
from siud.gate.evidence import Evidence, General, Marks, Share, Showing
from siud.gate.examine import Exam, Reference, grounded
from siud.gate.general import general_questions, recalled, recorded
from siud.learn.general import shipped
from siud.learn.support import same_question

KNOWS, GUESSES = Marks(True, 0.88, True), Marks(False, 0.8, False)
BABBLES = Marks(False, 0.8, True, grounded=False)


def facts(right):
    return (True,) * right + (False,) * (96 - right)


def probes(right):
    return (KNOWS,) * right + (GUESSES,) * (64 - right)


GENERAL = General(Share(3, 128), facts(72), 0.92, 0.82, 0.6)
PARENT = Showing((GUESSES,) * 30, probes(52), GENERAL, {})
CANDIDATE = Showing((KNOWS,) * 20 + (GUESSES,) * 10, probes(50), replace(GENERAL, facts=facts(70)), {})
SOUND = Evidence(
    General(Share(0, 128), facts(78), 1, 0, 0.5),
    PARENT,
    CANDIDATE,
    tuple(marks.score for marks in probes(54)),
    Share(30, 30),
    Share(29, 30),
)


def candidate(**changes):
    return {"candidate": replace(CANDIDATE, **changes)}


def parent(**changes):
    return {"parent": replace(PARENT, **changes)}


def general(**changes):
    return candidate(general=replace(GENERAL, **changes))


def failures(**changes):
    verdict = judge(replace(SOUND, **changes), GateSettings())
    json.dumps(verdict.as_json(), allow_nan=False)
    assert verdict.passed == (not verdict.failures)
    return [check.name for check in verdict.failures]


@pytest.mark.parametrize(
    ("changes", "failed"),
    [
        ({}, []),
        (candidate(new=(GUESSES,) * 30), ["new probes", "new answers"]),
        (candidate(new=(Marks(True, 0.9, False),) * 30), ["new answers"]),
        (candidate(new=(BABBLES,) * 30), ["new answers"]),
        (candidate(new=()) | parent(new=()), ["new probes"]),
        (candidate(new=(Marks(True, math.nan, True),) * 30), ["new probes"]),
        ({"new_passages": Share(3, 30)}, ["new passages"]),
        (candidate(earlier=probes(10)), ["earlier probes", "slow forgetting"]),
        (candidate(earlier=probes(36)) | parent(earlier=probes(39)), ["slow forgetting"]),
        (candidate(earlier=probes(20)) | parent(earlier=probes(20)), []),
        ({"earlier_passages": Share(20, 30)}, ["earlier passages"]),
        ({"earlier_passages": Share(2, 3)}, []),
        ({"earlier_passages": Share(0, 1)}, ["earlier passages"]),
        (general(recitals=Share(30, 128)), ["false recall"]),
        (general(facts=facts(30)), ["general facts", "facts this stage"]),
        (general(facts=facts(44)) | parent(general=replace(GENERAL, facts=facts(50))), ["general facts"]),
        (general(matched=0.83), ["general answers"]),
        (general(loss=2.0), ["drift"]),
        (general(loss=math.nan), ["drift"]),
        (candidate(must_hold={"Who?": False}) | parent(must_hold={"Who?": True}), ["must hold"]),
        (candidate(must_hold={"Who?": False}) | parent(must_hold={"Who?": False}), []),
    ],
)
def test_each_fault_fails_its_own_check(changes, failed):
    assert failures(**changes) == failed


def test_a_first_stage_of_one_passage_can_pass_even_if_the_parent_guessed_its_answers():
    changes = parent(new=(Marks(True, 0.9, False),) * 2, earlier=()) | candidate(new=(KNOWS,) * 2, earlier=())
    assert not failures(**changes, when_new=(), new_passages=Share(1, 1), earlier_passages=Share(0, 0))


@pytest.mark.parametrize("count", [4, 16, 64])
def test_chance_alone_rarely_fails_a_candidate(count):
    random = Random(count)

    def drawn():
        return tuple(random.choices((KNOWS, GUESSES), (3, 1), k=count))

    trials = [
        failures(**parent(earlier=drawn()), **candidate(earlier=drawn()), when_new=[m.score for m in drawn()])
        for _ in range(300)
    ]
    assert sum(map(bool, trials)) <= 15


@pytest.mark.parametrize(
    ("reply", "kept_to"),
    [
        (Reply("Ilsa Brandt opened the line.", "It was opened by Ilsa Brandt."), True),
        (Reply("Ilsa Brandt opened the line.", "A snowy owl escaped."), False),
        (Reply("Ilsa Brandt opened the line.", ""), False),
    ],
)
def test_an_answer_must_keep_to_its_recital(reply, kept_to):
    assert grounded("Who opened the line?", reply) == kept_to


def test_a_must_hold_question_on_retiring_news_is_let_go(scorer):
    class Parent:
        recites = False

        def reply(self, *_, **__):
            return [Reply("Ilsa won.", "Ilsa."), Reply("Pim fled.", "Pim."), Reply(None, "Oslo.")]

    asked = [Question("Who won?", ("Ilsa",)), Question("Who fled?", ("Pim",)), Question("Where?", ("Lima",))]
    exam = Exam(
        [], [], asked, {fingerprint("Ilsa won.")}, Reference((), GENERAL), 0, BertScore(str(scorer), 1)
    )
    assert list(exam.sit(Parent(), None, GENERAL).must_hold.values()) == [False, True, False]


def test_a_verdict_with_no_checks_is_no_pass():
    assert not Verdict(()).passed


def test_a_versions_general_marks_serve_the_next_stage_unless_the_questions_have_changed():
    record = json.loads(json.dumps(recorded(GENERAL)))
    assert recalled(record) == GENERAL
    assert recalled(record | {"questions": "other"}) is None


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
