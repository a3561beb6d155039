"""The results, indexed once for everything that the report says about them."""

import json
import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from harness.analysis.comparisons import ALL_BACKENDS
from harness.config.cell import Cell
from harness.config.experiment import Comparison, Published
from harness.config.plan import FLOOR
from harness.records import Results
from harness.records.manifest import CellRecord, DatasetRecord, MetricRecord
from harness.report.wording import listed

TableRows = Sequence[Any]
"""Rows of one table in results/, as named tuples."""

SEVERAL_OUTPUTS, ONE_OUTPUT = "several outputs", "one output"
MOST_DETAILED = 10
CAPS = {
    "trees=high": "the equal-trees budget (no more trees than GB may grow)",
    "rounds=high": "the cap on rounds",
}

# Results of format 1 record these ends too, although no setting lies beyond them.
_LEAST = {"leaves": 2, "copies": 1, "min_data_in_leaf": 1, "max_depth": 1}
_NO_PENALTY = 1e-6
_AT_MOST_ONE = ("sample", "fraction", "shrinkage")


@dataclass(frozen=True, eq=False)
class CellSummary:
    """One method on one dataset and back end, over its outer splits."""

    record: CellRecord
    dataset: DatasetRecord
    scores: TableRows
    trials: TableRows
    curves: TableRows
    timings: TableRows
    released_search: bool

    @property
    def cell(self) -> Cell:
        return self.record.cell

    @cached_property
    def failure(self) -> str | None:
        unscored = not self.scores or any(row.status != "ok" for row in self.scores)
        return self.record.failure or ("its scores are not recorded" if unscored else None)

    @property
    def on_test(self) -> bool:
        """Whether its settings were picked by their test score."""
        return self.cell.selection.select_on == "test" and self.cell.base != FLOOR

    def values(self, metric: str | None = None) -> list[float]:
        """On each split; by default in the dataset's headline metric."""
        metric = metric or self.dataset.headline
        return [] if self.failure else [row.value for row in self.scores if row.metric == metric]

    def mean(self, metric: str | None = None) -> float:
        return mean(value for value in self.values(metric) if not math.isnan(value))

    @cached_property
    def winners(self) -> TableRows:
        """Each split's winning trial, with the rounds and trees of the fit that was scored."""
        won = {(row.split, row.trial): row for row in self.scores if not pd.isna(row.trial)}
        return [
            trial._replace(rounds=row.rounds, trees=row.trees)
            for trial in self.trials
            if (row := won.get((trial.split, trial.trial)))
        ]

    @cached_property
    def tried(self) -> int:
        """The most different settings that any split tried."""
        distinct = {(trial.split, trial.settings) for trial in self.trials}
        return max(Counter(split for split, _ in distinct).values(), default=0)

    @property
    def diverged(self) -> int:
        return sum(trial.state == "diverged" for trial in self.trials)

    @property
    def given(self) -> bool:
        """Whether settings from the experiment's file were fitted, with no search."""
        return {trial.stage for trial in self.trials} == {"given"}

    @cached_property
    def limits(self) -> Counter[str]:
        """On how many splits the winner sat on each limit that may have cost something."""
        recorded = {row.split: row.at_limit for row in self.scores if not pd.isna(row.at_limit)}
        limits: Counter[str] = Counter()
        for winner in self.winners:
            own = recorded.get(winner.split, "").split()
            limits.update(self._costly(own, winner) if self.released_search else own)
        if len(self.winners) > 1:  # the end of a range on one split of several may be chance
            return Counter({it: n for it, n in limits.items() if n > 1 or it in CAPS})
        return limits

    def _costly(self, limits: Iterable[str], winner: Any) -> Iterator[str]:
        for limit in limits:
            setting, _, end = limit.partition("=")
            value = json.loads(winner.settings).get(setting)
            if limit == "rounds=high":
                wide = not pd.isna(winner.width) and winner.width > self.dataset.outputs
                yield "trees=high" if wide and self.cell.selection.equal_trees else limit
            elif value is None or not _is_natural_end(setting, end, value):
                yield limit

    @property
    def cpu_seconds(self) -> float:
        """Of its searches and refits."""
        return sum(row.cpu_seconds for row in self.timings if row.step in ("trial", "refit"))

    @property
    def trees(self) -> float:
        return mean(winner.trees for winner in self.winners if not pd.isna(winner.trees))


