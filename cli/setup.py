"""`siud init`."""

from typing import Annotated

import typer

from ..core.errors import SettingsError, UsageError
from ..core.paths import exists
from .console import say
from .options import home_of


def init(
    context: typer.Context,
    profile: Annotated[
        str | None, typer.Option(help="demo, cpu, gpu or tpu; by default, from the hardware.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="A chat model's name on Hugging Face, or its directory.")
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Any other setting; may be repeated."),
    ] = None,
) -> None:
    """Make a home, and write its siud.toml."""
    from ..configs.hardware import pick_profile
    from ..configs.load import from_options, resolve, settings_text
    from ..daemon.access import opened
    from ..stores.disk import write_atomically

    home = home_of(context)
    chosen = from_options(profile, model, assignments or [])
    why = ""
    if "profile" not in chosen:
        chosen["profile"], reason = pick_profile()
        why = f", since {reason}"
    try:
        settings = resolve(chosen, "init")
    except SettingsError as error:
        raise UsageError(str(error)) from None
    name = settings.model
    if exists(home.settings):
        raise SettingsError(f"{home.settings} exists already; edit it to change a setting")
    home.create()
    # Written out, so that a later release's profile cannot change this home's base model.
    write_atomically(home.settings, settings_text({"profile": settings.profile} | chosen | {"model": name}))
    with opened(home):
        say(f"Wrote {home.settings}")
    say(f"Profile: {settings.profile}{why}\nModel: {name}, on device {settings.device}")
    say("Next: add a feed with `siud feeds add URL`, or files with `siud add FILE`.")
