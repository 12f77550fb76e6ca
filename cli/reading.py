"""`siud ingest`, `add`, `articles` and `retry`."""

from pathlib import Path
from typing import Annotated

import typer

from ..core.articles import Article
from ..core.text import counted, one_line
from .console import ProgressLines, say, say_json, warn
from .options import AsJson, home_of, settings_of


def ingest(context: typer.Context) -> None:
    """Poll every feed now."""
    from ..daemon.intake import Intake, summary

    settings = settings_of(context)
    with ProgressLines(announce=False) as progress:
        intake = Intake(home_of(context), progress, warn)
        feeds = intake.poll(settings.ingest)
    say(summary(intake.tally) if feeds else "No feeds yet. Add one with `siud feeds add URL`.")
    raise typer.Exit(1 if intake.failures else 0)


def add(
    context: typer.Context,
    paths: Annotated[list[Path], typer.Argument(metavar="FILE|DIR...", readable=False)],
) -> None:
    """Queue .txt, .md and .html files, or .jsonl lines of {text, id?, title?, url?, published?}."""
    from ..daemon.intake import Intake, summary

    settings_of(context)
    with ProgressLines(announce=False) as progress:
        intake = Intake(home_of(context), progress, warn)
        intake.add(paths)
    say(summary(intake.tally))
    raise typer.Exit(1 if intake.failures else 0)


def articles(context: typer.Context, as_json: AsJson = False) -> None:
    """List every article seen."""
    from ..daemon.access import opened
    from ..stores.articles import list_articles

    with opened(home_of(context)) as database:
        seen = list_articles(database)
    if as_json:
        say_json([a.citation() | {"state": a.state, "reason": a.reason, "text": a.text} for a in seen])
    else:
        say(
            "\n".join(map(_line, seen))
            or "No articles yet. Add a feed and run `siud ingest`, or use `siud add`."
        )


def _line(article: Article) -> str:
    day = article.published.date().isoformat() if article.published else "undated"
    about = one_line(article.title or (article.text or "")[:200] or article.url or "")
    shown = about if len(about) <= 70 else about[:69] + "…"
    return f"{article.id:<16}  {article.state:<7}  {day:<10}  {shown}" + (
        f" ({article.reason})" if article.reason else ""
    )


def retry(context: typer.Context) -> None:
    """Queue the failed articles again, if their text is still stored."""
    from ..daemon.access import opened
    from ..stores.articles import requeue_failed

    with opened(home_of(context)) as database, database.transaction():
        count = requeue_failed(database)
    say(f"{counted(count, 'failed article')} queued again.")