def are_timed_alike(cells: Iterable[CellSummary]) -> bool:
    """A ratio of times from two processors would measure the processors."""
    return len({each.record.other_cpu for each in cells}) == 1


class Findings:
    """Cells, comparisons and names, in the order in which the report shows them."""

    def __init__(self, results: Results) -> None:
        self.results, self.manifest = results, results.manifest
        scores, trials, curves, timings = (
            _by_cell(results[name]) for name in ("scores", "trials", "curves", "timings")
        )
        self.released_search = self.manifest.environment.numerics == 1
        """Whether the fits are those of release 1, whose search differs from today's."""
        self.cells: dict[tuple[str, str, str], CellSummary] = {}
        for record in self.manifest.cells:
            name, dataset = record.cell.name, self.manifest.datasets[record.cell.dataset]
            rows = scores[name], trials[name], curves[name], timings[name]
            self.cells[name] = CellSummary(record, dataset, *rows, self.released_search)
        with_cells = {dataset for dataset, _, _ in self.cells}
        self.datasets = [dataset for dataset in self.manifest.datasets if dataset in with_cells]
        self.backends = list(dict.fromkeys(backend for _, backend, _ in self.cells))
        self._contrasts = {
            (row.method, row.baseline, row.dataset, row.backend, row.metric): row
            for row in results.comparisons.itertuples(index=False)
        }
        compared = {key[:2] for key in self._contrasts}
        self.pairs = [
            pair
            for pair in dict.fromkeys(self.manifest.report.comparisons)
            if (pair.method, pair.baseline) in compared
        ]
        """The comparisons that have results. The first is the headline."""
        self.steps = [pair for pair in self.pairs if pair.label]
        """The steps of an audit, if this is one."""
        methods = dict.fromkeys(method for _, _, method in self.cells if method != FLOOR)
        named = (name for pair in self.pairs for name in (pair.baseline, pair.method))
        order = dict.fromkeys(["gb", "wb", *named, *methods])
        self.methods = [method for method in order if method in methods]
        """Without the floor: GB, WB, and then in the order of the comparisons."""

    def cells_of(self, dataset: str, method: str, backend: str = ALL_BACKENDS) -> list[CellSummary]:
        """A cell on every back end that is asked for, or none, so that means can be compared."""
        backends = self.backends_of(dataset) if backend == ALL_BACKENDS else [backend]
        names = [(dataset, each, method) for each in backends]
        return [self.cells[name] for name in names] if self.cells.keys() >= set(names) else []

    def backends_of(self, dataset: str) -> list[str]:
        return [
            backend
            for backend in self.backends
            if any((dataset, backend, method) in self.cells for method in (*self.methods, FLOOR))
        ]

    def fitted(self, method: str | None = None) -> list[CellSummary]:
        """The cells of one method, or of all but the floor."""
        methods = [method] if method else self.methods
        return [each for each in self.cells.values() if each.cell.method in methods]

    def contrast(
        self, pair: Comparison, dataset: str, backend: str = ALL_BACKENDS, metric: str = ""
    ) -> Any:
        """A row of comparisons.csv, or None; by default in the dataset's headline metric."""
        metric = metric or self.manifest.datasets[dataset].headline
        return self._contrasts.get((pair.method, pair.baseline, dataset, backend, metric))

    def compared(self, pair: Comparison, group: str | None = None) -> list[str]:
        """The datasets on which both methods of the pair have a score."""
        return [
            dataset
            for dataset in self.datasets
            if group in (None, self.group(dataset))
            if (row := self.contrast(pair, dataset)) and not math.isnan(row.difference)
        ]

    def pooled(self, pair: Comparison, group: str) -> list[str]:
        """The datasets that count in the pair's pooled gain."""
        datasets = self.compared(pair, group)
        return [each for each in datasets if pd.isna(self.contrast(pair, each).not_pooled)]

    def cost_ratio(
        self, pair: Comparison, datasets: Sequence[str], cost: str = "cpu_seconds"
    ) -> float:
        """The geometric mean over datasets and back ends of the method's cost / the baseline's."""
        ratios = [
            getattr(ours, cost) / getattr(theirs, cost)
            for dataset in datasets
            for backend in self.backends
            if (ours := self.cells.get((dataset, backend, pair.method)))
            if (theirs := self.cells.get((dataset, backend, pair.baseline)))
            if getattr(ours, cost) > 0 and getattr(theirs, cost) > 0
            if cost == "trees" or are_timed_alike([ours, theirs])
        ]
        return geometric_mean(ratios)

    def group(self, dataset: str) -> str:
        return SEVERAL_OUTPUTS if self.manifest.datasets[dataset].outputs > 1 else ONE_OUTPUT

    @property
    def groups(self) -> list[str]:
        present = {self.group(dataset) for dataset in self.datasets}
        return [group for group in (SEVERAL_OUTPUTS, ONE_OUTPUT) if group in present]

    def metric_label(self, dataset: str) -> str:
        return self.manifest.metrics[self.manifest.datasets[dataset].headline].label

    def loss_label(self, datasets: Iterable[str]) -> str:
        """What a gain on these datasets is a share of."""
        metrics = (self.manifest.metrics[self.manifest.datasets[d].headline] for d in datasets)
        return listed(sorted(map(_shortfall_label, metrics), key=str.casefold), joint="or")

    def published(self, dataset: str, backend: str, method: str) -> Published | None:
        figures = self.manifest.report.published
        wanted = (dataset, backend, method)
        return next((it for it in figures if (it.dataset, it.backend, it.method) == wanted), None)

    def published_score(self, dataset: str, method: str, backend: str = ALL_BACKENDS) -> float:
        backends = self.backends_of(dataset) if backend == ALL_BACKENDS else [backend]
        figures = (self.published(dataset, each, method) for each in backends)
        return mean(figure.value if figure else math.nan for figure in figures)

    def published_gain(self, dataset: str, backend: str = ALL_BACKENDS) -> float:
        """Of WB over GB. Like our own gain, it averages the scores over back ends first."""
        wb, gb = (self.published_score(dataset, method, backend) for method in ("wb", "gb"))
        return 1 - wb / gb if gb else math.nan

    @property
    def is_about_settings(self) -> bool:
        """Whether its point is what settings do: it compares nothing, or only grids of its own."""
        if not self.pairs:
            return True
        cells = [each.cell for each in self.fitted(self.pairs[0].method)]
        is_own_grid = all(it.search.sampler == "grid" and it.method != it.base for it in cells)
        return is_own_grid and not cells[0].estimator and not self.results.grid.empty

    def loss(self, dataset: str, score: float) -> float:
        """How far a score in the dataset's headline metric falls short of a perfect one."""
        metric = self.manifest.metrics[self.manifest.datasets[dataset].headline]
        if not metric.higher_is_better:
            return score - (metric.perfect or 0.0)
        return math.nan if metric.perfect is None else metric.perfect - score

    @property
    def is_large(self) -> bool:
        """Whether only the main tables should have a row for each dataset."""
        return len(self.datasets) > MOST_DETAILED

    @property
    def margin(self) -> str:
        """What `equivalent` means, as in "2%"."""
        return f"{100 * self.manifest.report.margin:g}%"


