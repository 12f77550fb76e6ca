"""Retention by set, as a picture."""

from pathlib import Path

from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from .results import Report


def plot_retention(report: Report, file: Path) -> None:
    """A panel for each recipe, with a line for each set from when it was learned."""
    sets = len(report.documents)
    figure = Figure(figsize=(1.5 + 4.5 * len(report.recipes), 4), layout="constrained")
    panels = figure.subplots(1, len(report.recipes), sharey=True, squeeze=False)[0]
    for panel, (label, result) in zip(panels, report.recipes.items(), strict=True):
        for own in range(sets - 1):
            points = [(after, row[own]) for after, row in enumerate(result.retention_by_set[own:], own + 1)]
            known = [(after, value) for after, value in points if value is not None]
            colour = colormaps["viridis"](own / sets)
            panel.plot(
                [x for x, _ in known], [y for _, y in known], "o-", color=colour, label=f"set {own + 1}"
            )
        pooled = f": {result.retention.value:.0%} at the end" if result.retention else ""
        panel.axhline(1, color="grey", linewidth=0.5)
        panel.axhline(0, color="grey", linewidth=0.5)
        panel.set(title=label + pooled, xlabel="sets learned", xlim=(0.7, sets + 0.3))
        panel.xaxis.set_major_locator(MaxNLocator(integer=True))
        panel.yaxis.set_major_formatter(PercentFormatter(1))
    panels[0].set_ylabel("retention")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right upper", ncols=-(-sets // 15))
    figure.savefig(file, dpi=110)
