"""Every dataset's gain and interval in one forest plot."""

import math
from collections.abc import Iterator

from harness.config.experiment import Comparison
from harness.report.figures.export import Plot
from harness.report.figures.gains import draw_gains, gain_axis, stripes, verdict_keys
from harness.report.figures.labels import inches, shortened
from harness.report.figures.layout import Spacing, panels
from harness.report.figures.palette import look
from harness.report.figures.scales import categories
from harness.report.findings import Findings
from harness.report.findings.across import on_backend
from harness.report.names import method_name
from harness.report.tables.entries import gain_entry
from harness.report.tables.flags import flag_notes, marks, selection_cautions

_ROW = 0.2
_NUMBERS = 0.78


def draw(findings: Findings) -> Iterator[Plot]:
    for index, pair in enumerate(findings.pairs):
        if not pair.label and any(math.isfinite(each.gain) for each in findings.contrasts(pair)):
            yield _forest(findings, pair, f"forest-{index + 1}" if index else "forest")


def _forest(findings: Findings, pair: Comparison, name: str) -> Plot:
    contrasts = findings.contrasts(pair)
    datasets = list(dict.fromkeys(each.place[0] for each in contrasts))
    backends = [backend for backend in findings.backends if on_backend(contrasts, backend)]
    labels = [shortened(dataset, room=1.5) for dataset in datasets]
    method, baseline = method_name(pair.method), method_name(pair.baseline)
    its_look = look(findings, pair.method)
    figure, grid = panels(
        len(backends),
        columns=len(backends),
        x_label=f"Gain of {shortened(method, 1.3)} over {shortened(baseline, 1.3)} (%)",
        legend=verdict_keys(its_look),
        spacing=Spacing(
            left=max(map(inches, labels)) + 0.15,
            right=_NUMBERS,
            between=_NUMBERS + 0.05,
            height=_ROW * len(datasets),
        ),
    )
    for axes, backend in zip(grid, backends, strict=True):
        rows = {datasets.index(each.place[0]): each for each in on_backend(contrasts, backend)}
        axes.set_title(backend)
        categories(axes, labels if axes is grid[0] else [""] * len(labels))
        gain_axis(axes, [each.gain for each in contrasts], contrasts)
        stripes(axes, len(datasets))
        draw_gains(axes, rows.items(), its_look)
        for row, each in rows.items():
            text = gain_entry(each).text + (
                "" if each.failed else marks(each.method, each.baseline)
            )
            axes.text(1.04, row, text, transform=axes.get_yaxis_transform(), va="center", size=7.5)

    outcomes = [outcome for each in contrasts for outcome in (each.method, each.baseline)]
    caption = (
        f"The fall in test error rate or RMSE as a share of {baseline}'s, with its unadjusted 95% "
        f"interval where a test is valid. Right of zero favours {method}. An arrowhead marks what "
        "runs off the axis."
    )
    notes = [caption, *selection_cautions(outcomes), *flag_notes(findings, outcomes)]
    return Plot(name, f"Gain of {method} over {baseline}", " ".join(notes), figure)
