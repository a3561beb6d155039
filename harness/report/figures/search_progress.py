"""The best loss so far, against trials and against CPU seconds."""

from collections.abc import Iterator

import numpy as np

from harness.report.figures.export import Plot
from harness.report.figures.layout import Spacing, method_key, panels
from harness.report.figures.palette import look
from harness.report.figures.scales import linear, loss_scale
from harness.report.findings import Findings
from harness.report.findings.searches import best_so_far, comparable_searches, tuned_loss

_EFFORTS = {False: "Trials per split", True: "CPU seconds per split"}


def draw(findings: Findings, dataset: str) -> Iterator[Plot]:
    searches = comparable_searches(findings, dataset)
    if not searches:
        return
    outcomes = [outcome for its in searches.values() for outcome in its]
    keys = [method_key(findings, it) for it in dict.fromkeys(each.cell.method for each in outcomes)]
    loss = tuned_loss(findings, outcomes[0])
    layout = [(backend, by_cpu) for backend in searches for by_cpu in _EFFORTS]
    spacing = Spacing(below=0.42, height=1.3)
    figure, grid = panels(len(layout), 2, "", loss[0].upper() + loss[1:], keys, spacing)

    for axes, (backend, by_cpu) in zip(grid, layout, strict=True):
        paths = {each.cell.method: best_so_far(each, by_cpu) for each in searches[backend]}
        axes.set_title(backend)
        axes.set_xlabel(_EFFORTS[by_cpu])
        linear(axes, "x", [0, *np.concatenate([x for x, _ in paths.values()])], whole=not by_cpu)
        loss_scale(axes, np.concatenate([best for _, best in paths.values()]))
        for method, (effort, best) in paths.items():
            if len(best):
                its = look(findings, method)
                corners = np.append(np.diff(best[:-1], prepend=np.inf) != 0, True)
                axes.step(
                    effort[corners],
                    best[corners],
                    where="post",
                    color=its.colour,
                    marker=its.marker,
                    markevery=[-1],
                )
    caption = (
        "The best complete trial so far, averaged over splits. Pruned trials count as effort. "
        "This is the loss that the search minimised, so it is optimistic."
    )
    yield Plot("search-progress", f"{dataset}: best loss so far", caption, figure)
