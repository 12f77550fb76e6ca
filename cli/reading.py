"""`siud ingest`, `add`, `articles`, `retry` and `retract`."""

from pathlib import Path
from typing import Annotated

import typer

from ..core.articles import Article
from ..core.errors import StoreError, UsageError
from ..core.text import counted, one_line
from .console import ProgressLines, say, say_json, warn
from .feeds import named_feed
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
    return f"{article.id:<16}  {article.state:<10}  {day:<10}  {shown}" + (
        f" ({article.reason})" if article.reason else ""
    )


def retry(context: typer.Context) -> None:
    """Queue the failed articles again if their text is still stored, and withdrawals that were given up."""
    from ..daemon.access import opened
    from ..stores.articles import requeue_failed
    from ..stores.superseding import try_again

    with opened(home_of(context)) as database, database.transaction():
        count, stubborn = requeue_failed(database), try_again(database)
    say(f"{counted(count, 'failed article')} queued again.")
    if stubborn:
        say(f"The next stage tries again to withdraw {counted(stubborn, 'superseded passage')}.")


def retract(
    context: typer.Context,
    article: Annotated[str | None, typer.Argument(help="Its id or its address.")] = None,
    feed: Annotated[
        str | None, typer.Option(metavar="NUMBER|URL", help="All that this feed has brought.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Let a poll or `add` read it again.")] = False,
) -> None:
    """Withdraw an article for good: the next stage trains the model not to recite it."""
    from ..daemon.access import opened
    from ..ingest.addresses import redacted_link
    from ..stores import articles as stored
    from ..stores import feeds, queue, superseding

    if (article is None) == (feed is None):
        raise UsageError("name one article, or one feed with --feed")
    with opened(home_of(context)) as database:
        if feed is not None:
            # A feed that has been removed is still known by its number.
            ids = stored.of_feed(database, int(feed)) if feed.isdecimal() and len(feed) < 10 else []
            ids = ids or stored.of_feed(database, named_feed(feeds.all_feeds(database), feed).id)
        elif not (ids := stored.named(database, name := one_line(article or ""))):
            ids = stored.named(database, redacted_link(name)) if "://" in name else []
            if not ids:
                raise StoreError(f"there is no article {name}; `siud articles` gives their ids")
        count = (superseding.undo if undo else superseding.retract)(database, ids)
        waiting = queue.backlog(database).retracted
    if undo:
        say(f"A poll or `siud add` can read {counted(count, 'retracted article')} again.")
        return
    say(f"Retracted {counted(count, 'article')}." if count or not ids else "That was retracted already.")
    if waiting:
        say(
            f"The current model recites {counted(waiting, 'retracted passage')} "
            "until the next stage is promoted."
        )
    if feed is not None:
        say("What the feed brings from now on is still learned, unless `siud feeds remove` stops it.")
