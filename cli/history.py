"""`siud stages` and `explain`."""

from typing import Annotated

import typer

from ..core.errors import StoreError
from ..core.stages import Move, Stage, StageState
from ..core.telling import FATES, duration, local, move_line, stage_line
from ..core.text import counted, one_line
from ..core.verdict import Fate, Sample
from .console import say, say_json
from .options import AsJson, home_of
from .screen import stage_json, verdict_lines
from .tables import table

MOST_TITLES = 10


def stages(
    context: typer.Context,
    last: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only so many.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the stages, oldest first, with any rollback or rebase between them."""
    from ..daemon.access import opened
    from ..stores import moves, versions
    from ..stores.stages import in_state

    home = home_of(context)
    with opened(home) as database:
        listed, moved = in_state(database, *StageState, limit=last)[::-1], moves.recent(database)[::-1]
    present, current = set(versions.names(home)), versions.linked(home)
    if as_json:
        say_json([stage_json(stage) | {"on_disk": stage.version in present} for stage in listed])
        return
    if not listed:
        say("No stage has run yet.")
        return
    rows = [["stage", "started", "took", "passages", "result", "version", ""]]
    for stage in listed:
        mark = " (current)" if stage.version == current else "" if stage.version in present else " (removed)"
        took = (
            duration((stage.finished - stage.started).total_seconds())
            if stage.cost and stage.finished
            else ""
        )
        version = stage.version + mark if stage.version else ""
        rows.append(
            [
                str(stage.id),
                local(stage.started),
                took,
                f"{stage.passages:,}",
                stage.state,
                version,
                _why(stage),
            ]
        )
    head, *lines = table(rows)
    after: dict[int, list[Move]] = {}
    for move in moved:
        after.setdefault(move.after_stage, []).append(move)
    say(head)
    for stage, line in zip(listed, lines, strict=True):
        say("\n".join([line, *(f"       {move_line(move)}" for move in after.get(stage.id, []))]))


def _why(stage: Stage) -> str:
    if stage.override:
        return f"forced: {stage.override}"
    failures = stage.verdict.failures if stage.verdict else []
    return stage.error or ", ".join(check.name for check in failures)


def explain(
    context: typer.Context,
    number: Annotated[int, typer.Argument(metavar="STAGE", min=1, max=2**31 - 1)],
    as_json: AsJson = False,
) -> None:
    """Show a stage's verdict, with examples of what it learned and forgot."""
    from ..daemon.access import opened
    from ..gate.remedy import next_try
    from ..stores.articles import titles_of_stage
    from ..stores.stages import numbered, offered

    with opened(home_of(context)) as database:
        stage, offer, titles = (
            numbered(database, number),
            offered(database),
            titles_of_stage(database, number),
        )
    if not stage:
        raise StoreError(f"there is no stage {number}; `siud stages` lists them")
    if as_json:
        verdict = stage.verdict and stage.verdict.as_json()
        samples = [vars(sample) for sample in stage.samples]
        say_json(stage_json(stage) | {"verdict": verdict, "samples": samples, "articles": titles})
        return
    lines = [stage_line(stage), *(verdict_lines(stage.verdict) if stage.verdict else ())]
    if fade := stage.effort.fade:
        lines += [f"To limit drift, it began {fade:.1%} of the way back from its parent to the base model."]
    if titles:
        more = [f"  and {len(titles) - MOST_TITLES:,} more"] * (len(titles) > MOST_TITLES)
        shown = (f"  {one_line(title)[:100]}" for title in titles[:MOST_TITLES])
        lines += ["", f"From {counted(len(titles), 'article')}:", *shown, *more]
    for fate, heading in FATES.items():
        if own := [sample for sample in stage.samples if sample.fate is fate]:
            lines += ["", f"{heading}, for example:", *(line for one in own for line in _sample_lines(one))]
    if stage == offer:
        lines += [
            "",
            f"The next try will have {next_try(stage)}.",
            f"Until it has a verdict, `siud promote {number} --force --reason TEXT` overrules this one.",
        ]
    say("\n".join(lines))


def _sample_lines(sample: Sample) -> list[str]:
    who = "Before, it said" if sample.fate is Fate.LEARNED else "It said"
    wrong = [f"    {who}: {one_line(sample.wrong)} …"] if sample.wrong else []
    return [f"  {one_line(sample.question)}", f"    Right: {one_line(sample.answer)}", *wrong]
