"""Loss against the number of trees, at each shrinkage and tree size, and where it is lowest."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from harness.report import drawing
from harness.report.document import Block, Paragraph, Picture
from harness.report.findings import CellSummary, Findings, TableRows
from harness.report.wording import counted, decimal, file_stem, listed, method_name, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_COLUMNS = 4


@dataclass(frozen=True, eq=False)
class LossCurve:
    """One fit's rows of curves.csv, without round 0, which has no place on a log axis."""

    summary: CellSummary
    rows: TableRows
    best: Any

    @property
    def leaves(self) -> int:
        return 0 if pd.isna(self.best.leaves) else int(self.best.leaves)

    def column(self, name: str) -> Any:
        return np.array([getattr(row, name) for row in self.rows], dtype=float)

    @property
    def trees(self) -> Any:
        return self.column("rounds" if pd.isna(self.best.trees) else "trees")


def section(findings: Findings) -> Iterator[Block]:
    curves = _curves(findings)
    if not curves:
        return
    if not findings.is_about_settings:  # otherwise these open the report
        yield Paragraph(" ".join(lessons(findings)))
    folds = max(curve.best.folds for curve in curves)
    source = "Each curve is from one validation fold of the first split"
    if folds > 1:
        source = "Each curve is the mean over validation folds, and its band one standard error"
    caption = (
        f"{source}. The other settings are a winner's. A dot is a curve's minimum, and a hollow "
        "arrow one still falling where it stopped. The loss axis is cut to show the minima."
    )
    for dataset, own in _grouped(curves, lambda curve: curve.summary.cell.dataset).items():
        for picture in _pictures(findings, dataset, own, caption):
            yield picture
            caption = ""
    if _slopes(curves):
        caption = "A line joins the minima of one set of curves. The dashed line has a slope of −1."
        draw = partial(_draw_best_rounds, findings, curves)
        yield Picture("best-rounds", "The best number of rounds against shrinkage", caption, draw)


def lessons(findings: Findings) -> Iterator[str]:
    curves = _curves(findings)
    if slopes := _slopes(curves):
        slope = statistics.median(slopes)
        ends = f"{decimal(min(slopes))} to {decimal(max(slopes))}"
        spread = f"; {len(slopes)} sets of curves range from {ends}"
        yield (
            "The shrinkage λ scales the step that each round of trees takes, and a tenth of it "
            f"takes about {10**-slope:.0f} times the rounds (a slope of {decimal(slope)} on log "
            f"axes{spread * (len(slopes) > 1)})."
        )
    sets = [own for own in _sets(curves) if len(own) > 1]
    excess = [
        own[-1].best.loss / low - 1 for own in sets if (low := min(it.best.loss for it in own)) > 0
    ]
    if excess:
        yield (
            f"At the largest λ tried, {listed(f'{own[-1].best.shrinkage:g}' for own in sets)}, the "
            f"lowest validation loss is typically {percent(statistics.median(excess), '')} above "
            f"that at the best λ (the median of {counted(len(excess), 'set')} of curves)."
        )


def _curves(findings: Findings) -> list[LossCurve]:
    curves = []
    for summary in findings.fitted():
        fits = defaultdict(list)
        for row in summary.curves:
            if row.rounds > 0 and math.isfinite(row.loss):
                fits[str(row.leaves), row.shrinkage].append(row)
        curves += [LossCurve(summary, rows, it) for rows in fits.values() for it in rows if it.best]
    return curves


def _grouped[KeyT: Hashable](
    curves: Iterable[LossCurve], key: Callable[[LossCurve], KeyT]
) -> dict[KeyT, list[LossCurve]]:
    groups = defaultdict(list)
    for curve in curves:
        groups[key(curve)].append(curve)
    return groups


def _sets(curves: Iterable[LossCurve]) -> list[list[LossCurve]]:
    """The curves that differ in shrinkage alone, by rising shrinkage."""
    return list(_grouped(curves, lambda curve: (curve.summary, curve.leaves)).values())


def _slopes(curves: Sequence[LossCurve]) -> list[float]:
    """Of log rounds on log λ. A curve still falling says only that its best lies further on."""
    turned = _sets(curve for curve in curves if curve.best.turned)
    logs = (
        [[math.log(it.best.shrinkage), math.log(it.best.rounds)] for it in own] for own in turned
    )
    return [
        statistics.linear_regression(*zip(*it, strict=True)).slope for it in logs if len(it) > 1
    ]


def _pictures(
    findings: Findings, dataset: str, curves: Sequence[LossCurve], caption: str
) -> Iterator[Picture]:
    stem, cells = file_stem(dataset), _grouped(curves, lambda curve: curve.summary)
    by_shrinkage = partial(_draw_curves, findings, lambda it: it.best.shrinkage, "λ = {:g}")
    if len(_sets(curves)) == len(cells):
        panels = {_cell_name(summary): own for summary, own in cells.items()}
        title = f"{dataset}: loss against trees"
        yield Picture(f"{stem}-shrinkage-curves", title, caption, partial(by_shrinkage, panels))
        return
    for summary, own in cells.items():
        name = "-".join(map(file_stem, (dataset, summary.cell.method, summary.cell.backend)))
        panels = {_size_name(each[0].leaves): each for each in _sets(own)}
        title = f"{dataset}, {_cell_name(summary)}: loss against trees"
        yield Picture(f"{name}-shrinkage-curves", title, caption, partial(by_shrinkage, panels))
        caption = ""
    # The shrinkage at which the tree sizes do best together, so that it favours none of them.
    at = _grouped(curves, lambda curve: curve.best.shrinkage)
    shrinkage = min(at, key=lambda it: (-len(at[it]), math.fsum(c.best.loss for c in at[it])))
    cells = _grouped(at[shrinkage], lambda curve: curve.summary)
    panels = {_cell_name(summary): own for summary, own in cells.items()}
    yield Picture(
        f"{stem}-tree-size-curves",
        f"{dataset}: tree sizes at λ = {shrinkage:g}",
        "A tree with 2 leaves is a stump, which cannot make features interact.",
        partial(_draw_curves, findings, lambda it: it.leaves, "{} leaves", panels),
    )


