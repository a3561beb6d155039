"""Where a published figure falls among our random splits."""

from collections.abc import Iterator
from typing import Any

from matplotlib.lines import Line2D

from harness.report.figures.export import Plot
from harness.report.figures.gains import stripes
from harness.report.figures.labels import inches, shortened
from harness.report.figures.layout import Spacing, method_key, panels
from harness.report.figures.palette import INK, look
from harness.report.figures.scales import categories, linear
from harness.report.findings import Findings
from harness.report.names import method_name, metric_name
from harness.report.tables.flags import selection_cautions
from harness.report.tables.published import repeated_and_published, replicated_pair

_COLUMNS = 3
_PUBLISHED: dict[str, Any] = {
    "color": INK,
    "marker": "|",
    "markersize": 12,
    "markeredgewidth": 1.8,
    "linestyle": "",
}


def draw(findings: Findings) -> Iterator[Plot]:
    cells = repeated_and_published(findings) if replicated_pair(findings) else []
    if not cells:
        return
    datasets = list(dict.fromkeys(theirs.dataset for _, theirs in cells))
    rows = list(dict.fromkeys((theirs.backend, theirs.method) for _, theirs in cells))
    labels = [shortened(f"{method_name(method)}, {backend}", 1.6) for backend, method in rows]
    keys = [method_key(findings, method) for method in dict.fromkeys(m for _, m in rows)]
    keys.append(Line2D([], [], label="published", **_PUBLISHED))
    left = max(map(inches, labels)) + 0.15
    spacing = Spacing(left=left, between=0.3, below=0.45, height=0.27 * len(rows))
    figure, grid = panels(len(datasets), _COLUMNS, legend=keys, spacing=spacing)

    for index, (axes, dataset) in enumerate(zip(grid, datasets, strict=True)):
        here = [(ours, theirs) for ours, theirs in cells if theirs.dataset == dataset]
        axes.set_title(shortened(dataset, room=1.3))
        axes.set_xlabel(f"Test {metric_name(findings.metric(dataset))}")
        categories(axes, [""] * len(labels) if index % _COLUMNS else labels)
        linear(axes, "x", [v for ours, theirs in here for v in (*ours.values, theirs.value)])
        stripes(axes, len(rows))
        for ours, theirs in here:
            row, its = rows.index((theirs.backend, theirs.method)), look(findings, theirs.method)
            level = [row] * len(ours.values)
            axes.plot(
                ours.values,
                level,
                color=its.colour,
                marker=its.marker,
                linewidth=0.6,
                markersize=3.5,
            )
            axes.plot(theirs.value, row, **_PUBLISHED)
        for row, (backend, method) in enumerate(rows):
            outcome = findings.outcomes.get((dataset, backend, method))
            if outcome and outcome.failure is not None:
                axes.text(0.02, row, "failed", transform=axes.get_yaxis_transform(), va="center")

    caption = "Each marker is our score on one random split; the line spans their range."
    notes = [caption, *selection_cautions(ours for ours, _ in cells)]
    yield Plot("published-range", "Published figures among our splits", " ".join(notes), figure)
