"""`siud status` and `replay`."""

from typing import TYPE_CHECKING, Annotated

import typer

from .console import say, say_json
from .options import AsJson, home_of, settings_of
from .screen import stage_json, status_lines
from .tables import buffer_lines

if TYPE_CHECKING:
    from ..daemon.status import Status


def status(
    context: typer.Context,
    check: Annotated[
        bool, typer.Option("--check", help="Say only whether a person is needed, and exit with 1 if so.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show the current version, the daemon, the queue, the feeds, the last verdict and what to do next."""
    from ..daemon.advice import advice, needs
    from ..daemon.status import read_status

    home, settings = home_of(context), settings_of(context)
    seen = read_status(home, settings)
    needed = needs(seen)
    if as_json:
        say_json(_json(seen) | {"needs": needed, "next": advice(seen)})
    elif check:
        say("\n".join(f"Needs you: {need}." for need in needed) or "Nothing needs you.")
    else:
        say("\n".join(status_lines(seen, home, needed, advice(seen))))
    raise typer.Exit(1 if check and needed else 0)


def _json(seen: "Status") -> dict[str, object]:
    backlog = seen.backlog
    each = [
        {name: getattr(feed, name) for name in ("id", "polled", "error", "failures")}
        | {"next_poll": seen.next_polls[feed.id]}
        for feed in seen.feeds
    ]
    return {
        "current": seen.current,
        "base": seen.base,
        "daemon": {"state": seen.daemon, "pid": seen.pid},
        "paused": bool(backlog.paused),
        "step": seen.step and vars(seen.step.progress) | {"seconds": round(seen.step.seconds)},
        "next_stage": seen.next_stage,
        "articles": seen.articles,
        "queued_passages": backlog.passages,
        "queue": {
            "since": backlog.since,
            "behind_seconds": seen.behind_seconds,
            "dropped": backlog.dropped,
            "withdrawn": backlog.withdrawn,
        },
        "replay": vars(seen.replay) | vars(seen.extras) | {"ratio": seen.replay.ratio or 0.0},
        "feeds": {"total": len(each), "failing": sum(bool(feed.error) for feed in seen.feeds), "each": each},
        "disk": vars(seen.disk),
        "last_stage": seen.last and stage_json(seen.last),
        "verdict": seen.judged and seen.judged.verdict and seen.judged.verdict.as_json(),
    }


def replay(context: typer.Context, as_json: AsJson = False) -> None:
    """Show the replay buffer by stage: its size, ratio and health."""
    from ..daemon.access import opened
    from ..stores import buffer

    budget = settings_of(context).replay.passages
    with opened(home_of(context)) as database:
        stages, total = buffer.by_stage(database), buffer.summary(database)
    if as_json:
        rows = [{"stage": stage, **vars(own)} for stage, own in stages.items()]
        say_json({"stages": rows, "total": vars(total), "budget": budget})
    elif not stages:
        say("The buffer is empty: no stage has been promoted yet.")
    else:
        say("\n".join(buffer_lines(stages, total)))
        say(
            f"\nThe load is the passages that a stage must replay on average. It is "
            f"{total.load / budget:.0%} of replay.passages ({budget:,});\n"
            "past that, the oldest are retired."
        )
