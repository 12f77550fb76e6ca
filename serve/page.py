"""The page: one file of HTML with no script, which loads nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..configs.schema import Settings
from ..core import telling
from ..core.articles import Citation
from ..core.stages import StageState
from ..core.text import counted, in_bytes, printable
from ..daemon.access import opened
from ..daemon.advice import advice, needs
from ..daemon.status import read_status
from ..ingest.addresses import is_web
from ..stores import history, moves, stages
from ..stores.home import Home
from . import charts

POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; base-uri 'none'"
MOST_STAGES = 1000
BUFFER_LIMIT = 0.023

_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(telling=telling, counted=counted, in_bytes=in_bytes, is_web=is_web)


@dataclass(frozen=True)
class Answer:
    model: str
    version: str | None
    text: str
    recited: tuple[str, Citation] | None
    error: str | None


@dataclass(frozen=True)
class Box:
    """What only the served page has."""

    question: str
    answers: Sequence[Answer]
    problem: str | None


def page_text(home: Home, settings: Settings, box: Box | None = None) -> str:
    status = read_status(home, settings)
    with opened(home) as database:
        listed, titles = stages.in_state(database, *StageState, limit=MOST_STAGES), history.titles(database)
        line = stages.in_state(database, StageState.PROMOTED, limit=MOST_STAGES)[::-1]
        runs, moved = charts.runs(line), moves.recent(database, MOST_STAGES)
        standings = (
            history.retention(database, [r[-1].id for r in runs], [r[0].id for r in runs]) if runs else []
        )
    return printable(
        _TEMPLATES.get_template("page.html").render(
            policy=POLICY,
            status=status,
            needs=needs(status) + ([box.problem] if box and box.problem else []),
            advice=advice(status),
            box=box,
            stages=listed,
            moves=moved,
            titles=titles,
            grid=charts.grid(runs, standings),
            curve=charts.ability(line, settings.gate.max_general_drop),
            limit=BUFFER_LIMIT,
        )
    )
