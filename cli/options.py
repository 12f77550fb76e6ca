"""What the commands share."""

from typing import TYPE_CHECKING, Annotated

import typer

from ..stores.home import Home

if TYPE_CHECKING:
    from ..configs.schema import Settings

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def home_of(context: typer.Context) -> Home:
    home: Home = context.obj
    return home


def settings_of(context: typer.Context) -> "Settings":
    from ..configs.load import read_settings
    from ..daemon.access import require_home

    require_home(home_of(context))
    return read_settings(home_of(context).settings)
