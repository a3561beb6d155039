"""The best loss so far, against trials and against CPU seconds."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from harness.report.figures.export import Plot
from harness.report.figures.layout import Spacing, method_key, panels
from harness.report.figures.palette import Look, look
from harness.report.figures.scales import linear, loss_scale
from harness.report.findings import Findings
from harness.report.findings.searches import Floats, best_so_far, comparable_searches, tuned_loss


def draw(findings: Findings, dataset: str) -> Iterator[Plot]:
    searches = comparable_searches(findings, dataset)
    if not searches:
        return
    outcomes = [outcome for its in searches.values() for outcome in its]
    keys = [method_key(findings, it) for it in dict.fromkeys(each.cell.method for each in outcomes)]
    loss = tuned_loss(findings, outcomes[0])
    spacing = Spacing(below=0.42, height=1.3)
    figure, grid = panels(2 * len(searches), 2, "", loss[0].upper() + loss[1:], keys, spacing)

    for row, (backend, its) in enumerate(searches.items()):
        by_trials = {each.cell.method: best_so_far(each, by_cpu=False) for each in its}
        by_cpu = {each.cell.method: best_so_far(each, by_cpu=True) for each in its}
        losses = np.concatenate([best for _, best in (*by_trials.values(), *by_cpu.values())])
        for axes, paths, unit in (
            (grid[2 * row], by_trials, "Trials"),
            (grid[2 * row + 1], by_cpu, "CPU seconds"),
        ):
            axes.set(title=backend, xlabel=f"{unit} per split")
            efforts = np.concatenate([effort for effort, _ in paths.values()])
            linear(axes, "x", [0, *efforts], whole=paths is by_trials)
            loss_scale(axes, losses)
            for method, path in paths.items():
                _staircase(axes, *path, look(findings, method))
    caption = (
        "The best complete trial so far, averaged over splits. Pruned trials count as effort. "
        "This is the loss that the search minimised, so it is optimistic."
    )
    yield Plot("search-progress", f"{dataset}: best loss so far", caption, figure)


def _staircase(axes: Axes, effort: Floats, best: Floats, its: Look) -> None:
    if len(best):
        corners = np.append(np.diff(best[:-1], prepend=np.inf) != 0, True)
        x, y = effort[corners], best[corners]
        axes.step(x, y, where="post", color=its.colour, marker=its.marker, markevery=[-1])
