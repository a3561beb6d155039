"""What is left of the gain at each step of an audit."""

import math
from collections.abc import Iterator

from matplotlib.lines import Line2D

from harness.report.figures.export import Plot
from harness.report.figures.gains import draw_gains, gain_axis, stripes
from harness.report.figures.labels import inches, shortened
from harness.report.figures.layout import WIDTH, Spacing, panels
from harness.report.figures.palette import INK, Look, look
from harness.report.figures.scales import categories
from harness.report.findings import Findings
from harness.report.findings.audit import steps_by_place
from harness.report.tables.flags import ABOUT_THE_DESIGN, flag_notes, marks

_COLUMNS = 3
_MARKERS = "soD"  # one per back end
_SPREAD = 0.36  # between the back ends within a row


def draw(findings: Findings) -> Iterator[Plot]:
    places = steps_by_place(findings)
    datasets = list(dict.fromkeys(dataset for dataset, _ in places))
    if not datasets:
        return
    backends = list(dict.fromkeys(backend for _, backend in places))
    first_step = 1 if findings.manifest.report.published else 0
    labels = ["Published"] * first_step + [shortened(step.label, 2.1) for step in findings.steps]
    colour = look(findings, findings.steps[-1].method).colour
    looks = {
        backend: Look(colour, _MARKERS[index % len(_MARKERS)])
        for index, backend in enumerate(backends)
    }
    keys = [
        Line2D(
            [],
            [],
            color=it.colour,
            marker=it.marker,
            markerfacecolor="white",
            linestyle="",
            label=backend,
        )
        for backend, it in looks.items()
    ]
    spacing = Spacing(left=max(map(inches, labels)) + 0.15, between=0.22, height=0.27 * len(labels))
    keys.append(Line2D([], [], color=colour, marker="s", linestyle="", label="filled: a verdict"))
    figure, grid = panels(
        len(datasets), _COLUMNS, "Gain over the step's baseline (%)", legend=keys, spacing=spacing
    )

    outcomes = []
    for index, (axes, dataset) in enumerate(zip(grid, datasets, strict=True)):
        here = {backend: steps for (name, backend), steps in places.items() if name == dataset}
        contrasts = [step for steps in here.values() for step in steps if step]
        published = {backend: findings.published_gain(dataset, backend) for backend in here}
        cells = [outcome for each in contrasts for outcome in (each.method, each.baseline)]
        outcomes += cells
        room = axes.get_position().width * WIDTH - 0.15
        axes.set_title(shortened(dataset, room, size=9) + marks(*cells, among=ABOUT_THE_DESIGN))
        categories(axes, [""] * len(labels) if index % _COLUMNS else labels)
        gain_axis(axes, [*published.values(), *(each.gain for each in contrasts)], contrasts)
        stripes(axes, len(labels))
        for backend, steps in here.items():
            shift = _SPREAD * (backends.index(backend) - (len(backends) - 1) / 2)
            rows = [(row + shift, step) for row, step in enumerate(steps, first_step) if step]
            draw_gains(axes, rows, looks[backend])
            if math.isfinite(gain := published[backend]):
                marker = looks[backend].marker
                axes.plot(100 * gain, shift, marker=marker, color=INK, markerfacecolor="white")
            for y, step in rows:
                if step.failed:
                    axes.text(0, y, " failed", va="center", size=7)

    caption = (
        "The fall in test error rate or RMSE as a share of the baseline's; each panel has its own "
        "scale. Bars are unadjusted 95% intervals, where a test is valid, and a filled marker is a "
        "verdict. An arrowhead marks what runs off the axis."
    )
    notes = [caption, *flag_notes(findings, outcomes, among=ABOUT_THE_DESIGN)]
    yield Plot("audit", "What is left of the gain at each step", " ".join(notes), figure)
