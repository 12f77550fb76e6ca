"""A benchmark from start to end: the base model's three baselines, then each recipe."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from statistics import fmean

from ..core.buffer import BufferEntry
from ..core.learning import Question
from ..core.reply import Reply
from ..core.stages import StageState
from ..core.text import fingerprint
from ..gate.accuracy import contains
from ..gate.general import general_questions
from . import courses
from .courses import Step
from .lab import Lab, Subject
from .measures import Quality, gain_ratio, invented, quality, rate, share
from .methods import DEFAULT, Method
from .orders import Answered
from .results import Ability, Baseline, Buffer, Report, Result, SelfPrompted
from .retrieval import RETRIEVED, Index, open_book, with_text


@dataclass(frozen=True)
class _General:
    """One model on what is not in the documents."""

    replies: list[Reply]
    arc_easy: list[bool]
    nq_open: list[bool]
    ability: Ability


def run_bench(lab: Lab, methods: Sequence[Method], document_tokens: int | None) -> Report:
    replies = _baselines(lab)
    marks = {name: _marks(own, lab.questions()) for name, own in replies.items()}
    scores = lab.score(lab.base, {name: _answered(lab, own) for name, own in replies.items()})
    base = _general(lab, lab.base)
    budgets, results = courses.allowance(lab, document_tokens), {}
    # The default first, since the others get as many tokens as it took.
    for method in sorted(methods, key=lambda method: method.name != DEFAULT):
        own = method.name == DEFAULT
        course = courses.default_course(lab) if own else courses.paper_course(lab, method, budgets)
        steps, results[method.label] = _follow(lab, method, course, marks, base)
        if own and not document_tokens:
            budgets = [step.promoted_tokens or usual for step, usual in zip(steps, budgets, strict=True)]
    return Report(
        settings=lab.settings.model_dump(),
        documents=[len(reads) for reads in lab.sets],
        passages=len(lab.passages()),
        baselines={name: _baseline(lab, marks[name], scores[name]) for name in replies},
        base_ability=base.ability,
        recipes=results,
    )


def _spans(lab: Lab) -> list[slice]:
    """Where each set's questions lie among all."""
    counts = (sum(len(read.questions) for read in reads) for reads in lab.sets)
    return [slice(*ends) for ends in pairwise(accumulate(counts, initial=0))]


def _by_set(lab: Lab, scores: Sequence[dict[str, float]]) -> list[Quality | None]:
    return [quality(scores[span]) if scores[span] else None for span in _spans(lab)]


def _baseline(lab: Lab, marks: Sequence[bool], scores: Sequence[dict[str, float]]) -> Baseline:
    by_set = [rate(marks[span]) for span in _spans(lab)]
    return Baseline(rate(marks), quality(scores), by_set, _by_set(lab, scores))


def _baselines(lab: Lab) -> dict[str, list[Reply]]:
    index = Index(lab.passages())
    asked = [(read, question.text) for read in lab.reads() for question in read.questions]
    return lab.ask(
        lab.base,
        {
            "closed": [question for _, question in asked],
            "open": [open_book(r.document.text, [cut.text for cut in r.cuts], q) for r, q in asked],
            "retrieval": [with_text(index.best(question, RETRIEVED), question) for _, question in asked],
        },
    )[0]


def _texts(questions: Iterable[Question]) -> list[str]:
    return [question.text for question in questions]


def _marks(replies: Sequence[Reply], questions: Sequence[Question]) -> list[bool]:
    return [contains(r.answer, question.answers) for r, question in zip(replies, questions, strict=True)]


def _answered(lab: Lab, replies: Sequence[Reply]) -> list[Answered]:
    asked = [(question, read.document.text) for read in lab.reads() for question in read.questions]
    return [Answered(q, reply.answer, text) for (q, text), reply in zip(asked, replies, strict=True)]


def _general(lab: Lab, subject: Subject) -> _General:
    """With no general data, the gate's own prompts show false recall."""
    data = lab.general
    parts = {"nq": _texts(data.nq_open), "instructions": _texts(data.instructions)}
    own = list(general_questions()) if subject.form.recites and not any(parts.values()) else []
    replies, arc = lab.ask(subject, {**parts, "own": own}, data.arc_easy)
    nq, consistency = _marks(replies["nq"], data.nq_open), None
    if pairs := list(zip(data.instructions, replies["instructions"], strict=True)):
        scores = lab.score(subject, {"all": [Answered(q, reply.answer, None) for q, reply in pairs]})
        consistency = fmean(score["answer"] for score in scores["all"])
    every = [reply for part in replies.values() for reply in part]
    return _General(every, arc, nq, Ability(rate(arc), rate(nq), consistency))


