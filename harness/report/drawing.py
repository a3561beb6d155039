"""What the figures share: colours, grids of panels, axes and legends.

Nothing here imports matplotlib, so that a summary in the terminal does not pay for it.
"""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from harness.report.wording import printable

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

WIDTH = 6.3
"""Inches: the text width of a paper, so that the type is the right size without scaling."""
INK, MUTED, STRIPE = "#1b1f24", "#6b727b", "#f3f5f7"

# Okabe and Ito's colours, which colour-blind readers can tell apart, each with its own marker.
_BUILT_IN = {
    "gb": ("#0072b2", "o"),
    "wb": ("#d55e00", "s"),
    "gb-parallel": ("#009e73", "^"),
    "wb-fresh": ("#e69f00", "D"),
    "native": ("#cc79a7", "v"),
}
_OTHER_COLOURS = ("#56b4e9", "#882255", "#000000", "#999933", "#332288", "#44aa99", "#aa4499")
_OTHER_MARKERS = "PX<>h"
_VIRIDIS = ("#440154", "#46327e", "#365c8d", "#277f8e", "#1fa187", "#4ac16d", "#a0da39", "#e2d810")
_CHARACTERS_PER_INCH = 13
_LINE = 0.15
"""Inches that a line of text takes."""
_MOST_TICKS = 5
_STEPS = (1, 2, 3, 4, 5, 10)


def look(methods: Sequence[str], method: str) -> dict[str, Any]:
    """A method's colour and marker. A built-in method has the same in every report."""
    if method in _BUILT_IN:
        colour, marker = _BUILT_IN[method]
    else:
        index = sorted(set(methods) - set(_BUILT_IN)).index(method)
        colour = _OTHER_COLOURS[index % len(_OTHER_COLOURS)]
        marker = _OTHER_MARKERS[index % len(_OTHER_MARKERS)]
    return {"color": colour, "marker": marker}


def shades(count: int) -> list[str]:
    """Colours for values that have an order, from dark to light."""
    last = len(_VIRIDIS) - 1 - (count < len(_VIRIDIS))
    return [_VIRIDIS[round(index * last / max(count - 1, 1))] for index in range(count)]


def wrapped(text: str, inches: float) -> str:
    """On as many lines as it needs, so that nothing is cut."""
    return textwrap.fill(printable(text), max(8, int(inches * _CHARACTERS_PER_INCH)))


def panels(
    figure: Figure,
    titles: Sequence[str],
    most_columns: int = 3,
    height: float = 1.6,
    beside: float = 0.0,
    **sharing: Any,
) -> list[Axes]:
    """A panel per title, in rows as even as can be. `beside` is the room that row labels take."""
    rows = math.ceil(len(titles) / most_columns)
    columns = math.ceil(len(titles) / rows)
    titles = [wrapped(title, (WIDTH - beside) / columns - 0.3) for title in titles]
    title_lines = 1 + max(title.count("\n") for title in titles)
    figure.set_size_inches(WIDTH, rows * (height + _LINE * title_lines) + 0.3)
    grid = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)
    for spare in grid[len(titles) :]:
        spare.remove()
    for axes, title in zip(grid, titles, strict=False):
        axes.set_title(title)
        axes.locator_params("x", nbins=4 if columns < 3 else 3, steps=_STEPS)
        axes.locator_params("y", nbins=4, steps=_STEPS)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(lambda tick, _: _tick_label(tick))
    return grid[: len(titles)]


def label_axes(figure: Figure, x: str = "", y: str = "") -> None:
    """One label for the x axes of all the panels, and one for their y axes."""
    if x:
        figure.supxlabel(wrapped(x, WIDTH))
    if y:
        figure.supylabel(wrapped(y, figure.get_figheight()))


def legend(figure: Figure, keys: Mapping[str, Artist]) -> None:
    """Above the panels, in a strip that is added to the figure."""
    labels = [wrapped(label, 2.5) for label in keys]
    widths = [max(map(len, label.split("\n"))) / 16 + 0.4 for label in labels]
    rows = 1 if sum(widths) < WIDTH else math.ceil(len(labels) / int(WIDTH / max(widths)))
    lines = rows + sum(label.count("\n") for label in labels)
    figure.set_figheight(figure.get_figheight() + _LINE * (lines + 0.7))
    columns = math.ceil(len(labels) / rows)
    figure.legend(keys.values(), labels, loc="outside upper center", ncols=columns)


def key(axes: Axes, **style: Any) -> Artist:
    """A line that is drawn only in the legend."""
    return axes.plot([], [], **style)[0]


def log_axis(axes: Axes, side: Literal["x", "y"]) -> None:
    """With plain numbers for ticks. Call it once the data are drawn; a narrow span stays linear."""
    axis = axes.xaxis if side == "x" else axes.yaxis
    low, high = axis.get_data_interval()
    if low <= 0 or high < 5 * low:
        return
    axes.set(**{f"{side}scale": "log"})
    axis.minorticks_off()
    multiples = (1, 2, 5) if high < 20 * low else (1, 3) if high < 100 * low else (1,)
    axes.locator_params(side, subs=multiples, numticks=_MOST_TICKS if len(multiples) == 1 else 9)
    axis.set_major_formatter(lambda tick, _: _tick_label(tick))


def label_rows(grid: Sequence[Axes], labels: Sequence[str]) -> None:
    """Make the panels' shared y axis a list of rows, the first on top, every other one shaded."""
    grid[0].set_yticks(range(len(labels)), labels)
    grid[0].set_ylim(len(labels) - 0.5, -0.5)
    for axes in grid:
        axes.tick_params(left=False)
        axes.spines["left"].set_visible(False)
        for row in range(0, len(labels), 2):
            axes.axhspan(row - 0.5, row + 0.5, color=STRIPE, linewidth=0, zorder=0)


def row_height(labels: Sequence[str], least: float = 0.2) -> float:
    """Inches for each of these rows, whose labels may have several lines."""
    return max(least, 0.13 * (1 + max(label.count("\n") for label in labels)))


def _tick_label(tick: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(tick) >= size:
            return _tick_label(tick / size) + suffix
    return f"{round(tick, 12) + 0.0:.6g}".replace("-", "−")
