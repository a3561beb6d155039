"""Gains with their intervals, a row each: what the forest plot and the audit's figure share."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D

from harness.report.figures.palette import MUTED, STRIPE, Look
from harness.report.figures.scales import linear
from harness.report.findings import Contrast

_WIDEST = 100.0
"""No gain is above 100%, so a loss is shown as far and no further."""


def gain_axis(axes: Axes, gains: Sequence[float], contrasts: Sequence[Contrast]) -> None:
    """Room for every gain and most intervals: a few wide ones must not crush all the rest."""
    ends = [100 * end for each in contrasts for end in each.gain_interval if math.isfinite(end)]
    if ends:
        low, high = np.quantile(ends, [0.1, 0.9])
        ends = list(np.clip(ends, low - (high - low) / 2, high + (high - low) / 2))
    shown = np.clip([0.0, *(100 * gain for gain in gains), *ends], -_WIDEST, _WIDEST)
    linear(axes, "x", shown)
    axes.axvline(0, color=MUTED, linewidth=0.7, zorder=1)


def stripes(axes: Axes, rows: int) -> None:
    low, high = axes.get_xlim()
    bands = [
        [(low, y - 0.5), (high, y - 0.5), (high, y + 0.5), (low, y + 0.5)]
        for y in range(0, rows, 2)
    ]
    axes.add_collection(PolyCollection(bands, facecolors=STRIPE, zorder=0), autolim=False)


def draw_gains(axes: Axes, rows: Iterable[tuple[float, Contrast]], look: Look) -> None:
    """Filled for a verdict. An arrowhead stands for anything that runs off the axis."""
    left, right = axes.get_xlim()
    bars: list[tuple[float, float]] = []
    points: dict[tuple[str, str], list[tuple[float, float]]] = {}
    for y, contrast in rows:
        gain = 100 * contrast.gain
        low, high = (100 * end for end in contrast.gain_interval)
        if left <= gain <= right:
            face = look.colour if contrast.decided else "white"
            points.setdefault((look.marker, face), []).append((gain, y))
        if math.isfinite(low):
            bars += [(max(low, left), y), (max(min(high, right), left), y), (math.nan, y)]
        if low < left or gain < left:
            points.setdefault(("<", look.colour), []).append((left, y))
        if high > right:
            points.setdefault((">", look.colour), []).append((right, y))
    if bars:
        axes.plot(*zip(*bars, strict=True), color=look.colour, linewidth=1.1, solid_capstyle="butt")
    for (marker, face), where in points.items():
        axes.plot(
            *zip(*where, strict=True),
            linestyle="",
            marker=marker,
            markersize=4.5 if marker == look.marker else 3,
            color=look.colour,
            markerfacecolor=face,
            clip_on=False,
        )


def verdict_keys(look: Look) -> list[Line2D]:
    return [
        Line2D([], [], color=look.colour, marker=look.marker, markerfacecolor=face, label=label)
        for face, label in ((look.colour, "verdict"), ("white", "inconclusive"))
    ]
