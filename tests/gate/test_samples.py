from siud.core.learning import Probe, Question
from siud.gate.evidence import General, Marks, Share, Showing
from siud.gate.general import general_questions
from siud.gate.samples import MOST, samples

RIGHT, WRONG = Marks(True, 1, True, began="the passage's own words"), Marks(False, 0, False, began="No idea")
FACTS = [question for question, answer in general_questions().items() if answer]


def showing(new, earlier, first_fact, held):
    general = General(Share(0, 1), (first_fact, *[True] * (len(FACTS) - 1)), 1, 0, 0)
    return Showing(new, earlier, general, {"Mine?": held})


def test_a_few_of_each_kind_are_kept_and_never_a_right_answers_words():
    new, earlier = ([Probe(n, f"{name} {n}?", "yes", "") for n in range(6)] for name in ("New", "Old"))
    before = showing((WRONG,) * 6, (WRONG, *[RIGHT] * 5), True, True)
    after = showing((WRONG, *[RIGHT] * 5), (WRONG, WRONG, *[RIGHT] * 4), False, False)
    found = samples(new, earlier, [Question("Mine?", ("yes",))], before, after)
    assert [(sample.fate, sample.question, sample.wrong) for sample in found] == [
        *(("learned", f"New {n + 1}?", "No idea") for n in range(MOST)),
        ("missed", "New 0?", "No idea"),
        ("forgotten", "Mine?", None),
        ("forgotten", "Old 1?", "No idea"),
        ("forgotten", FACTS[0], None),
    ]
