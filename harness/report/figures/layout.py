"""Panels placed by hand, in inches. A layout engine would draw every figure twice more."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from harness.report.figures.labels import inches, shortened
from harness.report.figures.palette import look
from harness.report.findings import Findings
from harness.report.names import method_name

WIDTH = 6.3
"""The text width of a paper, so that the type is the right size without scaling."""
_TICK_LABELS = 0.25
_LEGEND_LINE = 0.2
_LEGEND_SYMBOL = 0.5


@dataclass(frozen=True)
class Spacing:
    left: float = 0.72
    right: float = 0.15
    between: float = 0.55
    above: float = 0.26
    """Above each panel, for its title."""
    below: float = 0.24
    """Below each panel, for its tick labels and any x label of its own."""
    height: float = 1.45


def panels(
    count: int,
    columns: int,
    x_label: str = "",
    y_label: str = "",
    legend: Sequence[Line2D] = (),
    spacing: Spacing | None = None,
) -> tuple[Figure, list[Axes]]:
    """A grid under its legend, with one label for all the x axes and one for all the y axes."""
    spacing = spacing or Spacing()
    columns = min(columns, count)
    legend_columns = _legend_columns(legend)
    top = _LEGEND_LINE * math.ceil(len(legend) / legend_columns) + 0.04
    bottom = 0.22 if x_label else 0.02
    pitch = spacing.above + spacing.height + spacing.below
    height = top + math.ceil(count / columns) * pitch + bottom
    span = WIDTH - spacing.left - spacing.right
    width = (span - spacing.between * (columns - 1)) / columns

    figure = Figure(figsize=(WIDTH, height))
    grid = []
    for index in range(count):
        row, column = divmod(index, columns)
        x = spacing.left + column * (width + spacing.between)
        y = height - top - (row + 1) * pitch + spacing.below
        axes = figure.add_axes((x / WIDTH, y / height, width / WIDTH, spacing.height / height))
        # Placing the empty labels saves matplotlib from measuring the ticks to place them.
        axes.xaxis.set_label_coords(0.5, -_TICK_LABELS / spacing.height)
        axes.yaxis.set_label_coords(0, 0.5)
        grid.append(axes)

    centre = (spacing.left + span / 2) / WIDTH
    figure.text(centre, 0.08 / height, x_label, ha="center")
    middle = (bottom + height - top) / 2 / height
    figure.text(0.04 / WIDTH, middle, y_label, rotation=90, ha="left", va="center")
    if legend:
        figure.legend(
            legend,
            [str(key.get_label()) for key in legend],  # Given, or a name such as _x is dropped.
            loc="upper center",
            ncols=legend_columns,
            borderaxespad=0.3,
            borderpad=0.2,
            columnspacing=1.4,
            handlelength=1.6,
            handletextpad=0.5,
        )
    return figure, grid


def method_key(findings: Findings, method: str) -> Line2D:
    its = look(findings, method)
    label = shortened(method_name(method), room=2.2)
    return Line2D([], [], color=its.colour, marker=its.marker, label=label)


def _legend_columns(legend: Sequence[Line2D]) -> int:
    widths = [inches(str(key.get_label())) + _LEGEND_SYMBOL for key in legend]
    if sum(widths) <= WIDTH:
        return max(1, len(legend))
    rows = math.ceil(len(legend) / max(1, int(WIDTH / max(widths))))
    return math.ceil(len(legend) / rows)
