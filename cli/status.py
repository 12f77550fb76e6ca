"""`siud status` and `check`."""

import typer

from ..core.stages import Stage
from ..core.text import counted
from .console import ProgressLines, say, say_json
from .options import AsJson, home_of, settings_of
from .screen import status_lines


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
            "replay": vars(seen.replay) | {"ratio": seen.replay.ratio or 0.0},
            "feeds": {"total": len(seen.feeds), "failing": sum(bool(feed.error) for feed in seen.feeds)},
            "last_stage": seen.last and _stage_json(seen.last),
            "verdict": seen.judged and seen.judged.verdict and seen.judged.verdict.as_json(),
            "next": seen.advice,
        }
    )


def _stage_json(stage: Stage) -> dict[str, object]:
    return {name: value for name, value in vars(stage).items() if name not in ("base", "verdict")}


def check(context: typer.Context) -> None:
    """Verify the database, the link and every file of every version."""
    from ..daemon import check as checking

    settings_of(context)
    with ProgressLines(announce=False) as progress:
        findings = checking.check(home_of(context), progress)
    for line in [*(f"Note: {n}." for n in findings.notes), *(f"Problem: {p}." for p in findings.problems)]:
        say(line)
    if findings.problems:
        raise typer.Exit(1)
    say(f"All is sound: the settings, the database and {counted(findings.versions, 'version')}.")
