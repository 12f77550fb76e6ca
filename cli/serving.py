"""`siud serve`, `report` and `export`."""

import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import ModelError, UsageError
from ..core.text import in_bytes
from .console import ProgressLines, say
from .logs import log_to_stderr
from .options import home_of, settings_of


class Kind(StrEnum):
    F16 = "f16"
    Q8_0 = "q8_0"


def serve(
    context: typer.Context,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="With 0, any that is free.")] = None,
    host: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Any but loopback needs a key.")] = None,
) -> None:
    """Answer OpenAI's chat API with the current model, and show the page and the metrics."""
    from ..serve.listening import listen

    settings = settings_of(context)
    chosen = {name: value for name, value in (("port", port), ("host", host)) if value is not None}
    settings = settings.model_copy(update={"serve": settings.serve.model_copy(update=chosen)})
    key = os.environ.get("SIUD_API_KEY", "").strip() or settings.serve.api_key
    log_to_stderr("uvicorn.error")
    with listen(settings.serve, key) as listening:
        # Only now, so that a wrong address is refused at once.
        from ..serve import app

        app.serve(home_of(context), settings, key, listening)


def report(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="With -, standard output.")] = Path("siud-report.html"),
) -> None:
    """Write the page as one HTML file."""
    from ..serve.page import page_text

    text = page_text(home_of(context), settings_of(context))
    if str(file) == "-":
        typer.echo(text.encode())
    else:
        file.write_text(text, "utf-8")
        say(f"Wrote {file}")


def export(
    context: typer.Context,
    to: Annotated[
        Path | None, typer.Argument(metavar="[FILE.gguf|DIR]", help="By default, HOME/exports.")
    ] = None,
    gguf: Annotated[bool, typer.Option("--gguf", help="For llama.cpp and Ollama.")] = False,
    kind: Annotated[Kind, typer.Option("--type")] = Kind.F16,
    model: Annotated[str, typer.Option(metavar="current|VERSION")] = "current",
) -> None:
    """Write a version as a GGUF file, with an Ollama Modelfile."""
    from ..daemon import export as exporting
    from ..daemon.ask import find_model

    home, settings = home_of(context), settings_of(context)
    if not gguf:
        raise UsageError("name the format: --gguf")
    if (name := find_model(home, settings, model)[0]) == "base":
        raise ModelError("only a promoted version can be exported, and the base is none; see `siud status`")
    file = exporting.usual_file(home, name, kind)
    if to:
        file = (to if to.suffix.lower() == ".gguf" else to / file.name).absolute()
    if file.resolve().is_relative_to(home.models.resolve()):
        raise UsageError(f"{home.models} is for versions alone; name another directory")
    with ProgressLines(announce=False) as progress:
        modelfile = exporting.export(home, settings, name, kind.value, file, progress)
    say(f"Wrote {file} ({in_bytes(file.stat().st_size)})\nWrote {modelfile}")
