"""What a reader should know about one dataset's data, splits and searches."""

from collections.abc import Iterator

from harness.records.manifest import DatasetRecord
from harness.report.findings import Findings, Outcome
from harness.report.findings.curves import best_rounds_law, curves_of
from harness.report.names import method_name
from harness.report.prose.causes import ONE_OUTPUT
from harness.report.wording import counted, listed, slope

_TASKS = {
    "binary": "Binary classification",
    "multiclass": "Multi-class classification",
    "multilabel": "Multi-label classification",
    "regression": "Regression",
}


def description(record: DatasetRecord) -> str:
    rows = counted(record.rows, "row")
    if record.rows_used < record.rows:
        rows = f"a subsample of {record.rows_used:,} of its {rows}"
    return (
        f"{_TASKS[record.task]} on {rows}, with {counted(record.features, 'feature')} and "
        f"{counted(record.outputs, 'output')} (d). Tested on {_splits(record)}."
    )


def remarks(findings: Findings, dataset: str) -> Iterator[str]:
    record, cells = findings.manifest.datasets[dataset], findings.cells(dataset)
    yield from record.notes
    if record.source.get("mirror"):
        yield "The data came from a local copy, not from OpenML itself."
    if record.outputs == 1 and any(outcome.cell.base == "wb" for outcome in cells):
        yield f"With d = 1, {ONE_OUTPUT}."
    for outcome in cells:
        if facts := list(_facts(outcome)):
            name = f"{method_name(outcome.cell.method)} with {outcome.cell.backend}"
            yield f"{name}: {'; '.join(facts)}."


def _splits(record: DatasetRecord) -> str:
    count = len(record.splits)
    if record.design == "fixed":
        return f"a fixed split, under {counted(count, 'seed')}"
    if record.design == "holdout":
        return counted(count, "holdout split")
    repeats = len({split.repeat for split in record.splits})
    folds = f"{count} folds of cross-validation"
    return f"{folds}, in {repeats} repeats" if repeats > 1 else folds


def _facts(outcome: Outcome) -> Iterator[str]:
    if outcome.failure is not None:
        yield f"failed ({outcome.failure})"
    if outcome.limits:
        limits = (
            f"{limit.replace('=', ' ')} ({count} of {len(outcome.values)} splits)"
            for limit, count in sorted(outcome.limits.items())
        )
        yield f"† at a search limit: {', '.join(limits)}"
    if outcome.diverged:
        yield f"‡ {outcome.diverged} of {counted(len(outcome.trials), 'trial')} diverged"
    if law := best_rounds_law(outcome):
        yield f"the slope of log B against log λ is {slope(law.slope)}"
    if falling := [f"{curve.shrinkage:g}" for curve in curves_of(outcome) if not curve.turned]:
        yield f"not turned by the cap at λ = {listed(falling)}"
