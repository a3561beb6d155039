"""Loss against the number of leaves."""

from collections.abc import Iterator

from harness.report.figures.export import Plot
from harness.report.figures.trial_spread import spread_caption, trial_spread
from harness.report.findings import Findings
from harness.report.findings.searches import comparable_searches


def draw(findings: Findings, dataset: str) -> Iterator[Plot]:
    searches = comparable_searches(findings, dataset)
    if figure := trial_spread(findings, searches, "leaves", "Tree size (most leaves)", log=True):
        title = f"{dataset}: loss against tree size"
        yield Plot("tree-size", title, spread_caption(findings, searches), figure)
