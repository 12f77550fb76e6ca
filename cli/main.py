"""The `siud` command. Each command imports what it needs when it runs, so that the quick ones stay quick."""

import signal
import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import SiudError, brief
from ..stores.home import Home
from . import (
    bench,
    feeds,
    history,
    learning,
    memory_bench,
    reading,
    remembering,
    running,
    service,
    serving,
    setup,
    status,
    steering,
    upkeep,
)
from .console import say, warn

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"siud {version('siud')}")
        raise typer.Exit


@app.callback()
def siud(
    context: typer.Context,
    home: Annotated[
        Path | None,
        typer.Option(envvar="SIUD_HOME", metavar="DIR", help="Where settings, state and models are."),
    ] = None,
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Keep a language model's weights current with the news."""
    if home is None:
        from platformdirs import user_data_path

        home = user_data_path("siud")
    context.obj = Home(home.expanduser().absolute())


app.command()(setup.init)
app.add_typer(feeds.app, name="feeds")
remembering.app.command()(memory_bench.bench)
app.add_typer(remembering.app, name="memory")
app.add_typer(service.app, name="service")
for command in (
    *(reading.ingest, reading.add, reading.articles, reading.retry, reading.retract),
    *(running.run, status.status, status.replay, history.stages, history.explain, learning.ask),
    *(remembering.chat, serving.serve, serving.report, serving.export),
    *(steering.pause, steering.resume, steering.rollback, steering.rebase, steering.promote),
    *(upkeep.check, upkeep.doctor, upkeep.gc, upkeep.backup, upkeep.restore),
    *(bench.bench, learning.join),
):
    app.command()(command)


def main() -> None:
    # As Ctrl-C does, so that a stage ends its worker and records why it stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A headline must not crash a listing in a locale that lacks its letters.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    if not sys.warnoptions:
        # The libraries' warnings are meant for their programmers.
        warnings.simplefilter("ignore")
    try:
        app(prog_name="siud")
    except SiudError as error:
        warn(str(error))
        sys.exit(error.exit_status)
    except OSError as error:
        warn(f"{error.filename}: {brief(error)}" if error.filename else brief(error))
        sys.exit(1)
