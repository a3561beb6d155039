"""The report's figures. A new one is a file with a `draw`, and a line in a list below."""

from collections.abc import Callable, Iterator

from harness.report.document import Picture
from harness.report.figures import (
    audit_steps,
    best_rounds,
    critical_difference,
    forest,
    published_range,
    search_progress,
    shrinkage_curves,
    tree_size,
    width,
)
from harness.report.figures.export import Plot, export, house_style
from harness.report.findings import Findings
from harness.report.names import file_stem

# Each yields nothing when it has nothing to show.
OVERVIEW: tuple[Callable[[Findings], Iterator[Plot]], ...] = (
    audit_steps.draw,
    published_range.draw,
    forest.draw,
    critical_difference.draw,
)
PER_DATASET: tuple[Callable[[Findings, str], Iterator[Plot]], ...] = (
    shrinkage_curves.draw,
    best_rounds.draw,
    width.draw,
    tree_size.draw,
    search_progress.draw,
)


def overview_pictures(findings: Findings) -> list[Picture]:
    with house_style():
        return [export(plot, plot.name) for draw in OVERVIEW for plot in draw(findings)]


def dataset_pictures(findings: Findings, dataset: str) -> list[Picture]:
    with house_style():
        plots = (plot for draw in PER_DATASET for plot in draw(findings, dataset))
        return [export(plot, f"{file_stem(dataset)}-{plot.name}") for plot in plots]
