"""Loss against the width of beta."""

from collections.abc import Iterator

from harness.report.figures.export import Plot
from harness.report.figures.trial_spread import spread_caption, trial_spread
from harness.report.findings import Findings
from harness.report.findings.searches import comparable_searches


def draw(findings: Findings, dataset: str) -> Iterator[Plot]:
    searches = comparable_searches(findings, dataset)
    figure = trial_spread(findings, searches, "width", "Width q (trees per round)", log=False)
    if figure is None:
        return
    cells = [
        each.cell for its in searches.values() for each in its if each.cell.base != "estimator"
    ]
    wide = [cell for cell in cells if cell.base in ("wb", "gb-parallel")]
    one_cap = len({cell.search.max_rounds for cell in cells}) == 1
    if one_cap and all(cell.selection.equal_trees for cell in wide):
        title, budget = ", at equal trees", "Every trial has the same cap on its number of trees."
    else:
        title, budget = "", "Trials differ in how many trees they may grow."
    caption = f"{budget} {spread_caption(findings, searches)}"
    yield Plot("width", f"{dataset}: loss against width{title}", caption, figure)
