"""A shipped unit, with this machine's program, home and user in it."""

import re
from importlib.resources import files
from pathlib import Path

from ..core.errors import UsageError

NAMES = {"run": "siud.service", "serve": "siud-serve.service"}
STATE_ROOT = Path("/var/lib")


def _quoted(path: Path | str) -> str:
    """One word to systemd, in which % starts a specifier."""
    if not str(path).isprintable():
        raise UsageError(f"a unit cannot name {str(path)!r}; choose a path with no control characters")
    word = str(path).replace("%", "%%")
    return word if re.fullmatch(r"[\w/.%+@=-]+", word) else '"' + re.sub(r'(["\\])', r"\\\1", word) + '"'


def unit_text(
    program: Path, home: Path, owner: str | None, downloads: Path | None = None, command: str = "run"
) -> str:
    """The system unit for a home's owner, or with none the user unit. `downloads` is Hugging Face's home."""
    if re.search(r"""["'\\]""", str(program)):
        raise UsageError(f"systemd cannot start {program}; install siud under a path with no quotes")
    shipped = (files(__package__) / ("system" if owner else "user") / NAMES[command]).read_text("utf-8")
    # Variables are expanded in a command's arguments alone.
    lines = {"ExecStart": f"ExecStart={_quoted(program)} --home {_quoted(home).replace('$', '$$')} {command}"}
    if downloads:
        shared = [f"Environment={_quoted(f'HF_HOME={downloads}')}"]
        shared += [f"ReadWritePaths={_quoted(f'-{downloads}')}"] if owner else []
        lines["UMask"] = "\n".join([*shared, "UMask=0077"])
    if owner:
        lines["User"] = f"User={owner}"
        if home != STATE_ROOT / "siud":
            lines["StateDirectory"] = f"ReadWritePaths={_quoted(home)}"
        if any(path.is_relative_to(hidden) for path in (home, program) for hidden in ("/tmp", "/var/tmp")):
            lines["PrivateTmp"] = "ReadWritePaths=/tmp"
    return "".join(lines.get(line.partition("=")[0], line) + "\n" for line in shipped.splitlines())
