"""`siud service install`."""

import os
import pwd
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import StoreError, UsageError
from ..core.paths import exists, is_dir
from .console import say
from .options import home_of

app = typer.Typer(help="Run the daemon and the server under systemd.", no_args_is_help=True)

SYSTEM_UNITS = Path("/etc/systemd/system")


@app.command()
def install(
    context: typer.Context,
    system: Annotated[
        bool | None, typer.Option("--system/--user", help="By default, the system's unit for root.")
    ] = None,
    serve: Annotated[bool, typer.Option("--serve", help="The unit of `siud serve`.")] = False,
    directory: Annotated[Path | None, typer.Option(metavar="DIR", help="Write it here instead.")] = None,
    show: Annotated[bool, typer.Option("--print", help="Print it, and write nothing.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace a unit that differs.")] = False,
) -> None:
    """Write a unit for this home and this siud. It does not start it."""
    from platformdirs import user_config_path

    from ..stores.disk import write_atomically
    from ..systemd.units import NAMES, unit_text

    home = home_of(context)
    # Nothing in the home is opened, so that root can install a unit for another user's.
    if not (exists(home.settings) and exists(home.state)):
        raise StoreError(f"{home.root} is not a siud home; run `siud init` as the user that is to own it")
    system = os.geteuid() == 0 if system is None else system
    owner = home.state.stat().st_uid
    if not system and owner != os.geteuid():
        raise UsageError(f"{home.root} belongs to another user; install a unit with --system")
    command = "serve" if serve else "run"
    root = home.root.resolve()
    text = unit_text(
        _program(), root, _name(owner) if system else None, _downloads(owner, root, system=system), command
    )
    if show:
        say(text.rstrip())
        return
    file = (directory or (SYSTEM_UNITS if system else user_config_path("systemd") / "user")) / NAMES[command]
    if exists(file) and file.read_bytes() != text.encode() and not force:
        raise StoreError(f"{file} exists and differs; compare it with --print, or replace it with --force")
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(file, text)
    file.chmod(0o644)
    systemctl = "systemctl" if system else "systemctl --user"
    say(f"Wrote {file}\nNext: {systemctl} daemon-reload && {systemctl} enable --now {file.stem}")
    if not system:
        say("To keep it running after you log out: loginctl enable-linger")
    elif not owner:
        say("It will run as root, who owns this home. A user of its own is safer: see docs/operations.md.")


def _program() -> Path:
    found = shutil.which("siud", path=Path(sys.executable).parent) or shutil.which(sys.argv[0])
    if not found:
        raise StoreError("the siud program was not found; install the package with pip")
    return Path(found).absolute()


def _downloads(owner: int, home: Path, *, system: bool) -> Path | None:
    """Where the owner's own commands keep models and their login, if the service can write there."""
    own = os.environ if owner == os.geteuid() else {}
    try:
        cache = Path(own.get("XDG_CACHE_HOME") or Path(pwd.getpwuid(owner).pw_dir, ".cache"))
    except KeyError:
        return None
    found = Path(own.get("HF_HOME") or cache / "huggingface").absolute()
    return found if not system or is_dir(found) or found.is_relative_to(home) else None


def _name(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)