def _cell_name(summary: CellSummary) -> str:
    return f"{method_name(summary.cell.method)}, {summary.cell.backend}"


def _size_name(leaves: int) -> str:
    return "2 leaves (stumps)" if leaves == 2 else f"{leaves} leaves"


def _draw_curves(
    findings: Findings,
    value_of: Callable[[LossCurve], float],
    label: str,
    panels: dict[str, list[LossCurve]],
    figure: Figure,
) -> None:
    """A line per value in each panel, and under those panels the training loss if it is known."""
    curves = [curve for own in panels.values() for curve in own]
    values = sorted(set(map(value_of, curves)))
    colours = dict(zip(values, drawing.shades(len(values)), strict=True))
    trained = {name: own for name, own in panels.items() if not math.isnan(own[0].best.train_loss)}
    titles = [*panels, *(f"{name}: training rows" for name in trained)]
    columns = min(len(panels), _MOST_COLUMNS) + (len(panels) == 1)
    grid = drawing.panels(figure, titles, columns, height=1.5 if columns > 2 else 2.0, sharex=True)
    low, high = _loss_limits(curves)
    for index, own in enumerate(panels.values()):
        grid[index].set_ylim(low, high)
        grid[index].tick_params(labelleft=index == 0 or len(panels) > _MOST_COLUMNS)
        for curve in own:
            _draw_curve(grid[index], curve, colours[value_of(curve)])
    for axes, own in zip(grid[len(panels) :], trained.values(), strict=True):
        for curve in own:
            axes.plot(curve.trees, curve.column("train_loss"), color=colours[value_of(curve)])
    drawing.log_axis(grid[0], "x")
    if not trained:  # the first rounds are often all above the axis
        grid[0].set_xlim(
            left=0.7
            * min(min(it.trees[it.column("loss") <= high], default=math.inf) for it in curves)
        )
    rows = listed(curve.summary.cell.selection.select_on for curve in curves).capitalize()
    loss = _loss_name(findings, curves[0].summary)
    drawing.label_axes(
        figure, "Trees", f"{rows} and training {loss}" if trained else f"{rows} {loss}"
    )
    keys = {label.format(value): drawing.key(grid[0], color=it) for value, it in colours.items()}
    drawing.legend(figure, keys)


def _draw_curve(axes: Axes, curve: LossCurve, colour: str) -> None:
    if not math.isnan(curve.best.loss_low):
        band = curve.column("loss_low"), curve.column("loss_high")
        axes.fill_between(curve.trees, *band, color=colour, alpha=0.12, linewidth=0)
    axes.plot(
        curve.trees,
        curve.column("loss"),
        color=colour,
        markevery=[[row.rounds for row in curve.rows].index(curve.best.rounds)],
        marker="o" if curve.best.turned else ">",
        markerfacecolor=colour if curve.best.turned else "white",
    )


def _loss_limits(curves: Sequence[LossCurve]) -> tuple[float, float]:
    """Close around the minima. One far above the rest is left off the axis."""
    minima = [curve.best.loss for curve in curves]
    lowest, most = min(minima), float(np.quantile(minima, 0.75, method="lower"))
    reach = max(2.5 * (most - lowest), 0.15 * abs(lowest)) or 1.0
    reach = max(reach, 1.1 * max(it - lowest for it in minima if it - lowest <= 1.5 * reach))
    band = np.nanmax([0.0, *(lowest - curve.best.loss_low for curve in curves)])
    return lowest - min(max(1.1 * band, 0.08 * reach), 0.5 * reach), lowest + reach


def _loss_name(findings: Findings, summary: CellSummary) -> str:
    if summary.cell.selection.loss:
        return "loss"
    return "RMSE" if summary.dataset.task == "regression" else "log loss"


def _draw_best_rounds(findings: Findings, curves: Sequence[LossCurve], figure: Figure) -> None:
    (axes,) = drawing.panels(figure, [""], height=2.2)
    keys, turned = {}, [curve for curve in curves if curve.best.turned]
    for own in _sets(turned):
        method = own[0].summary.cell.method
        x, y = [curve.best.shrinkage for curve in own], [curve.best.rounds for curve in own]
        style = drawing.look(findings.methods, method)
        (keys[method_name(method)],) = axes.plot(x, y, alpha=0.7, lw=0.7, ms=3, **style)
    distance = statistics.median(curve.best.shrinkage * curve.best.rounds for curve in turned)
    ends = np.quantile([curve.best.shrinkage for curve in turned], [0, 1])
    (keys["rounds × λ constant"],) = axes.plot(ends, distance / ends, "--", color=drawing.INK)
    drawing.log_axis(axes, "x")
    drawing.log_axis(axes, "y")
    axes.set(xlabel="Shrinkage λ", ylabel="Best number of rounds")
    drawing.legend(figure, keys)
