"""Test loss against the time to fit, the time to predict and the size of the model."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from harness.analysis.comparisons import AT_FLOOR
from harness.report import drawing
from harness.report.document import Block, Picture
from harness.report.findings import CellSummary, Findings, are_timed_alike, geometric_mean, mean
from harness.report.wording import capitalised, counted, listed, method_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COSTS = {
    "cpu_seconds": "CPU seconds to fit",
    "predict_seconds": "CPU ms to predict",
    "model_bytes": "Size in bytes",
    "trees": "Size in trees",
}
_FILLS = ("full", "none", "left")


def section(findings: Findings) -> Iterator[Block]:
    datasets = {group: _comparable(findings, group) for group in findings.groups}
    points = {group: trade_offs(findings, cells) for group, cells in datasets.items() if cells}
    points = {group: table for group, table in points.items() if min(table.shape) > 1}
    if not points:
        return
    scope = listed(f"{counted(len(datasets[group]), 'dataset')} with {group}" for group in points)
    caption = (
        f"Of each method's winners, as geometric means over {scope}. The grey line is the "
        "frontier: nothing here is both cheaper and better than a point on it. Small differences "
        "in test loss may be chance. A method is left out where its cost was not recorded."
    )
    yield Picture("loss-and-cost", "Loss against cost", caption, partial(_draw, findings, points))


def trade_offs(findings: Findings, datasets: Sequence[Sequence[CellSummary]]) -> pd.DataFrame:
    """By method and back end: % of loss above the lowest, and each cost that was recorded."""
    rows = {}
    for cells in zip(*datasets, strict=True):
        losses = [findings.loss(each.cell.dataset, each.mean()) for each in cells]
        costs = {cost: geometric_mean([_cost(each, cost) for each in cells]) for cost in _COSTS}
        rows[cells[0].cell.method, cells[0].cell.backend] = {
            "loss": geometric_mean(losses),
            **costs,
        }
    table = pd.DataFrame(rows).T.dropna(axis="columns", thresh=2)
    if not all(map(are_timed_alike, datasets)):
        table = table.drop(columns=["cpu_seconds", "predict_seconds"], errors="ignore")
    if "model_bytes" in table:
        table = table.drop(columns="trees", errors="ignore")
    return (
        table.assign(loss=100 * (table["loss"] / table["loss"].min() - 1))
        if "loss" in table
        else table
    )


def frontier(cost: pd.Series, loss: pd.Series) -> list[tuple[float, float]]:
    """The points that no other beats in both, cheapest first."""
    best: list[tuple[float, float]] = []
    for point in sorted(it for it in zip(cost, loss, strict=True) if not math.isnan(it[0])):
        if not best or point[1] < best[-1][1]:
            best.append(point)
    return best


def _comparable(findings: Findings, group: str) -> list[list[CellSummary]]:
    """For each dataset that has them all, the cells of the commonest set of methods and back ends.

    A score selected on test data is too good, and its winner was never refitted.
    """
    comparisons = findings.results.comparisons
    at_floor = comparisons[comparisons["not_pooled"] == AT_FLOOR]
    at_floor = set(zip(at_floor["dataset"], at_floor["metric"], strict=True))
    present: dict[str, list[tuple[str, str]]] = {}
    for each in findings.fitted():
        dataset, backend, method = each.cell.name
        is_counted = (dataset, each.dataset.headline) not in at_floor and not each.on_test
        if (
            findings.group(dataset) == group
            and is_counted
            and findings.loss(each.cell.dataset, each.mean()) > 0
        ):
            present.setdefault(dataset, []).append((backend, method))
    counts = Counter(map(tuple, present.values()))
    wanted = max(counts, key=lambda names: (counts[names], len(names)), default=())
    return [
        [findings.cells[dataset, *name] for name in wanted]
        for dataset, names in present.items()
        if set(wanted) <= set(names)
    ]


def _cost(summary: CellSummary, cost: str) -> float:
    if cost == "trees":
        return summary.trees
    values = (getattr(row, cost) for row in summary.timings if row.step == "refit")
    scale = 1000 if cost == "predict_seconds" else 1
    return scale * mean(value for value in values if not pd.isna(value))


def _draw(findings: Findings, points: dict[str, pd.DataFrame], figure: Figure) -> None:
    shown = [(group, cost) for group, table in points.items() for cost in table if cost != "loss"]
    titles = [capitalised(group) if len(points) > 1 else "" for group, _ in shown]
    grid = drawing.panels(figure, titles, math.ceil(len(shown) / len(points)), height=1.7)
    keys = {}
    for axes, (group, cost) in zip(grid, shown, strict=True):
        table = points[group].dropna(subset=cost)
        x, y = zip(*frontier(table[cost], table["loss"]), strict=True)
        axes.step([*x, table[cost].max()], [*y, y[-1]], where="post", color="#c4c9cf", zorder=1)
        for method, backend in table.index:
            style = drawing.look(findings.methods, method)
            fill = _FILLS[findings.backends.index(backend) % len(_FILLS)]
            axes.plot(*table.loc[(method, backend), [cost, "loss"]], fillstyle=fill, ms=5, **style)
            keys[method_name(method)] = drawing.key(axes, linestyle="", **style)
        axes.margins(0.1)
        drawing.log_axis(axes, "x")
        axes.set_xlabel(_COSTS[cost])
    drawn = {backend for table in points.values() for _, backend in table.index}
    for backend, fill in zip(findings.backends, _FILLS, strict=False):
        if len(findings.backends) > 1 and backend in drawn:
            keys[backend] = drawing.key(
                grid[0], color=drawing.MUTED, marker="o", ls="", fillstyle=fill
            )
    drawing.label_axes(figure, y="Loss above the lowest (%)")
    drawing.legend(figure, keys)
