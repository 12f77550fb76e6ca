"""`siud rollback`, `rebase`, `promote`, `pause` and `resume`."""

from typing import TYPE_CHECKING, Annotated

import typer

from ..core.errors import UsageError
from ..core.telling import move_line
from ..core.text import one_line
from .console import ProgressLines, say, warn
from .options import home_of, settings_of

if TYPE_CHECKING:
    from ..configs.schema import Settings
    from ..stores.home import Home


def _tell_hooks(home: "Home", settings: "Settings") -> None:
    from ..daemon.hooks import run_hooks

    with ProgressLines() as progress:
        run_hooks(home, settings, progress, warn)


def rollback(
    context: typer.Context,
    version: Annotated[
        str | None, typer.Argument(metavar="[VERSION|base]", help="By default, the one before the current.")
    ] = None,
) -> None:
    """Go back to an earlier version, and queue again what was learned since."""
    from ..daemon import rollback as rolling

    home, settings = home_of(context), settings_of(context)
    with ProgressLines() as progress:
        move = rolling.rollback(home, settings, version, progress)
    if move is None:
        say("That is the current model already.")
        return
    say(move_line(move))
    if move.requeued:
        say("The next stage learns them again; `siud pause` holds it back.")
    _tell_hooks(home, settings)


def rebase(
    context: typer.Context,
    model: Annotated[str, typer.Argument(help="A chat model's name on Hugging Face, or its directory.")],
) -> None:
    """Move to another base model, and queue all that was learned for it."""
    from ..configs.load import from_options
    from ..daemon import rollback as rolling

    home, settings = home_of(context), settings_of(context)
    if not model.strip():
        raise UsageError("the model's name is empty")
    with ProgressLines() as progress:
        move = rolling.rebase(home, settings, from_options(None, model, [])["model"], progress)
    say(move_line(move))
    if move.link:
        say(f"{home.current} stays {move.link} until the new base has a version.")
        say(f"`siud rollback {move.link}` undoes this.")


def promote(
    context: typer.Context,
    stage: Annotated[int, typer.Argument(min=1, max=2**31 - 1)],
    force: Annotated[bool, typer.Option("--force", help="Overrule the gate.")] = False,
    reason: Annotated[str, typer.Option(help="Why; kept with the stage and in the manifest.")] = "",
) -> None:
    """Promote the last rejected candidate against its verdict, on record."""
    from ..daemon import force as forcing

    home, settings = home_of(context), settings_of(context)
    if not (force and one_line(reason)):
        raise UsageError("this overrules the gate, so it needs --force and --reason TEXT")
    promoted = forcing.force(home, settings, stage, one_line(reason))
    say(f"{home.current} is now {promoted.version}, against the verdict of stage {stage}.")
    _tell_hooks(home, settings)


def pause(context: typer.Context) -> None:
    """Stop the running stage and start no other, until `resume`. Polling goes on."""
    from ..daemon.access import opened, taking_over
    from ..stores.queue import set_paused

    home = home_of(context)
    with opened(home) as database:
        changed = set_paused(database, True)
    with taking_over(home):
        say("Paused. `siud resume` lets stages start again." if changed else "Paused already.")


def resume(context: typer.Context) -> None:
    """Let stages start again."""
    from ..daemon.access import opened
    from ..stores.queue import set_paused

    with opened(home_of(context)) as database:
        changed = set_paused(database, False)
    say("Resumed." if changed else "It was not paused.")
