"""Every cell and comparison of an experiment, in the order in which the report shows them."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import pandas as pd

from harness.config.experiment import Comparison, Published
from harness.records import Results
from harness.records.manifest import Manifest
from harness.report.findings.contrast import Contrast
from harness.report.findings.outcome import Outcome, summarise, table_metric


@dataclass(frozen=True, eq=False)
class Findings:
    manifest: Manifest
    outcomes: dict[tuple[str, str, str], Outcome]
    """By (dataset, back end, method)."""
    datasets: tuple[str, ...]
    backends: tuple[str, ...]
    methods: tuple[str, ...]
    by_pair: dict[tuple[str, str], list[Contrast]]
    """By (method, baseline), in every metric."""

    @property
    def pairs(self) -> list[Comparison]:
        """The comparisons that have results, each pair of methods once; the headline is first."""
        first: dict[tuple[str, str], Comparison] = {}
        for pair in self.manifest.report.comparisons:
            first.setdefault((pair.method, pair.baseline), pair)
        return [pair for pair in first.values() if self.contrasts(pair)]

    @property
    def steps(self) -> list[Comparison]:
        """The steps of an audit, if this is one."""
        labelled = [pair for pair in self.manifest.report.comparisons if pair.label]
        return [step for step in labelled if self.contrasts(step)]

    def metric(self, dataset: str) -> str:
        return table_metric(self.manifest.datasets[dataset])

    def contrasts(self, pair: Comparison) -> list[Contrast]:
        """One per dataset and back end that has the pair, in the table's metric."""
        in_any_metric = self.by_pair.get((pair.method, pair.baseline), [])
        return [each for each in in_any_metric if each.metric == self.metric(each.place[0])]

    def cells(self, dataset: str) -> list[Outcome]:
        names = ((dataset, backend, method) for backend in self.backends for method in self.methods)
        return [self.outcomes[name] for name in names if name in self.outcomes]

    def floor(self, dataset: str, backend: str) -> Outcome | None:
        return self.outcomes.get((dataset, backend, "constant"))

    def published(self, dataset: str, backend: str, method: str) -> Published | None:
        for figure in self.manifest.report.published:
            if (figure.dataset, figure.backend, figure.method) == (dataset, backend, method):
                return figure
        return None

    def published_gain(self, dataset: str, backend: str) -> float:
        wb, gb = self.published(dataset, backend, "wb"), self.published(dataset, backend, "gb")
        return 1 - wb.value / gb.value if wb and gb and gb.value else math.nan


def gather(results: Results) -> Findings:
    manifest = results.manifest
    tables = [_by_cell(results[name]) for name in ("scores", "trials", "curves", "timings")]
    outcomes = {
        record.cell.name: summarise(
            record,
            manifest.datasets[record.cell.dataset],
            *(table[record.cell.name] for table in tables),
        )
        for record in manifest.cells
    }
    with_cells = {dataset for dataset, _, _ in outcomes}
    datasets = tuple(dataset for dataset in manifest.datasets if dataset in with_cells)
    backends = tuple(dict.fromkeys(backend for _, backend, _ in outcomes))
    methods = dict.fromkeys(method for _, _, method in outcomes)
    floor_last = tuple(sorted(methods, key=lambda method: method == "constant"))

    def in_report_order(row: Any) -> tuple[int, int, str]:
        return datasets.index(row.dataset), backends.index(row.backend), row.metric

    by_pair = defaultdict(list)
    for row in sorted(results.comparisons.itertuples(), key=in_report_order):
        by_pair[row.method, row.baseline].append(_contrast(row, outcomes))
    return Findings(manifest, outcomes, datasets, backends, floor_last, dict(by_pair))


def _contrast(row: Any, outcomes: dict[tuple[str, str, str], Outcome]) -> Contrast:
    return Contrast(
        method=outcomes[row.dataset, row.backend, row.method],
        baseline=outcomes[row.dataset, row.backend, row.baseline],
        metric=row.metric,
        difference=row.difference,
        low=row.low,
        high=row.high,
        p_adjusted=row.p_adjusted,
        verdict=row.verdict,
        detectable=row.detectable,
        test=row.test,
    )


def _by_cell(table: pd.DataFrame) -> dict[tuple[str, str, str], list[Any]]:
    rows = defaultdict(list)
    for row in table.itertuples(index=False):
        rows[row.dataset, row.backend, row.method].append(row)
    return rows
