"""Axes with a few fixed ticks. Ticks are most of what a figure costs to draw."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

Side = Literal["x", "y"]
_MOST_TICKS = 5
_MARGIN = 0.06


def linear(axes: Axes, side: Side, values: Iterable[float], whole: bool = False) -> None:
    """Show all of `values`, with a margin."""
    low, high = _ends(values)
    margin = _MARGIN * (high - low) or 0.1 * abs(high) or 1.0
    low, high = low - margin, high + margin
    locator = MaxNLocator(
        _MOST_TICKS - 1, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=3 - whole
    )
    _fix(axes, side, low, high, list(locator.tick_values(low, high)))


def logarithmic(axes: Axes, side: Side, values: Iterable[float]) -> None:
    """Show all of `values`, which are above 0, with a margin."""
    low, high = _ends(values)
    margin = max((high / low) ** _MARGIN, 1.05)
    low, high = low / margin, high * margin
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for multiples in ((1, 2, 5), (1, 3), (1,)):
        ticks = [m * 10.0**decade for decade in decades for m in multiples]
        ticks = [tick for tick in ticks if low <= tick <= high]
        if len(ticks) <= _MOST_TICKS:
            break
    if len(ticks) < 2:
        ticks = list(MaxNLocator(3).tick_values(low, high))
    (axes.set_xscale if side == "x" else axes.set_yscale)("log")
    _fix(axes, side, low, high, ticks[:: math.ceil(len(ticks) / _MOST_TICKS)])


def loss_scale(axes: Axes, losses: Iterable[float]) -> None:
    """A y axis, logarithmic if early losses would otherwise flatten the late ones."""
    low, high = _ends(losses)
    (logarithmic if 0 < 4 * low < high else linear)(axes, "y", (low, high))


def categories(axes: Axes, labels: Sequence[str]) -> None:
    """A y axis of rows, the first on top. Plain text costs a fraction of what ticks do."""
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)
    for row, label in enumerate(labels):
        if label:
            axes.annotate(
                label,
                (0, row),
                xycoords=axes.get_yaxis_transform(),
                xytext=(-6, 0),
                textcoords="offset points",
                ha="right",
                va="center",
            )


def _ends(values: Iterable[float]) -> tuple[float, float]:
    finite = [float(value) for value in values if math.isfinite(value)] or [1.0]
    return min(finite), max(finite)


def _fix(axes: Axes, side: Side, low: float, high: float, ticks: Sequence[float]) -> None:
    axis = axes.xaxis if side == "x" else axes.yaxis
    shown = [tick for tick in ticks if low <= tick <= high]
    axis.set_minor_locator(NullLocator())
    axis.set_ticks(shown, [_label(tick, _abbreviate_from(shown)) for tick in shown])
    (axes.set_xlim if side == "x" else axes.set_ylim)(low, high)


def _abbreviate_from(ticks: Sequence[float]) -> float:
    """Thousands become "k", unless that would put 1.5k beside 500."""
    return 1e3 if all(tick % 1e3 == 0 for tick in ticks if abs(tick) >= 1e3) else 1e4


def _label(tick: float, abbreviate_from: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(tick) >= max(size, abbreviate_from):
            return _label(tick / size, math.inf) + suffix
    return f"{tick + 0.0:.6g}".replace("-", "−")
