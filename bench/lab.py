"""What all of a run's parts share: the documents, the settings, and workers whose results are kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from ..configs.schema import Settings
from ..core.articles import Cut, Document
from ..core.errors import SourceError
from ..core.learning import Question, Source
from ..core.progress import Listener, prefixed
from ..core.reply import Reply
from ..daemon.supervisor import Job, run_job
from ..ingest.passages import prepare
from .corpus import Choice, Corpus, GeneralData
from .methods import Form
from .notebook import Notebook, digest
from .orders import Answered, Asking, Scoring


@dataclass(frozen=True)
class Read:
    """A document as a stage gets it, with the questions that no stage gets."""

    document: Document
    cuts: list[Cut]
    questions: tuple[Question, ...]


@dataclass(frozen=True)
class Subject:
    """A model to ask."""

    name: str
    source: Source
    form: Form
    recitable: tuple[str, ...] = ()


class Lab:
    def __init__(
        self, corpus: Corpus, general: GeneralData, settings: Settings, notebook: Notebook, listener: Listener
    ) -> None:
        self.general = general
        self.unread = corpus.unread
        self.settings = settings
        self.notebook = notebook
        self.base = Subject("base", Source(settings.model), Form.BASE)
        self._listener = listener
        # An undated passage names the day on which it was read, which must not change when a run resumes.
        today = datetime.fromisoformat(notebook.kept("today", lambda: datetime.now(UTC).isoformat()))
        self.sets = [[Read(*prepare(i.document, today), i.questions) for i in own] for own in corpus.sets]
        for read in (read for own in self.sets for read in own if not read.cuts):
            raise SourceError(
                f"the document “{read.document.text[:40]}” cannot be learned: {read.document.skip}"
            )

    def reads(self, sets: int | None = None) -> list[Read]:
        """Of the first so many sets, or of all."""
        return [read for own in self.sets[:sets] for read in own]

    def questions(self, sets: int | None = None) -> list[Question]:
        return [question for read in self.reads(sets) for question in read.questions]

    def passages(self) -> tuple[str, ...]:
        return tuple(cut.text for read in self.reads() for cut in read.cuts)

    def listener(self, about: str) -> Listener:
        return prefixed(self._listener, about)

    def work(self, about: str, function: str, order: object) -> Any:
        job = Job(f"siud.bench.{function}", order, self.notebook.directory)
        return self.notebook.kept(
            f"{function.partition(':')[2]}-{digest(order)}",
            lambda: run_job(job, self.settings, self.listener(about)),
        )

    def ask(
        self, subject: Subject, parts: dict[str, Sequence[str]], choices: Sequence[Choice] = ()
    ) -> tuple[dict[str, list[Reply]], list[bool]]:
        """The replies to each part's prompts, and whether each choice was right."""
        prompts = tuple(prompt for part in parts.values() for prompt in part)
        if not (prompts or choices):
            return {name: [] for name in parts}, []
        order = Asking(subject.source, subject.form, prompts, subject.recitable, tuple(choices))
        done = self.work(subject.name, "asking:ask", order)
        replies = (Reply(*reply) for reply in done["replies"])
        right = [chosen == choice.gold for chosen, choice in zip(done["chosen"], choices, strict=True)]
        return {name: [next(replies) for _ in part] for name, part in parts.items()}, right

    def score(
        self, subject: Subject, parts: dict[str, Sequence[Answered]]
    ) -> dict[str, list[dict[str, float]]]:
        order = Scoring(self.settings, tuple(answer for part in parts.values() for answer in part))
        scores = iter(self.work(subject.name, "asking:score", order))
        return {name: [next(scores) for _ in part] for name, part in parts.items()}
