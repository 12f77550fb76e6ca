"""`siud memory bench`."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from ..core.memory import Method
from .console import ProgressLines, say, say_json
from .options import AsJson, home_of
from .tables import table

_MEASURES = {"BLEU-1": "bleu1", "BLEU-4": "bleu4", "ROUGE-L": "rouge_l", "F1": "f1", "BERTScore": "bertscore"}
_MEASURES |= {"match": "match", "precision": "precision", "empty": "empty"}
_INFERRED = {
    "facts not entailed": "not_entailed",
    "replies entail": "replies_entail",
    "contradict": "replies_contradict",
}


def bench(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="The conversations to report on.")],
    train: Annotated[Path | None, typer.Option(metavar="FILE", help="Those to train each method on.")] = None,
    method: Annotated[list[Method] | None, typer.Option(help="By default, all three.")] = None,
    pairs: Annotated[int, typer.Option(min=1, help="Of speakers; two conversations of each are used.")] = 50,
    conversations: Annotated[int, typer.Option(min=1, help="To train on; DPO gets a quarter.")] = 400,
    profile: str | None = None,
    model: str | None = None,
    assignments: Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE")] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A run resumes here.")] = Path("siud-memory-bench"),
    as_json: AsJson = False,
) -> None:
    """Measure the untuned writer and each method. The home's memory and adapter are not touched."""
    from ..bench.memory import MemoryBench, read_pairs
    from ..bench.notebook import open_notebook
    from ..configs.load import from_options, trial_settings
    from ..stores.disk import write_atomically

    settings = trial_settings(home_of(context).settings, from_options(profile, model, assignments or []))
    series = read_pairs(file, pairs)
    with open_notebook(out.absolute(), "memory") as notebook, ProgressLines() as progress:
        results = MemoryBench(series, settings, notebook, progress).run(
            train, method or list(Method), conversations
        )
        write_atomically(notebook.directory / "results.json", json.dumps(results, indent=2) + "\n")
    if as_json:
        say_json(results)
    else:
        say("\n".join(_lines(results)))


def _cell(value: Any) -> str:
    if isinstance(value, dict):
        return f"{value['value']:.1%} of {value['of']:,}"
    return f"{value:.3f}" if isinstance(value, float) else "" if value is None else str(value)


def _lines(results: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    def part(heading: str, columns: Mapping[str, str], rows: Mapping[str, Mapping[str, Any]]) -> list[str]:
        body = [[name, *(_cell(own[key]) for key in columns.values())] for name, own in rows.items()]
        return [*table([[heading, *columns], *body]), ""] if rows else []

    for task in ("summary", "update"):
        yield from part(task, _MEASURES, {name: own[task] for name, own in results.items() if task in own})
    yield from part(
        "by NLI", _INFERRED, {name: own for name, own in results.items() if "not_entailed" in own}
    )
    criteria = {name: name for name in ("fluency", "coherence", "consistency")}
    yield from part(
        "by the judge", criteria, {name: own["judge"] for name, own in results.items() if "judge" in own}
    )
