"""Validation loss against the number of trees, a line per shrinkage."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.lines import Line2D

from harness.report.figures.export import Plot
from harness.report.figures.labels import shortened
from harness.report.figures.layout import panels
from harness.report.figures.palette import INK
from harness.report.figures.scales import logarithmic, loss_scale
from harness.report.findings import Findings
from harness.report.findings.curves import Curve, curves_of
from harness.report.findings.searches import default_loss
from harness.report.names import method_name
from harness.report.wording import listed


def draw(findings: Findings, dataset: str) -> Iterator[Plot]:
    cells = {outcome: its for outcome in findings.cells(dataset) if (its := curves_of(outcome))}
    curves = [curve for its in cells.values() for curve in its]
    if not curves:
        return
    shrinkages = sorted({curve.shrinkage for curve in curves})
    shades = colormaps["viridis"](np.linspace(0, 0.85, len(shrinkages)))
    colours = dict(zip(shrinkages, map(tuple, shades), strict=True))
    keys = [Line2D([], [], color=colour, label=f"λ = {it:g}") for it, colour in colours.items()]
    keys.append(Line2D([], [], color=INK, marker="o", linestyle="", label="best"))
    if not all(curve.turned for curve in curves):
        keys.append(Line2D([], [], color=INK, marker=">", mfc="white", ls="", label="not turned"))
    rows = listed(outcome.cell.selection.select_on for outcome in cells).capitalize()
    loss = f"{rows} {default_loss(findings, dataset)}"
    one_method = len({outcome.cell.method for outcome in cells}) == 1
    figure, grid = panels(len(cells), 3 if one_method else 2, "Trees (rounds × q)", loss, keys)

    for axes, (outcome, its_curves) in zip(grid, cells.items(), strict=True):
        axes.set_title(
            f"{shortened(method_name(outcome.cell.method), 1.0)}, {outcome.cell.backend}"
        )
        logarithmic(
            axes, "x", [end for curve in curves for end in (curve.trees[0], curve.trees[-1])]
        )
        loss_scale(axes, _losses_to_show(curves))
        for curve in its_curves:
            axes.plot(
                curve.trees,
                curve.losses,
                color=colours[curve.shrinkage],
                markevery=[curve.trees.index(curve.best_trees)],
                marker="o" if curve.turned else ">",
                markerfacecolor=colours[curve.shrinkage] if curve.turned else "white",
            )
    caption = (
        "On the first split, with a winner's other settings. A curve that has not turned was "
        "still falling at the cap on rounds."
    )
    yield Plot("shrinkage-curves", f"{dataset}: loss against trees", caption, figure)


def _losses_to_show(curves: Sequence[Curve]) -> list[float]:
    """Every minimum, and where the gentlest curves start. A curve that blows up leaves the axis."""
    gentlest = min(curve.shrinkage for curve in curves)
    starts = [curve.losses[0] for curve in curves if curve.shrinkage == gentlest]
    return starts + [curve.best_loss for curve in curves]
