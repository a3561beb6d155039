"""The best number of rounds against shrinkage, on log axes."""

from collections.abc import Iterator

from matplotlib.axes import Axes

from harness.report.figures.export import Plot
from harness.report.figures.labels import shortened
from harness.report.figures.layout import Spacing, method_key, panels
from harness.report.figures.palette import Look, look
from harness.report.figures.scales import logarithmic
from harness.report.findings import Findings, Outcome
from harness.report.findings.curves import best_rounds_law, curves_of
from harness.report.names import method_name
from harness.report.wording import slope

_LINE = 0.15


def draw(findings: Findings, dataset: str) -> Iterator[Plot]:
    cells = [outcome for outcome in findings.cells(dataset) if len(curves_of(outcome)) > 1]
    if not cells:
        return
    curves = [curve for outcome in cells for curve in curves_of(outcome)]
    backends = list(dict.fromkeys(outcome.cell.backend for outcome in cells))
    keys = [method_key(findings, it) for it in dict.fromkeys(each.cell.method for each in cells)]
    spacing = Spacing(above=Spacing.above + _LINE * len(keys))
    figure, grid = panels(len(backends), 3, "Shrinkage λ", "Best B (rounds)", keys, spacing)
    for axes, backend in zip(grid, backends, strict=True):
        axes.set_title(backend, y=1 + _LINE * len(keys) / Spacing.height)
        logarithmic(axes, "x", [curve.shrinkage for curve in curves])
        logarithmic(axes, "y", [curve.best_rounds for curve in curves])
        here = [outcome for outcome in cells if outcome.cell.backend == backend]
        for line, outcome in enumerate(reversed(here)):
            _points_and_fit(axes, outcome, look(findings, outcome.cell.method), line)
    caption = (
        "Lines are least-squares fits to the curves that turned. An open marker is a curve that "
        "had not, so its best B is at least that."
    )
    yield Plot("best-rounds", f"{dataset}: best B against shrinkage", caption, figure)


def _points_and_fit(axes: Axes, outcome: Outcome, its: Look, line: int) -> None:
    curves = curves_of(outcome)
    for turned, face in ((True, its.colour), (False, "white")):
        points = [(each.shrinkage, each.best_rounds) for each in curves if each.turned == turned]
        if points:
            axes.plot(*zip(*points, strict=True), ls="", marker=its.marker, c=its.colour, mfc=face)
    if law := best_rounds_law(outcome):
        fitted = [curve.shrinkage for curve in curves if curve.turned]
        axes.plot(fitted, [law.rounds_at(each) for each in fitted], color=its.colour, linewidth=0.9)
        # Above the panel, where no point can be.
        label = f"{shortened(method_name(outcome.cell.method), 0.6)}: slope {slope(law.slope)}"
        y = 1 + (line * _LINE + 0.04) / Spacing.height
        axes.text(0.5, y, label, transform=axes.transAxes, ha="center", color=its.colour, size=8)
