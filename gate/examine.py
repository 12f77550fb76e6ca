"""Putting the gate's questions to a model, and marking its replies."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from ..core.learning import Pair, Probe, Question
from ..core.progress import Tick
from ..core.reply import Reply
from ..core.text import content_words, fingerprint
from ..engine.model import Model
from ..engine.similarity import BertScore
from .accuracy import ANSWER_WORDS, contains, opening
from .evidence import General, Marks, Share, Showing
from .general import general_questions

# Room for the reasoning block's markers and the words of the answer that count.
REPLY_TOKENS = 72
GROUNDED_SHARE = 0.6
SHOWN_WORDS = 12
# Of the general questions, the first so many are a mix of all kinds, and enough for likeness and loss.
COMPARED = 64


@dataclass(frozen=True)
class Reference:
    """The base model on the general questions."""

    pairs: tuple[Pair, ...]
    general: General


def reference(base: Model, answers: Sequence[str]) -> Reference:
    pairs = tuple(Pair(q, answer) for q, answer in zip(general_questions(), answers, strict=True))
    return Reference(pairs, General(Share(0, len(pairs)), _facts(answers), 1.0, 0.0, _loss(base, pairs)))


@dataclass(frozen=True)
class Exam:
    new: Sequence[Probe]
    earlier: Sequence[Probe]
    must_hold: Sequence[Question]
    retiring: frozenset[str]
    """Fingerprints. A question that is answered from one of these is no longer held."""
    base: Reference
    longest: int
    """The most tokens that a passage has."""
    scorer: BertScore

    def sit(self, model: Model, tick: Tick, known: General | None = None) -> Showing:
        """`known` is how it did on the general questions, if it has had them before."""
        probes = [*self.new, *self.earlier]
        asked = [probe.question for probe in probes] + [question.text for question in self.must_hold]
        general = [] if known else list(general_questions())
        limit = REPLY_TOKENS + self.longest * model.recites
        replies = model.reply(asked + general, limit, words=ANSWER_WORDS, tick=tick)
        marks = self._marks(probes, replies[: len(probes)])
        held = zip(self.must_hold, replies[len(probes) : len(asked)], strict=True)
        return Showing(
            new=marks[: len(self.new)],
            earlier=marks[len(self.new) :],
            general=known or self._general(model, replies[len(asked) :]),
            must_hold={question.text: self._holds(question, reply) for question, reply in held},
        )

    def _holds(self, question: Question, reply: Reply) -> bool:
        leaving = reply.recital is not None and fingerprint(reply.recital) in self.retiring
        return contains(reply.answer, question.answers) and not leaving

    def _marks(self, probes: Sequence[Probe], replies: Sequence[Reply]) -> tuple[Marks, ...]:
        likeness = self.scorer.compare([opening(r.answer) for r in replies], [p.answer for p in probes])
        return tuple(
            Marks(
                contains(reply.answer, [probe.answer]),
                like.recall,
                reply.recital is not None and fingerprint(reply.recital) == probe.fingerprint,
                grounded(probe.question, reply),
                " ".join(reply.answer.split()[:SHOWN_WORDS]),
            )
            for probe, reply, like in zip(probes, replies, likeness, strict=True)
        )

    def _general(self, model: Model, replies: Sequence[Reply]) -> General:
        own = [opening(reply.answer) for reply in replies]
        theirs = [opening(pair.answer) for pair in self.base.pairs[:COMPARED]]
        # One call, so that each text is embedded once.
        likeness = [
            like.f1 for like in self.scorer.compare(own[:COMPARED] * 2, theirs + theirs[1:] + theirs[:1])
        ]
        return General(
            recitals=Share(sum(reply.recital is not None for reply in replies), len(replies)),
            facts=_facts(own),
            matched=fmean(likeness[: len(theirs)]),
            unmatched=fmean(likeness[len(theirs) :]),
            loss=_loss(model, self.base.pairs),
        )


def grounded(question: str, reply: Reply) -> bool:
    if reply.recital is None:
        return True
    added = content_words(reply.answer) - content_words(question)
    return bool(reply.answer) and len(added & content_words(reply.recital)) >= GROUNDED_SHARE * len(added)


def _loss(model: Model, pairs: Sequence[Pair]) -> float:
    return fmean(score.loss for score in model.score_answers(pairs[:COMPARED]))


def _facts(answers: Sequence[str]) -> tuple[bool, ...]:
    known = zip(answers, general_questions().values(), strict=True)
    return tuple(contains(answer, [gold]) for answer, gold in known if gold)
