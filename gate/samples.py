"""A few of the gate's questions, to show a person what a candidate learned and forgot."""

from collections.abc import Iterator, Sequence
from itertools import islice

from ..core.learning import Probe, Question
from ..core.verdict import Fate, Sample
from .evidence import Showing
from .general import general_questions

# Of each kind. They are stored with the stage, so they must not add up to its text.
MOST = 3


def samples(
    new: Sequence[Probe], earlier: Sequence[Probe], own: Sequence[Question], before: Showing, after: Showing
) -> tuple[Sample, ...]:
    fresh = list(zip(new, before.new, after.new, strict=True))
    kinds: list[Iterator[Sample]] = [
        (
            Sample(Fate.LEARNED, probe.question, probe.answer, old.began)
            for probe, old, now in fresh
            if now.contained and not old.contained
        ),
        (Sample(Fate.MISSED, p.question, p.answer, now.began) for p, _, now in fresh if not now.contained),
        (
            Sample(Fate.FORGOTTEN, question.text, question.answers[0])
            for question in own
            if before.must_hold[question.text] and not after.must_hold[question.text]
        ),
        (
            Sample(Fate.FORGOTTEN, probe.question, probe.answer, now.began)
            for probe, old, now in zip(earlier, before.earlier, after.earlier, strict=True)
            if old.contained and not now.contained
        ),
        (
            Sample(Fate.FORGOTTEN, question, answer)
            for (question, answer), old, now in zip(
                _facts(), before.general.facts, after.general.facts, strict=True
            )
            if old and not now
        ),
    ]
    return tuple(sample for kind in kinds for sample in islice(kind, MOST))


def _facts() -> list[tuple[str, str]]:
    return [(question, answer) for question, answer in general_questions().items() if answer]
