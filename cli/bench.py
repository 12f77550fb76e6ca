"""`siud bench`."""

import json
from dataclasses import asdict
from importlib.metadata import version as installed
from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import SourceError, UsageError
from .console import ProgressLines, note, say
from .options import AsJson, home_of


def bench(
    context: typer.Context,
    corpora: Annotated[
        list[Path],
        typer.Argument(
            metavar="CORPUS...", readable=False, help="Lines of {text, questions: [{question, answers}]}."
        ),
    ],
    documents: Annotated[
        int | None, typer.Option(min=1, help="Learn so many of each corpus; by default, nine in ten.")
    ] = None,
    sets: Annotated[
        int, typer.Option("--sets", "--stages", min=1, help="Learn each corpus in so many parts, in turn.")
    ] = 1,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Leave out older documents.")] = None,
    recipes: Annotated[
        list[str] | None,
        typer.Option("--recipe", help="default, fact, naive, fact+naive or associative; may be repeated."),
    ] = None,
    tokens: Annotated[
        int | None, typer.Option(min=1, help="Training tokens a document, for the paper's recipes.")
    ] = None,
    general: Annotated[
        Path | None, typer.Option(metavar="DIR", help="With arc_easy.jsonl, nq_open.jsonl or dolly.jsonl.")
    ] = None,
    general_size: Annotated[int, typer.Option(min=1, help="Questions from each of those.")] = 300,
    profile: Annotated[str | None, typer.Option(help="In the place of the home's settings.")] = None,
    model: Annotated[str | None, typer.Option(help="In the place of the home's base model.")] = None,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A setting; may be repeated.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where it works; by default, under HOME/bench.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure how well a model learns and keeps documents. The home's own model and queue are not touched."""
    from ..bench.corpus import GeneralData, read_corpus, read_general
    from ..bench.lab import Lab
    from ..bench.methods import DEFAULT, method_of
    from ..bench.notebook import digest, open_notebook
    from ..bench.run import run_bench
    from ..configs.load import from_options, trial_settings
    from ..ingest.dates import parse_date
    from ..stores.disk import write_atomically
    from .tables import report_lines

    home = home_of(context)
    methods = [method_of(label) for label in dict.fromkeys(recipes or [DEFAULT])]
    settings = trial_settings(home.settings, from_options(profile, model, assignments or []))
    try:
        first_day = parse_date(since) if since else None
    except SourceError as error:
        raise UsageError(f"--since: {error}") from None
    corpus = read_corpus(corpora, documents, sets, first_day)
    abilities = read_general(general, general_size) if general else GeneralData()
    design = digest(corpus.sets, settings.of_learning(), installed("siud"))
    if out is None:
        home.create()
    directory = (out or home.root / "bench" / design).resolve()
    with open_notebook(directory, design) as notebook, ProgressLines() as progress:
        note(f"Working in {directory}. If it stops, the same command goes on from there.")
        report = run_bench(Lab(corpus, abilities, settings, notebook, progress), methods, tokens)
        text = json.dumps(asdict(report), indent=2)
        write_atomically(directory / "results.json", text + "\n")
        if several := len(corpus.sets) > 1:
            from ..bench.plot import plot_retention

            plot_retention(report, directory / "retention.png")
    say(text if as_json else "\n".join(report_lines(report)))
    note(f"Wrote results.json{' and retention.png' * several} in {directory}, which may now be deleted.")
