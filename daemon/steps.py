"""The steps of a stage that need a model. They run in the worker process, which never opens the database."""

import resource
import shutil
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from ..core.buffer import BufferEntry
from ..core.errors import DivergedError, ModelError, StoreError
from ..core.learning import Example, Fade, Lesson, Outdated, Probe, Role, Source
from ..core.progress import Listener, begin
from ..core.stages import Cost
from ..core.text import fingerprint
from ..core.verdict import Sample, Verdict
from ..engine.checkpoints import not_finite, pin
from ..engine.devices import Device
from ..engine.model import Model, open_model
from ..engine.similarity import BertScore
from ..engine.training import Trainer
from ..gate import examine
from ..gate.checks import broken, judge
from ..gate.evidence import Evidence, General, Share
from ..gate.general import general_questions
from ..gate.samples import samples
from ..gate.withdrawal import still_told
from ..learn.corrections import outdated, with_corrections
from ..learn.general import base_examples, partly_bare
from ..learn.lessons import Composer, HeldOut, set_aside, wording
from ..learn.recipe import Recipe, general_prompts
from ..learn.selfprompt import write_answers, write_questions
from ..learn.teach import Taught, teach
from ..replay.recover import Recovered, recover
from ..replay.regenerate import regenerate
from ..replay.schedule import checkup, role_of
from ..stores.versions import publish, remove_scrap
from .plan import Outcome, Plan
from .work import TRAINED, Journal, load, save


