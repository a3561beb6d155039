"""The cells that several tables share."""

import math
from collections.abc import Iterable

from harness.report.document import Entry, Group, Row
from harness.report.findings import Contrast, Findings, Outcome
from harness.report.names import metric_name
from harness.report.tables.flags import marks
from harness.report.wording import BLANK, number, percent, percent_range

FAILED = Entry("failed")
SCORE_NOTE = (
    "Scores are the mean ± standard deviation over test splits (over seeds, on a fixed split); "
    "lower is better."
)


def score_entry(outcome: Outcome, bold: bool = False) -> Entry:
    if outcome.failure is not None:
        return FAILED
    spread = () if math.isnan(outcome.spread) else (f"± {number(outcome.spread, outcome.mean)}",)
    return Entry(number(outcome.mean), spread, marks(outcome), bold)


def floor_entry(floor: Outcome | None) -> Entry:
    if floor is None:
        return Entry(BLANK)
    return Entry(number(floor.mean)) if floor.failure is None else FAILED


def gain_entry(contrast: Contrast) -> Entry:
    if contrast.failed:
        return FAILED
    low, high = contrast.gain_interval
    return Entry(percent(contrast.gain), (percent_range(low, high),) if math.isfinite(low) else ())


def verdict_entry(contrast: Contrast) -> Entry:
    if contrast.failed:
        return FAILED
    if contrast.decided:
        return Entry(contrast.verdict, bold=True)
    if not contrast.tested:
        return Entry(contrast.verdict, ("not tested",))
    return Entry(contrast.verdict, (f"needs {percent(contrast.detectable_gain, '')}",))


def by_dataset(findings: Findings, rows: Iterable[tuple[str, Row]]) -> tuple[Group, ...]:
    grouped: dict[str, list[Row]] = {dataset: [] for dataset in findings.datasets}
    for dataset, row in rows:
        grouped[dataset].append(row)
    return tuple(
        Group(tuple(its_rows), dataset, metric_name(findings.metric(dataset)))
        for dataset, its_rows in grouped.items()
        if its_rows
    )
