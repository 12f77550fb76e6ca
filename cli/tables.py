"""A benchmark's report and the buffer's stages, as tables for a person."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from ..core.text import counted

if TYPE_CHECKING:
    from ..bench.measures import Quality, Rate, Ratio
    from ..bench.results import Ability, Buffer, Report, Result
    from ..stores.buffer import BufferSummary

ABSENT = "–"


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _percent(value: float | None, digits: int = 0) -> str:
    return ABSENT if value is None else f"{value:z.{digits}%}"


def _interval(interval: tuple[float, float] | None) -> str:
    return f" ({100 * interval[0]:z.0f} to {100 * interval[1]:z.0f})" if interval else ""


def _rate(rate: "Rate | None") -> str:
    return f"{rate.count}/{rate.of} {rate.value:.0%}{_interval(rate.interval)}" if rate else ABSENT


def _ratio(ratio: "Ratio | None") -> str:
    return _percent(ratio.value) + _interval(ratio.interval) if ratio else ABSENT


def _quality(quality: "Quality") -> list[str]:
    return [f"{quality.consistency_f1:.3f}", f"{quality.bertscore:.3f}"]


def _ability(ability: "Ability") -> dict[str, str]:
    return {
        "ARC-Easy": _rate(ability.arc_easy),
        "NQ-open": _rate(ability.nq_open),
        "general consistency": ABSENT if ability.consistency is None else f"{ability.consistency:.3f}",
    }


_OF_BUFFER: dict[str, Callable[["Buffer"], str]] = {
    "regenerated when new": lambda buffer: _rate(buffer.regenerated_when_new),
    "unlearned after each set": lambda buffer: ", ".join(map(str, buffer.unlearned_by_set)),
    "not regenerated at the end": lambda buffer: _rate(buffer.not_regenerated),
    "retired passages": lambda buffer: f"{buffer.retired:,}",
    "buffer ratio": lambda buffer: f"{_percent(buffer.ratio, 2)}; {_percent(buffer.text_ratio)} of the text",
    "probes": lambda buffer: f"{buffer.probes} in {buffer.probe_characters:,} characters",
    "stages promoted": lambda buffer: _rate(buffer.promoted),
    "tokens a new document": lambda buffer: (
        f"{buffer.tokens_a_document:,}" if buffer.tokens_a_document else ABSENT
    ),
}


def _details(result: "Result") -> dict[str, str]:
    own = result.self_prompted
    return {
        **_ability(result.ability),
        "ARC-Easy over the base's": _ratio(result.arc_easy_kept),
        "NQ-open over the base's": _ratio(result.nq_open_kept),
        "false recall, general": _rate(result.false_recall_general),
        "false recall, unread": _rate(result.false_recall_unread),
        "invented recitals": _rate(result.invented_recitals),
        **{name: cell(result.buffer) if result.buffer else ABSENT for name, cell in _OF_BUFFER.items()},
        "documents with questions": _rate(own.questioned) if own else ABSENT,
        "ratio of replayed questions": _percent(own.stored_ratio, 2) if own else ABSENT,
        "training tokens": f"{result.tokens:,}",
        "minutes": f"{result.minutes:.1f}",
    }


def report_lines(report: "Report") -> list[str]:
    sets, recipes = len(report.documents), report.recipes
    main = [["", "right at the end", "learned share", "retention", "consistency F1", "BERTScore"]]
    main += [[n, _rate(b.accuracy), "", "", *_quality(b.quality)] for n, b in report.baselines.items()]
    main += [
        [label, _rate(r.accuracy), _ratio(r.learned_share), _ratio(r.retention), *_quality(r.quality)]
        for label, r in recipes.items()
    ]
    base, columns = _ability(report.base_ability), [_details(result) for result in recipes.values()]
    details = [[name, base.get(name, ""), *(own[name] for own in columns)] for name in columns[0]]
    lines = [
        f"{report.settings['model']}: {counted(sum(report.documents), 'document')} "
        f"({counted(report.passages, 'passage')}) in {counted(sets, 'set')}. In brackets, 95% intervals.",
        "",
        *table([row if sets > 1 else row[:3] + row[4:] for row in main]),
        "",
        *table([["", "base", *recipes], *(row for row in details if set(row[2:]) != {ABSENT})]),
    ]
    for label, result in recipes.items() if sets > 1 else ():
        grid = [[f"{label}: right in set", *map(str, range(1, sets + 1))]]
        for number, row in enumerate(result.accuracy_by_set, 1):
            cells = [f"{rate.count}/{rate.of}" if rate else ABSENT for rate in row]
            grid.append([f"after set {number}", *cells, *[""] * (sets - number)])
        lines += ["", *table(grid)]
    return lines


def buffer_lines(stages: "dict[int, BufferSummary]", total: "BufferSummary") -> list[str]:
    rows = [["stage", "questions", "ratio", "of text", "held", "slipped", "lost", "retired", "due", "load"]]
    for name, own in [*stages.items(), ("all", total)]:
        counts = (f"{count:,}" for count in (own.held, own.slipped, own.lost, own.retired, own.due))
        ratios = (_percent(own.ratio, 2), _percent(own.text_ratio))
        rows.append([str(name), f"{own.questions:,}", *ratios, *counts, f"{own.load:,.1f}"])
    return table(rows)
