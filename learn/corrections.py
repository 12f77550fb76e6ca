"""A withdrawn passage's part in a stage: its correction takes its place, or it is to be recited no more."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from random import Random

from ..core.articles import body_of
from ..core.buffer import Withdrawn
from ..core.learning import Lesson, Outdated, Pair, Role
from ..core.text import content_words, share_in
from .gaps import gaps
from .lessons import PAIRS, HeldOut
from .support import same_question

# Of an old passage's words, in the one that corrects it.
SAME_STORY = 0.5
CHANGED_PAIRS = 2


def outdated(withdrawn: Sequence[Withdrawn], texts: Mapping[int, str], random: Random) -> list[Outdated]:
    """`texts` has all that the stage has the text of. Each gets a question of its own for the gate."""
    found = []
    for one in withdrawn:
        entry = one.due.entry
        old = texts.get(entry.passage)
        heirs = {heir: share_in(body_of(old), texts[heir]) for heir in one.heirs if old and heir in texts}
        heir = max(heirs, key=heirs.__getitem__) if max(heirs.values(), default=0) >= SAME_STORY else None
        new = texts[heir] if heir else None
        offered = [
            gap for gap in gaps(body_of(old or ""), random) if not same_question(gap.question, entry.question)
        ]
        # Best of all, a question on the very thing that was wrong.
        offered.sort(key=lambda gap: bool(new) and share_in(gap.key, new or "") == 1)
        probe = offered[0].question if offered else None
        found.append(Outdated(entry.passage, entry.question, entry.fingerprint, old, probe, heir, new))
    return found


def with_corrections(
    lessons: Sequence[Lesson], olds: Sequence[Outdated], held_out: HeldOut, random: Random
) -> list[Lesson]:
    corrected = [
        _correcting(one, [old for old in olds if old.heir == one.passage], held_out, random)
        for one in lessons
    ]
    return corrected + [
        Lesson(old.passage, old.text, old.question, role=Role.WITHDRAWN)
        for old in olds
        if old.text and not old.heir
    ]


def _correcting(lesson: Lesson, olds: Sequence[Outdated], held_out: HeldOut, random: Random) -> Lesson:
    if not olds:
        return lesson
    known = content_words(" ".join(old.text or "" for old in olds))
    changed = [
        Pair(gap.question, gap.sentence)
        for gap in gaps(body_of(lesson.text), random)
        if content_words(gap.key) - known and not held_out.bars(gap.question, lesson.passage)
    ]
    return replace(
        lesson,
        pairs=(*changed[:CHANGED_PAIRS], *lesson.pairs)[:PAIRS],
        replaces=tuple(Pair(old.question, old.text) for old in olds if old.text),
    )
