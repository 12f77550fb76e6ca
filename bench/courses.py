"""Learning the sets one after another: by the daemon's own stages, or by one of the paper's recipes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate

from ..configs.load import settings_text
from ..core.buffer import BufferEntry
from ..core.learning import Source
from ..core.stages import Stage, StageState
from ..core.text import words
from ..daemon.access import opened
from ..daemon.stage import run_stage
from ..stores import adding, buffer, disk, queue, stages, versions
from ..stores.buffer import BufferSummary, Extras
from ..stores.home import Home
from .lab import Lab, Read, Subject
from .methods import DEFAULT, Form, Method
from .notebook import digest
from .orders import Training, Writing, Written
from .retrieval import MAX_OPEN_WORDS

# After so many rejections in a row, what is queued waits for the next set.
MAX_REJECTIONS = 4
# The default recipe's allowance, for a run that does not have its real cost to match.
PASSAGE_TOKENS = 2500


@dataclass(frozen=True)
class Step:
    """A recipe just after a set."""

    subject: Subject
    tokens: int
    seconds: float
    stages: tuple[Stage, ...] = ()
    unlearned: int = 0
    questioned: int = 0
    """For one of the paper's recipes, the set's documents on which the base model wrote a pair."""
    stored_ratio: float | None = None

    @property
    def promoted_tokens(self) -> int:
        return sum(stage.cost.tokens for stage in self.stages if stage.cost and stage.version)


def home_of(lab: Lab) -> Home:
    return Home(lab.notebook.directory / DEFAULT)


def default_course(lab: Lab) -> Iterator[Step]:
    home = home_of(lab)
    home.create()
    disk.write_atomically(home.settings, settings_text(lab.settings.model_dump(exclude_none=True)))
    done = 0
    for number, reads in enumerate(lab.sets, 1):
        about = f"{DEFAULT}, set {number}"
        # Only once, or what has failed or been retired by now would be queued again.
        lab.notebook.kept(f"added-{number}", partial(_add, home, reads))
        last, version, unlearned = lab.notebook.kept(f"set-{number}", partial(_learn, lab, home, about))
        with opened(home) as database:
            judged = stages.in_state(database, StageState.PROMOTED, StageState.REJECTED)
        own, done = tuple(stage for stage in reversed(judged) if done < stage.id <= last), last
        subject = replace(lab.base, name=about)
        if version:
            subject = Subject(about, Source(str(home.models / version)), Form.BLOCK, lab.passages())
        costs = [stage.cost for stage in own if stage.cost]
        yield Step(
            subject, sum(c.tokens for c in costs), sum(sum(c.seconds.values()) for c in costs), own, unlearned
        )


def _add(home: Home, reads: Sequence[Read]) -> None:
    with opened(home) as database:
        adding.add_articles(database, [(read.document, read.cuts) for read in reads])


def _learn(lab: Lab, home: Home, about: str) -> tuple[int, str | None, int]:
    """Returns the last stage's number, the current version, and how many passages are not learned."""
    rejections = 0
    while rejections < MAX_REJECTIONS and (stage := run_stage(home, lab.settings, lab.listener(about))):
        rejections = rejections + 1 if stage.state is StageState.REJECTED else 0
    with opened(home) as database:
        last = stages.latest(database)
        return last.id if last else 0, versions.linked(home), queue.count_unlearned(database)


def stored(lab: Lab) -> tuple[list[BufferEntry], BufferSummary, Extras]:
    with opened(home_of(lab)) as database:
        return buffer.entries(database), buffer.summary(database), buffer.extras(database)


def paper_course(lab: Lab, method: Method, tokens: Sequence[int]) -> Iterator[Step]:
    """`tokens` has each set's budget."""
    settings, directory = lab.settings, lab.notebook.directory
    earlier: tuple[tuple[str, Written], ...] = ()
    parent = None
    for number, (reads, budget) in enumerate(zip(lab.sets, tokens, strict=True), 1):
        about, seed = f"{method.label}, set {number}", settings.seed + number
        texts = tuple(_fitting(read) for read in reads)
        written, seconds = lab.work(about, "paper:self_prompt", Writing(lab.base.source, texts, seed))
        new = tuple(zip(texts, written, strict=True))
        # Recipes that differ only in their replay share their first model.
        same = replace(method, label="", replay=method.replay if parent else "none")
        to = directory / "models" / f"{method.name}-{number}-{digest(same, parent, budget)}"
        order = Training(settings, same, lab.base.source, parent, new, earlier, budget, seed, to, directory)
        cost = lab.work(about, "paper:train", order)
        earlier, parent = earlier + new, to
        recitable = tuple(text for text, _ in earlier)
        yield Step(
            Subject(about, Source(str(to)), method.form, recitable),
            cost["tokens"],
            seconds + cost["seconds"],
            questioned=sum(map(bool, written)),
            stored_ratio=cost["stored_ratio"],
        )


def _fitting(read: Read) -> str:
    """The paper's recipes take a document whole, so a very long one is cut."""
    if len(words(read.document.text)) <= MAX_OPEN_WORDS:
        return read.document.text
    sizes = accumulate(len(words(cut.body)) for cut in read.cuts)
    return " ".join(cut.body for cut, size in zip(read.cuts, sizes, strict=True) if size <= MAX_OPEN_WORDS)


def allowance(lab: Lab, document_tokens: int | None) -> list[int]:
    if document_tokens:
        return [document_tokens * len(reads) for reads in lab.sets]
    return [PASSAGE_TOKENS * sum(len(read.cuts) for read in reads) for reads in lab.sets]
