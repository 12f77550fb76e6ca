"""The steps of a stage that need a model. They run in the worker process, which never opens the database."""

import resource
import shutil
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from random import Random

from ..core.errors import StoreError
from ..core.learning import BufferEntry, Example, Lesson, Probe, Source
from ..core.progress import Listener, Stopwatch, begin
from ..core.text import fingerprint
from ..core.verdict import Verdict
from ..engine.checkpoints import pin
from ..engine.devices import Device
from ..engine.model import Model, open_model
from ..engine.similarity import BertScore
from ..engine.training import Trainer
from ..gate import examine
from ..gate.checks import judge
from ..gate.evidence import Evidence, Paired, Share
from ..learn.general import base_examples
from ..learn.lessons import Composer, HeldOut, set_aside
from ..learn.recipe import Recipe, general_prompts
from ..learn.selfprompt import write_answers, write_questions
from ..learn.teach import teach
from ..replay.regenerate import Regenerated, regenerate, with_kept_text
from .plan import Cost, Outcome, Plan


def make_candidate(plan: Plan, device: Device, listener: Listener) -> Outcome:
    stopwatch = Stopwatch(listener)
    steps = Steps(plan, device, stopwatch)
    back = steps.regenerate()
    replayed = with_kept_text(back, plan.due, plan.kept_text)
    material = steps.self_prompt(replayed)
    entries, tokens = steps.train(material)
    verdict, held = steps.gate(material, entries, back)
    slipped = {old.entry.passage: old.text for old in replayed if old.entry.passage not in held}
    return Outcome(
        base=steps.base,
        verdict=verdict,
        learned=tuple(entry for entry in entries if entry.passage in held),
        probes=tuple(probe for probe in material.probes if probe.passage in held),
        slipped=slipped,
        lost=frozenset(entry.passage for entry in plan.due).difference(held, slipped),
        cost=Cost(tokens, stopwatch.read(), _peak_bytes()),
    )


def _peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


@dataclass(frozen=True)
class Material:
    """All that the base model writes for a stage."""

    lessons: list[Lesson]
    probes: list[Probe]
    general: list[Example]
    reference: examine.Reference
    vocabulary: list[str]


class Steps:
    """Each step loads the model that it needs and lets go of it, so that one is in memory at a time."""

    def __init__(self, plan: Plan, device: Device, listener: Listener) -> None:
        self._plan = plan
        self._device = device
        self._listener = listener
        self._random = Random(plan.seed)
        begin(listener, "Loading the models")
        self.base = pin(plan.base)
        self.parent = Source(str(plan.parent)) if plan.parent else self.base
        # Now, so that a scorer that cannot be had does not cost a whole training run.
        self._scorer = BertScore(plan.settings.gate.scorer, plan.settings.gate.scorer_layers)

    def _open(self, source: Source) -> AbstractContextManager[Model]:
        return open_model(source, self._device, base=source == self.base)

    def regenerate(self) -> dict[int, Regenerated]:
        if not self._plan.due:
            return {}
        tick = begin(self._listener, "Regenerating earlier passages")
        with self._open(self.parent) as parent:
            return regenerate(parent, self._plan.due, tick, answers=True)

    def self_prompt(self, replayed: Sequence[Regenerated]) -> Material:
        plan, random = self._plan, self._random
        texts = [passage.text for passage in plan.passages]
        held_prompts = list(examine.general_questions())
        with self._open(self.base) as base:
            questions = write_questions(base, texts, random, self._listener)
            pairs = write_answers(base, texts, questions, self._listener)
            answered = base_examples(
                base,
                held_prompts
                + general_prompts(len(texts), len(replayed), plan.settings.train.min_examples, random),
                plan.cache / f"answers-{self.base.revision}.json",
                begin(self._listener, "Answering general prompts"),
            )
            reference = examine.reference(base, [example.answer for example in answered[: len(held_prompts)]])
            general = base.with_odds(answered[len(held_prompts) :])
            vocabulary = base.chat.vocabulary()
        stored = [entry.question for entry in plan.due]
        probes = [
            probe
            for passage, own in zip(plan.passages, pairs, strict=True)
            for probe in set_aside(passage, own, len(texts), random)
            if not any(map(HeldOut([probe]).bars, stored))
        ]
        composer = Composer(texts + [old.text for old in replayed], stored, self._held_out(probes), random)
        lessons = [
            composer.lesson(passage.id, passage.text, asked, own)
            for passage, asked, own in zip(plan.passages, questions, pairs, strict=True)
        ] + [
            composer.lesson(
                old.entry.passage, old.text, [], [old.pair] if old.pair else [], old.entry.question
            )
            for old in replayed
        ]
        return Material(lessons, probes, general, reference, vocabulary)

    def _held_out(self, probes: Sequence[Probe]) -> HeldOut:
        return HeldOut([*self._plan.probes, *probes])

    def recipe(self, material: Material) -> Recipe:
        held_out = self._held_out(material.probes)
        return Recipe(material.lessons, material.general, held_out, material.vocabulary, self._random)

    def train(self, material: Material) -> tuple[list[BufferEntry], int]:
        """Write the candidate. Returns the new passages' buffer entries, and the tokens trained on."""
        plan = self._plan
        begin(self._listener, "Preparing to train")
        trainer = Trainer(self.parent, self._device, plan.settings.train, plan.seed)
        if (free := shutil.disk_usage(plan.candidate.parent).free) < trainer.candidate_bytes:
            raise StoreError(
                f"{plan.candidate.parent} has {free / 1e9:.1f} GB free, and a version takes "
                f"{trainer.candidate_bytes / 1e9:.1f}; remove versions older than the current one"
            )
        sizes = teach(trainer, self.recipe(material), plan.settings.train, self._listener)
        begin(self._listener, "Saving the candidate")
        trainer.save(plan.candidate)
        count = trainer.chat.count
        entries = [
            BufferEntry(
                new.passage, new.question, fingerprint(new.text), count(new.text), count(new.question), size
            )
            for new in material.lessons
            if (size := sizes.get(new.passage)) is not None
        ]
        return entries, trainer.tokens

    def gate(
        self, material: Material, new: Sequence[BufferEntry], back: dict[int, Regenerated]
    ) -> tuple[Verdict, set[int]]:
        """Judge the candidate as reloaded from disk. Also returns the passages that it regenerates."""
        plan, listener, scorer = self._plan, self._listener, self._scorer
        probes = [*material.probes, *(probe for probe in plan.probes if probe.passage in back)]
        entries = [*new, *plan.due]
        longest = max(entry.text_tokens for entry in entries)
        tick = begin(listener, "Gate: probing the parent")
        with self._open(self.parent) as parent:
            before = tuple(examine.mark(parent, probes, longest, scorer, tick))
        tick = begin(listener, "Gate: probing the candidate")
        with self._open(Source(str(plan.candidate))) as candidate:
            after = tuple(examine.mark(candidate, probes, longest, scorer, tick))
            held = set(regenerate(candidate, entries, begin(listener, "Gate: regenerating"), answers=False))
            tick = begin(listener, "Gate: general prompts")
            general = examine.compare_with_base(candidate, material.reference, longest, scorer, tick)
        fresh = len(material.probes)
        evidence = Evidence(
            new_probes=Paired(before[:fresh], after[:fresh]),
            new_passages=Share(sum(entry.passage in held for entry in new), len(new)),
            earlier_probes=Paired(before[fresh:], after[fresh:]),
            earlier_passages=Share(len(held & back.keys()), len(back)),
            general=general,
        )
        return judge(evidence, plan.settings.gate), held
