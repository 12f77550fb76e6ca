"""What `siud status` shows, read in one visit to the database."""

from dataclasses import dataclass

from ..core.articles import Feed
from ..core.stages import Stage, StageState
from ..core.text import counted
from ..gate.remedy import next_try
from ..stores import articles, buffer, feeds, stages, versions
from ..stores.buffer import BufferSummary, Extras
from ..stores.home import Home
from .access import opened
from .check import link_problem


@dataclass(frozen=True)
class Status:
    current: str | None
    promoted: Stage | None
    articles: dict[str, int]
    queued_passages: int
    replay: BufferSummary
    extras: Extras
    feeds: list[Feed]
    last: Stage | None
    judged: Stage | None
    """The last stage that has a verdict."""
    problem: str | None

    @property
    def advice(self) -> str:
        if self.problem:
            return f"{self.problem}."
        state = self.last.state if self.last else None
        if state is StageState.RUNNING:
            return "Wait for the stage to end."
        if self.queued_passages and state is StageState.FAILED:
            return "Mend what stopped the last stage, then run `siud run --once`."
        if self.queued_passages and self.last and state is StageState.REJECTED:
            return f"Run `siud run --once` to try again with {next_try(self.last)}."
        if self.queued_passages:
            return f"Run `siud run --once` to learn {counted(self.queued_passages, 'queued passage')}."
        if any(feed.error for feed in self.feeds):
            return "See why a feed fails with `siud feeds list`."
        if self.current:
            return "Try `siud ask QUESTION`, or run `siud run --once` when there is more news."
        if self.feeds:
            return "Run `siud run --once` to poll the feeds and learn what they have."
        return "Add a feed with `siud feeds add URL`, or files with `siud add FILE`."


def read_status(home: Home) -> Status:
    with opened(home) as database:
        promoted = stages.latest(database, StageState.PROMOTED)
        return Status(
            current=versions.linked(home),
            promoted=promoted,
            articles=articles.count_articles(database),
            queued_passages=articles.count_queued(database),
            replay=buffer.summary(database),
            extras=buffer.extras(database),
            feeds=feeds.all_feeds(database),
            last=stages.latest(database),
            judged=stages.latest(database, StageState.PROMOTED, StageState.REJECTED),
            problem=link_problem(home, promoted),
        )