def make_candidate(plan: Plan, device: Device, listener: Listener) -> Outcome:
    journal = Journal(plan.work, device.team.lead, listener)
    stopwatch = journal.stopwatch
    steps = Steps(plan, device, stopwatch)
    recovered = journal.kept("regenerated", Recovered, steps.regenerate)
    material = journal.kept("material", Material, lambda: steps.self_prompt(recovered))
    try:
        trained = journal.kept(TRAINED, Trained, lambda: steps.train(material))
    except DivergedError as error:
        return Outcome(
            steps.base, broken("training", str(error)), Cost(0, 0, stopwatch.read(), _peak_bytes())
        )
    entries, taught = trained.entries, trained.taught
    gated = steps.gate(material, entries, recovered)
    margins = {passage: taught.margins.get(passage) for passage in recovered.came_back}
    return Outcome(
        base=steps.base,
        verdict=gated.verdict,
        cost=Cost(taught.tokens, taught.replay_tokens, stopwatch.read(), _peak_bytes()),
        learned=tuple(entry for entry in entries if entry.passage in gated.held),
        probes=tuple(probe for probe in gated.probes if probe.passage in gated.held),
        general=gated.general,
        samples=gated.samples,
        still_told=gated.still_told,
        checkups=tuple(
            checkup(old, recovered.text(passage), margins.get(passage), held=passage in gated.held)
            for old in plan.due
            for passage in [old.entry.passage]
        ),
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
    outdated: list[Outdated]


@dataclass(frozen=True)
class Trained:
    entries: list[BufferEntry]
    """The new passages'."""
    taught: Taught


@dataclass(frozen=True)
class Gated:
    verdict: Verdict
    held: frozenset[int] = frozenset()
    """The passages that the candidate regenerates."""
    probes: tuple[Probe, ...] = ()
    """The new ones, with their scores."""
    general: General | None = None
    samples: tuple[Sample, ...] = ()
    still_told: frozenset[int] = frozenset()


class Steps:
    """Each step loads the model that it needs and lets go of it, so that one is in memory at a time."""

    def __init__(self, plan: Plan, device: Device, listener: Listener) -> None:
        self._plan = plan
        self._device = device
        self._listener = listener
        self._random = Random(plan.seed)
        begin(listener, "Loading the models")
        # Kept, since a hub's model may have a new revision by the time that a first stage is resumed.
        self.base = pin(device.team.lead(lambda: load(plan.work, "base", Source)) or plan.base)
        device.team.lead(lambda: save(plan.work, "base", self.base))
        self.parent = Source(str(plan.parent)) if plan.parent else self.base
        # Now, so that a scorer that cannot be had does not cost a whole training run.
        self._scorer = BertScore(plan.settings.gate.scorer, plan.settings.gate.scorer_layers)

    def _open(self, source: Source | Path) -> AbstractContextManager[Model]:
        source = Source(str(source)) if isinstance(source, Path) else source
        return open_model(source, self._device, base=source == self.base)

    def regenerate(self) -> Recovered:
        plan = self._plan
        if not plan.parent or not (
            earlier := [*plan.due, *plan.retiring, *(one.due for one in plan.withdrawn)]
        ):
            return Recovered()
        return recover(earlier, plan.parent, self._open, plan.seed, self._listener)

    def self_prompt(self, recovered: Recovered) -> Material:
        plan, random = self._plan, self._random
        texts = [passage.text for passage in plan.passages]
        held_prompts = list(general_questions())
        roles = {old.entry: role_of(old, recovered.came_back) for old in plan.due}
        roles |= {old.entry: Role.RETIRING for old in plan.retiring}
        prompts = general_prompts(
            [*[Role.NEW] * len(texts), *roles.values()], plan.settings.train.min_examples, plan.effort, random
        )
        with self._open(self.base) as base:
            questions = write_questions(base, texts, random, self._listener)
            pairs = write_answers(base, texts, questions, self._listener)
            answered = base_examples(
                base,
                held_prompts + prompts,
                plan.cache / f"answers-{self.base.revision}.json",
                begin(self._listener, "Answering general prompts"),
            )
            reference = examine.reference(base, [example.answer for example in answered[: len(held_prompts)]])
            general = base.with_odds(partly_bare(answered[len(held_prompts) :]))
            vocabulary = base.chat.vocabulary()
        offered = [
            probe
            for passage, own in zip(plan.passages, pairs, strict=True)
            for probe in set_aside(passage, own, len(texts), random)
        ]
        had = {passage: back.text for passage, back in recovered.texts.items()}
        olds = outdated(plan.withdrawn, had | {passage.id: passage.text for passage in plan.passages}, random)
        taken = {wording(question) for question in (*plan.stored, *(old.question for old in olds))}
        probes = [probe for probe in offered if wording(probe.question) not in taken]
        held_out = self._held_out(probes, olds)
        composer = Composer([*texts, *had.values()], taken, held_out, random)
        lessons = [
            composer.new(passage, asked, own)
            for passage, asked, own in zip(plan.passages, questions, pairs, strict=True)
        ] + [
            composer.earlier(entry, role, back.text, back.pair)
            for entry, role in roles.items()
            if (back := recovered.texts.get(entry.passage))
        ]
        return Material(
            with_corrections(lessons, olds, held_out, random), probes, general, reference, vocabulary, olds
        )

    def _held_out(self, probes: Sequence[Probe], olds: Sequence[Outdated]) -> HeldOut:
        plan = self._plan
        own = [question.text for question in plan.must_hold] + [old.probe for old in olds if old.probe]
        return HeldOut([*plan.probes, *probes], [*own, *general_questions()])

    def recipe(self, material: Material) -> Recipe:
        held_out = self._held_out(material.probes, material.outdated)
        return Recipe(
            material.lessons, material.general, held_out, material.vocabulary, self._plan.effort, self._random
        )

    def train(self, material: Material) -> Trained:
        """Write the candidate."""
        plan = self._plan
        begin(self._listener, "Preparing to train")
        fade = Fade(self.base, plan.effort.fade) if plan.effort.fade else None
        trainer = Trainer(self.parent, self._device, plan.settings.train, plan.seed, fade=fade)
        if (free := shutil.disk_usage(plan.candidate.parent).free) < trainer.candidate_bytes:
            raise StoreError(
                f"{plan.candidate.parent} has {free / 1e9:.1f} GB free, and a version takes "
                f"{trainer.candidate_bytes / 1e9:.1f}; make room, or lower storage.keep_versions"
            )
        taught = teach(trainer, self.recipe(material), plan.settings.train, self._listener)
        begin(self._listener, "Saving the candidate")
        self._device.team.lead(lambda: remove_scrap(plan.candidate))
        trainer.save(plan.candidate)
        self._device.team.lead(lambda: publish(plan.candidate))
        count = trainer.chat.count
        entries = [
            BufferEntry(
                new.passage, new.question, fingerprint(new.text), count(new.text), count(new.question), size
            )
            for new in material.lessons
            if (size := taught.sizes.get(new.passage)) is not None
        ]
        return Trained(entries, taught)

    def gate(self, material: Material, new: Sequence[BufferEntry], recovered: Recovered) -> Gated:
        """Judge the candidate as reloaded from disk."""
        plan, listener = self._plan, self._listener
        due = [old.entry for old in plan.due]
        slipped = {entry.passage for entry in due} - recovered.came_back
        earlier = [probe for probe in plan.probes if probe.passage not in slipped]
        withdrawn = [one.due.entry for one in plan.withdrawn]
        longest = max(plan.longest_probed, *(entry.text_tokens for entry in [*new, *due, *withdrawn]))
        retiring = frozenset(
            entry.fingerprint for entry in (*withdrawn, *(old.entry for old in plan.retiring))
        )
        exam = examine.Exam(
            material.probes, earlier, plan.must_hold, retiring, material.reference, longest, self._scorer
        )
        tick = begin(listener, "Gate: probing the candidate")
        with ExitStack() as stack:
            try:
                if name := not_finite(plan.candidate):
                    return Gated(broken("weights", f"its {name} holds values that are not finite"))
                candidate = stack.enter_context(self._open(plan.candidate))
            except ModelError as error:
                return Gated(broken("files", f"it does not load: {str(error).partition('; ')[0]}"))
            after = exam.sit(candidate, tick)
            tick = begin(listener, "Gate: regenerating")
            held = frozenset(regenerate(candidate, [*new, *due], tick, answers=False))
            told = still_told(candidate, material.outdated, examine.REPLY_TOKENS + longest, tick)
        tick = begin(listener, "Gate: probing the parent")
        with self._open(self.parent) as parent:
            before = exam.sit(
                parent, tick, plan.parent_general if plan.parent else material.reference.general
            )
        evidence = Evidence(
            base=material.reference.general,
            parent=before,
            candidate=after,
            when_new=tuple(probe.when_new for probe in earlier),
            new_passages=Share(sum(entry.passage in held for entry in new), len(new)),
            earlier_passages=Share(len(held & recovered.came_back), len(due) - len(slipped)),
            withdrawn=Share(len(withdrawn) - len(told), len(withdrawn)),
        )
        scored = (
            replace(p, when_new=marks.score) for p, marks in zip(material.probes, after.new, strict=True)
        )
        shown = samples(material.probes, earlier, plan.must_hold, before, after)
        return Gated(judge(evidence, plan.settings.gate), held, tuple(scored), after.general, shown, told)