def _follow(
    lab: Lab, method: Method, course: Iterable[Step], base_marks: dict[str, list[bool]], base: _General
) -> tuple[list[Step], Result]:
    steps, marks, spans = [], [], _spans(lab)
    fresh: list[Reply] = []
    for number, step in enumerate(course, 1):
        replies = lab.ask(step.subject, {"read": _texts(lab.questions(number))})[0]["read"]
        steps.append(step)
        marks.append(_marks(replies, lab.questions(number)))
        fresh += replies[spans[number - 1]]
    last, closed = steps[-1].subject, base_marks["closed"]
    when_new = _marks(fresh, lab.questions())
    earlier = slice(spans[-1].start)
    kept = [[gain_ratio(now[s], when_new[s], closed[s]) for s in spans[:n]] for n, now in enumerate(marks, 1)]

    entries = courses.stored(lab)[0] if method.name == DEFAULT else []
    unread = _texts(lab.unread) if last.form.recites else []
    others, _ = lab.ask(last, {"unread": unread, "stored": [entry.question for entry in entries]})
    general = _general(lab, last)
    scores = lab.score(last, {"end": _answered(lab, replies), "new": _answered(lab, fresh)[earlier]})
    recitals = [r.recital for r in (*replies, *others["unread"], *general.replies) if r.recital is not None]
    return steps, Result(
        accuracy=rate(marks[-1]),
        accuracy_when_new=rate(when_new),
        learned_share=gain_ratio(when_new, base_marks["open"], closed),
        retention=gain_ratio(marks[-1][earlier], when_new[earlier], closed[earlier]),
        accuracy_by_set=[[rate(now[span]) for span in spans[:n]] for n, now in enumerate(marks, 1)],
        retention_by_set=[[ratio.value if ratio else None for ratio in row] for row in kept],
        quality=quality(scores["end"]),
        quality_by_set=_by_set(lab, scores["end"]),
        quality_when_new=_by_set(lab, scores["new"] + scores["end"][spans[-1]]),
        false_recall_general=rate(r.recital is not None for r in general.replies if last.form.recites),
        false_recall_unread=rate(r.recital is not None for r in others["unread"]),
        invented_recitals=rate(invented(recitals, last.recitable)),
        ability=general.ability,
        arc_easy_kept=gain_ratio(general.arc_easy, base.arc_easy, [False] * len(base.arc_easy)),
        nq_open_kept=gain_ratio(general.nq_open, base.nq_open, [False] * len(base.nq_open)),
        buffer=_buffer(lab, steps, entries, others["stored"]) if method.name == DEFAULT else None,
        self_prompted=None if method.name == DEFAULT else _self_prompted(lab, steps),
        tokens=sum(step.tokens for step in steps),
        minutes=sum(step.seconds for step in steps) / 60,
    )


def _self_prompted(lab: Lab, steps: Sequence[Step]) -> SelfPrompted:
    questioned = share(sum(step.questioned for step in steps), len(lab.reads()))
    return SelfPrompted(questioned, steps[-1].stored_ratio)


def _buffer(
    lab: Lab, steps: Sequence[Step], entries: Sequence[BufferEntry], replies: Sequence[Reply]
) -> Buffer:
    _, summary, extras = courses.stored(lab)
    stages = [stage for step in steps for stage in step.stages]
    promoted = [stage for stage in stages if stage.state is StageState.PROMOTED]
    marks = (
        fingerprint(r.recital or "") != entry.fingerprint for r, entry in zip(replies, entries, strict=True)
    )
    tokens = sum(stage.cost.tokens - stage.cost.replay_tokens for stage in promoted if stage.cost)
    trained = sum(stage.passages for stage in promoted) * len(lab.reads()) / len(lab.passages())
    return Buffer(
        regenerated_when_new=share(summary.questions + summary.retired, sum(s.passages for s in promoted)),
        unlearned_by_set=[step.unlearned for step in steps],
        not_regenerated=rate(marks),
        retired=summary.retired,
        ratio=summary.ratio,
        text_ratio=summary.text_ratio,
        probes=extras.probes,
        probe_characters=extras.probe_characters,
        promoted=share(len(promoted), len(stages)),
        tokens_a_document=round(tokens / trained) if trained else None,
    )
