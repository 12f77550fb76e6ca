"""`siud status`, `replay` and `check`."""

from dataclasses import asdict

import typer

from ..core.stages import Stage
from ..core.text import counted
from .console import ProgressLines, say, say_json
from .options import AsJson, home_of, settings_of
from .screen import status_lines
from .tables import buffer_lines


def status(context: typer.Context, as_json: AsJson = False) -> None:
    """Show the current version, the queue, the last verdict, the buffer and what to do next."""
    from ..daemon.status import read_status

    home, settings = home_of(context), settings_of(context)
    seen = read_status(home)
    base = seen.promoted.base.name if seen.promoted and seen.promoted.base else settings.model
    if not as_json:
        say("\n".join(status_lines(seen, home, base)))
        return
    say_json(
        {
            "current": seen.current,
            "base": base,
            "articles": seen.articles,
            "queued_passages": seen.queued_passages,
            "replay": vars(seen.replay) | vars(seen.extras) | {"ratio": seen.replay.ratio or 0.0},
            "feeds": {"total": len(seen.feeds), "failing": sum(bool(feed.error) for feed in seen.feeds)},
            "last_stage": seen.last and _stage_json(seen.last),
            "verdict": seen.judged and seen.judged.verdict and seen.judged.verdict.as_json(),
            "next": seen.advice,
        }
    )


def _stage_json(stage: Stage) -> dict[str, object]:
    return {name: value for name, value in asdict(stage).items() if name not in ("base", "verdict")}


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


def check(context: typer.Context) -> None:
    """Verify the database, the link and every file of every version."""
    from ..daemon import check as checking

    checking.must_hold(home_of(context), settings_of(context))
    with ProgressLines(announce=False) as progress:
        findings = checking.check(home_of(context), progress)
    for line in [*(f"Note: {n}." for n in findings.notes), *(f"Problem: {p}." for p in findings.problems)]:
        say(line)
    if findings.problems:
        raise typer.Exit(1)
    say(f"All is sound: the settings, the database and {counted(findings.versions, 'version')}.")