def mean(values: Iterable[float]) -> float:
    numbers = list(values)
    return math.fsum(numbers) / len(numbers) if numbers else math.nan


def geometric_mean(values: Sequence[float]) -> float:
    if not values or not all(value > 0 for value in values):
        return math.nan
    return statistics.geometric_mean(values)


def mean_gain(gains: Iterable[float]) -> float:
    """Averaged as pooled gains are, for those that have no interval and so are not pooled."""
    return 1 - geometric_mean([1 - gain for gain in gains])


def _shortfall_label(metric: MetricRecord) -> str:
    if metric.higher_is_better and metric.perfect is not None:
        return f"({metric.perfect:g} − {metric.label})"
    return f"({metric.label} − {metric.perfect:g})" if metric.perfect else metric.label


def _is_natural_end(setting: str, end: str, value: float) -> bool:
    if end == "low":
        return value <= _LEAST.get(setting, _NO_PENALTY)
    return any(word in setting for word in _AT_MOST_ONE) and math.isclose(value, 1, rel_tol=0.15)


def _by_cell(table: pd.DataFrame) -> dict[tuple[str, str, str], list[Any]]:
    rows = defaultdict(list)
    for row in table.itertuples(index=False):
        rows[row.dataset, row.backend, row.method].append(row)
    return rows
