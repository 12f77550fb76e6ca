"""`siud feeds add|list|remove|export`."""

from pathlib import Path
from typing import Annotated

import typer

from ..core.articles import Feed
from ..core.errors import SourceError, UsageError
from ..core.paths import exists
from ..core.telling import local
from .console import say, say_json, warn
from .options import AsJson, home_of

app = typer.Typer(help="Choose the feeds to read.", no_args_is_help=True)


@app.command()
def add(
    context: typer.Context,
    source: Annotated[str, typer.Argument(metavar="URL|OPML")],
    no_pages: Annotated[
        bool, typer.Option("--no-pages", help="Use the feed's own text; fetch no links.")
    ] = False,
) -> None:
    """Add a feed by its own address or its site's, or every feed in an OPML file."""
    from ..daemon.access import opened
    from ..ingest.addresses import is_web, redacted
    from ..ingest.opml import read_opml
    from ..stores.feeds import add_feed

    source = source.strip()
    if not is_web(source) and ("://" in source or not exists(Path(source))):
        raise UsageError(f"{redacted(source)} is neither an http or https address nor an OPML file")
    addresses = dict([(source, True)] if is_web(source) else read_opml(Path(source)))
    with opened(home_of(context)) as database, database.transaction():
        new = {
            url: add_feed(database, url, pages=pages and not no_pages)
            for url, pages in addresses.items()
            if is_web(url)
        }
    for url, added in new.items():
        say(f"{'Added' if added else 'Already added:'} {redacted(url)}")
    for url in (refused := [url for url in addresses if url not in new]):
        warn(f"{source}: {redacted(url)!r} is not an http or https address")
    if refused:
        raise typer.Exit(1)


@app.command("list")
def list_(context: typer.Context, as_json: AsJson = False) -> None:
    """Show each feed, and how its last poll went."""
    from ..daemon.access import opened
    from ..ingest.addresses import redacted
    from ..stores.feeds import all_feeds

    with opened(home_of(context)) as database:
        feeds = all_feeds(database)
    if as_json:
        say_json(
            [
                {
                    name: getattr(feed, name)
                    for name in ("id", "pages", "polled", "error", "failures", "held_until")
                }
                | {"url": redacted(feed.url), "read_from": feed.bookmark and redacted(feed.bookmark.address)}
                for feed in feeds
            ]
        )
    else:
        lines = [f"{feed.id:>3}  {redacted(feed.url)}  ({_condition(feed)})" for feed in feeds]
        say("\n".join(lines) or "No feeds yet. Add one with `siud feeds add URL`.")


def _condition(feed: Feed) -> str:
    polled = f"{feed.error or 'polled'} at {local(feed.polled)}" if feed.polled else "not polled yet"
    if feed.held_until:
        polled += f"; next try after {local(feed.held_until)}"
    return polled if feed.pages else f"no pages; {polled}"


@app.command()
def remove(context: typer.Context, feed: Annotated[str, typer.Argument(metavar="NUMBER|URL")]) -> None:
    """Stop polling a feed. Its articles stay."""
    from ..daemon.access import opened
    from ..ingest.addresses import redacted
    from ..stores.feeds import all_feeds, remove_feed

    with opened(home_of(context)) as database:
        remove_feed(database, named := named_feed(all_feeds(database), feed))
    say(f"Removed {redacted(named.url)}")


def named_feed(feeds: list[Feed], name: str) -> Feed:
    from ..ingest.addresses import redacted

    named = [known for known in feeds if name in (str(known.id), known.url)]
    named = named or [known for known in feeds if name == redacted(known.url)]
    if len(named) != 1:
        raise SourceError(
            f"{redacted(name)} names {len(named) or 'no'} feeds; give a number from `siud feeds list`"
        )
    return named[0]


@app.command()
def export(
    context: typer.Context,
    credentials: Annotated[
        bool, typer.Option("--with-credentials", help="Leave passwords and tokens in the addresses.")
    ] = False,
) -> None:
    """Print the feeds as OPML."""
    from ..daemon.access import opened
    from ..ingest.addresses import redacted
    from ..ingest.opml import opml_text
    from ..stores.feeds import all_feeds

    with opened(home_of(context)) as database:
        feeds = all_feeds(database)
    say(opml_text((redacted(f.url), f.url if credentials else redacted(f.url), f.pages) for f in feeds))
    if not credentials and any(redacted(feed.url) != feed.url for feed in feeds):
        warn("passwords and tokens are left out; --with-credentials keeps them")
