import pytest

from siud.core.learning import Outdated
from siud.core.reply import Reply
from siud.core.stages import Effort
from siud.core.text import fingerprint
from siud.core.verdict import Aspect, Check, Verdict
from siud.gate.checks import WITHDRAWN
from siud.gate.remedy import at_fault
from siud.gate.withdrawal import tells

OLD = "The Halden bakery won 1.5 million euros for its rye bread. [4 March 2031]"
NEW = OLD.replace("1.5", "15")


@pytest.mark.parametrize(
    ("text", "correction", "reply", "told"),
    [
        (OLD, NEW, Reply(NEW, "15 million."), False),
        (OLD, NEW, Reply(NEW, "It won 1.5 million."), True),
        (OLD, NEW, Reply(OLD.replace("rye", "oat"), ""), True),
        (OLD, NEW, Reply(None, "I do not know."), False),
        (OLD, None, Reply(None, "The Halden bakery won 1.5 million euros for bread."), True),
        (OLD, None, Reply(None, "A bakery sells bread."), False),
        (None, None, Reply(OLD, ""), True),
        (None, None, Reply(None, ""), False),
    ],
)
def test_the_old_story_is_known_however_it_is_garbled(text, correction, reply, told):
    old = Outdated(1, "What did it win?", fingerprint(OLD), text, None, correction and 2, correction)
    assert tells(old, old.question, reply) is told


def test_a_passage_that_will_not_go_is_not_held_against_a_new_one():
    checks = (
        Check(Aspect.LEARNED, WITHDRAWN, 0, 1, True, ""),
        Check(Aspect.GENERAL, "drift", 1, 1, True, ""),
    )
    assert at_fault(Effort(), Verdict(checks), {7}, {7}) == set()
