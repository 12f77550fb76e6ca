"""`siud check`, `doctor`, `gc`, `backup` and `restore`."""

from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import BusyError
from ..core.telling import local
from ..core.text import counted, in_bytes
from .console import ProgressLines, say, say_json, warn
from .options import AsJson, home_of, settings_of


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


def doctor(context: typer.Context, as_json: AsJson = False) -> None:
    """Try the device and the feeds, and hold memory and disk against the model's needs."""
    from ..daemon.doctor import examine

    with ProgressLines(announce=False) as progress:
        findings = list(examine(home_of(context), settings_of(context), progress))
    if as_json:
        say_json([vars(finding) for finding in findings])
    else:
        say("\n".join(f"{'ok' if f.sound else 'FAIL':<5} {f.subject:<14} {f.sentence}" for f in findings))
    raise typer.Exit(0 if all(finding.sound for finding in findings) else 1)


def gc(
    context: typer.Context,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
) -> None:
    """Remove the versions that are no longer kept, and any scraps."""
    from ..daemon.access import sole_run
    from ..daemon.gc import collect, garbage

    home, settings = home_of(context), settings_of(context)
    try:
        with sole_run(home):
            found = (garbage if dry_run else collect)(home, settings)
    except BusyError:
        found = garbage(home, settings, running=True)
        if found and not dry_run:
            say("A stage is running, and does this itself when it ends.")
        dry_run = True
    for one in found:
        say(f"{'Would remove' if dry_run else 'Removed'} {one.path} ({in_bytes(one.bytes)})")
    if not found:
        say("Nothing to remove.")


def backup(context: typer.Context, directory: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Copy the settings, the database and the current version into a new directory."""
    from ..daemon.backup import back_up

    with ProgressLines(announce=False) as progress:
        made = back_up(home_of(context), settings_of(context), directory.absolute(), progress)
    say(f"Wrote {directory}: the settings, the database and {made.version or 'no version yet'}.")


def restore(
    context: typer.Context,
    directory: Annotated[Path, typer.Argument(metavar="DIR")],
    force: Annotated[bool, typer.Option("--force", help="Replace a home that is in use.")] = False,
) -> None:
    """Make this home what a backup says."""
    from ..daemon import backup as backups
    from ..daemon.hooks import run_hooks

    home = home_of(context)
    with ProgressLines(announce=False) as progress:
        found = backups.restore(home, directory.absolute(), progress, replace=force)
        say(f"Restored {home.root} as it was at {local(found.made)}, with {found.version or 'no version'}.")
        run_hooks(home, settings_of(context), progress, warn)
