"""One cell, summed up over its outer splits."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from harness.config.cell import Cell
from harness.records.manifest import CellRecord, DatasetRecord

Rows = Sequence[Any]
"""Rows of one table in results/, as named tuples."""


@dataclass(frozen=True)
class Winner:
    """The typical winner over splits: the commonest beta kind, and the median of each number."""

    beta: str | None
    width: int | None
    rounds: int | None
    trees: int | None
    leaves: int | None
    shrinkage: float | None


@dataclass(frozen=True, eq=False)
class Outcome:
    cell: Cell
    failure: str | None
    values: tuple[float, ...]
    """The table's metric on each split; none if the cell failed."""
    winner: Winner
    limits: Counter[str]
    """On how many splits the winner sat on each search limit."""
    trials: Rows
    curves: Rows
    timings: Rows
    subsampled: bool
    on_test: bool

    @property
    def mean(self) -> float:
        return sum(self.values) / len(self.values) if self.values else math.nan

    @property
    def spread(self) -> float:
        known = len(self.values) > 1 and math.isfinite(self.mean)
        return statistics.stdev(self.values) if known else math.nan

    @property
    def diverged(self) -> int:
        return sum(trial.state == "diverged" for trial in self.trials)

    @property
    def given(self) -> bool:
        """Whether its settings were refitted as given, with no search."""
        stages = {trial.stage for trial in self.trials}
        return stages == {"given"} and self.cell.base != "constant"

    @property
    def cpu_seconds(self) -> float:
        """Of the search and the refits, over all splits."""
        seconds = [row.cpu_seconds for row in self.timings if row.step != "curves"]
        return sum(seconds) if seconds else math.nan


def table_metric(dataset: DatasetRecord) -> str:
    return "rmse" if dataset.task == "regression" else "error"


def summarise(
    record: CellRecord,
    dataset: DatasetRecord,
    scores: Rows,
    trials: Rows,
    curves: Rows,
    timings: Rows,
) -> Outcome:
    rows = [row for row in scores if row.metric == table_metric(dataset)]
    failure = record.failure
    if failure is None and (not rows or any(row.status != "ok" for row in rows)):
        failure = "its scores are not recorded"
    if failure is not None:
        rows = []
    on_test = record.cell.selection.select_on == "test" or "test" in _known(rows, "selected_on")
    return Outcome(
        record.cell,
        failure,
        values=tuple(row.value for row in rows),
        winner=_typical_winner(rows),
        limits=Counter(limit for limits in _known(rows, "at_limit") for limit in limits.split()),
        trials=trials,
        curves=curves,
        timings=timings,
        subsampled=dataset.rows_used < dataset.rows,
        on_test=on_test and record.cell.base != "constant",
    )


def _typical_winner(rows: Rows) -> Winner:
    def median(column: str) -> Any:
        values = _known(rows, column)
        return statistics.median_low(values) if values else None

    kinds = _known(rows, "beta")
    return Winner(
        beta=statistics.mode(kinds) if kinds else None,
        width=median("width"),
        rounds=median("rounds"),
        trees=median("trees"),
        leaves=median("leaves"),
        shrinkage=median("shrinkage"),
    )


def _known(rows: Rows, column: str) -> list[Any]:
    return [value for row in rows if not pd.isna(value := getattr(row, column))]
