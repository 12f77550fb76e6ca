"""`siud memory bench`: the untuned writer and each method, on summarising, updating and replying."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from ..configs.schema import Settings
from ..core.errors import SourceError
from ..core.learning import Prompt, Source
from ..core.memory import Fact, Labelled, Method, Party, Turn
from ..core.progress import Listener, begin, prefixed
from ..daemon.supervisor import Job, run_job
from ..ingest.conversations import Series, read_series
from ..memory.recall import reminded
from ..memory.tuning import DPO_SHARE, Tuning
from .judge import judged
from .notebook import Notebook, digest
from .orders import Marking, Noting, Replies, Replying

type Memories = tuple[tuple[Turn, ...], ...]


def read_pairs(file: Path, count: int) -> tuple[Series, ...]:
    """The first two conversations of each of the first pairs of speakers that have two."""
    if not (series := tuple(own[:2] for own in read_series(file) if len(own) > 1)[:count]):
        raise SourceError(f"{file} has no line with two sessions")
    return series


@dataclass(frozen=True)
class MemoryBench:
    series: tuple[Series, ...]
    settings: Settings
    notebook: Notebook
    listener: Listener

    @property
    def _conversations(self) -> tuple[Labelled, ...]:
        return tuple(one for own in self.series for one in own)

    def run(self, training: Path | None, methods: Sequence[Method], most: int) -> dict[str, dict[str, Any]]:
        noted = tuple(one.facts for one in self._conversations)
        results = {
            "no memory": self._replying("no memory", ((),) * len(noted)),
            "people's facts": self._replying("people's facts", noted),
            **self._follow("untuned", None),
        }
        if training:
            series = read_series(training)
            Random(self.settings.seed).shuffle(series)
            conversations = tuple(one for own in series for one in own)
            for method in methods:
                # So that DPO alone takes about as long as SFT.
                own_most = max(1, round(DPO_SHARE * most)) if method is Method.DPO else most
                results |= self._trained(method, conversations[:own_most])
        return results

    def _work(self, about: str, function: str, order: object) -> Any:
        own = self.settings
        scorers = (own.gate.scorer, own.gate.scorer_layers, own.bench.consistency, own.bench.embedder)
        job = Job(f"siud.bench.memory_{function}", order, self.notebook.directory)
        name = f"{function.partition(':')[2]}-{digest(order, *scorers)}"
        return self.notebook.kept(
            name, lambda: run_job(job, self.settings.alone(), prefixed(self.listener, about))
        )

    def _trained(self, method: Method, conversations: tuple[Labelled, ...]) -> dict[str, dict[str, Any]]:
        settings, checker = self.settings, self.settings.memory.checker
        name = f"{method}-{digest(conversations, checker, settings.of_learning())}.safetensors"
        base, file = Source(settings.model), self.notebook.directory / name
        order = Tuning(base, checker, method, conversations, (), settings.train, settings.seed, None, file)
        cost = self._work(method, "writing:train", order)
        return {
            method.value: self._follow(method, file)[method] | cost | {"conversations": len(conversations)}
        }

    def _follow(self, name: str, adapter: Path | None) -> dict[str, dict[str, Any]]:
        order = Noting(Source(self.settings.model), self.settings.memory.checker, adapter, self.series)
        done = self._work(name, "writing:write", order)
        written = {task: tuple(tuple(Turn(*f) for f in own) for own in each) for task, each in done.items()}
        once = tuple(one.facts for one in self._conversations)
        twice = tuple(first.facts + second.facts for first, second in self.series)

        def mark(task: str, wanted: Memories) -> Any:
            return self._work(name, "measures:mark", Marking(self.settings, written[task], wanted))

        results = {} if adapter else {"untuned, unchecked": {"summary": mark("unchecked", once)}}
        marks = {"summary": mark("summary", once), "update": mark("update", twice)}
        return results | {name: marks | self._replying(name, written["summary"])}

    def _replying(self, name: str, memories: Memories) -> dict[str, Any]:
        """After each pair's first conversation. Whoever speaks first in its second is the user."""
        opened = [
            (first, second.turns[0].speaker, memory)
            for (first, second), memory in zip(self.series, memories[::2], strict=True)
            if first.next_opening and second.turns
        ]
        prompts = tuple(
            reminded(Prompt(one.next_opening or ""), _cast(own, user)) for one, user, own in opened
        )
        texts = self._work(name, "writing:reply", Replying(Source(self.settings.model), prompts))
        replies = tuple(
            (text, tuple(fact.text for fact in one.facts if fact.speaker != user))
            for text, (one, user, _) in zip(texts, opened, strict=True)
        )
        found = dict(
            self._work(name, "measures:infer", Replies(self.settings, self._conversations, memories, replies))
        )
        if (own := self.settings.bench).judge and opened:
            cases: list[dict[str, object]] = [
                {"facts": [f"{f.speaker}: {f.text}" for f in _cast(one.facts, user)]}
                | {"opening": one.next_opening, "reply": text}
                for text, (one, user, _) in zip(texts, opened, strict=True)
            ]
            found["judge"] = self.notebook.kept(
                f"judge-{digest(cases, own.judge, own.judge_model)}",
                lambda: judged(own, cases, begin(self.listener, f"{name}: Judging")),
            )
        return found


def _cast(facts: Sequence[Turn], user: str) -> list[Fact]:
    return [
        Fact(number, Party.USER if fact.speaker == user else Party.ASSISTANT, fact.text)
        for number, fact in enumerate(facts)
    ]
