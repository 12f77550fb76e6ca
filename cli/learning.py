"""`siud ask` and `join`."""

import subprocess
import sys
import time
from typing import Annotated

import typer

from ..core.errors import UsageError
from ..core.text import one_line, printable
from .console import note, say, say_json
from .options import AsJson, home_of, settings_of

REJOIN_SECONDS = 5


def ask(
    context: typer.Context,
    question: Annotated[str, typer.Argument(help="With -, each line of standard input is a question.")],
    model: Annotated[str, typer.Option(metavar="base|current|VERSION")] = "current",
    words: Annotated[int | None, typer.Option(min=1, help="Stop an answer after so many words.")] = None,
    as_json: AsJson = False,
) -> None:
    """Ask a model. The answer goes to standard output, and its recital and source to standard error."""
    from ..daemon import ask as asking

    settings = settings_of(context)
    questions = [
        text for line in (sys.stdin if question == "-" else [question]) if (text := printable(line).strip())
    ]
    if not questions:
        raise UsageError("the question is empty")
    name, source = asking.find_model(home_of(context), settings, model)
    if name == "base" != model:
        note("No version has been promoted yet, so the base model answers.")
    replies = asking.ask(settings, name, source, questions, words)
    citations = asking.cite(home_of(context), [reply.recital for reply in replies])
    if as_json:
        rows = [
            {"question": asked, "model": name, **vars(reply), "source": citation and citation.as_json()}
            for asked, reply, citation in zip(questions, replies, citations, strict=True)
        ]
        say_json(rows if question == "-" else rows[0])
        return
    for reply, citation in zip(replies, citations, strict=True):
        if citation:
            note(f"Recited: {reply.recital}\n{citation}")
        say(one_line(reply.answer) if question == "-" else reply.answer)


def join(
    context: typer.Context, host: Annotated[int, typer.Argument(min=1, help="This host's number.")]
) -> None:
    """Lend this host's devices to the stages that host 0 runs, until stopped."""
    from ..daemon.supervisor import worker_command, worker_environment

    settings = settings_of(context)
    if host >= settings.cluster.hosts:
        raise UsageError(
            f"there is no host {host}: cluster.hosts is {settings.cluster.hosts}, counted from 0"
        )
    while True:
        note(f"Waiting for a stage from {settings.cluster.address}…")
        command = worker_command(settings.cluster, settings.device, host)
        with subprocess.Popen(command, env=worker_environment(settings.cluster)) as torchrun:
            try:
                torchrun.wait()
            finally:
                torchrun.terminate()
        time.sleep(REJOIN_SECONDS)
