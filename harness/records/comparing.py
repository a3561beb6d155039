"""What follows from the recorded scores and blocks: comparisons, pooled gains and grid bands."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from harness.analysis.comparisons import ALL_BACKENDS, Gain, Judge, pool
from harness.analysis.pairing import Resampling, Sample, Scale, estimate_mean, pair
from harness.config.plan import FLOOR
from harness.records.manifest import Manifest, MetricRecord
from harness.records.results import Results
from harness.records.tables import CELL, SCHEMAS, settings_key, unpack
from harness.sweep.metrics import Metric

HEADLINE = "headline"
"""In pooled.csv, the metric of the rows that pool each dataset's own headline metric."""


def with_verdicts(results: Results) -> Results:
    """With `comparisons` and `pooled` computed afresh from the scores and blocks."""
    manifest = results.manifest
    pairs = [(each.method, each.baseline) for each in manifest.report.comparisons]
    samples: dict[tuple[str, str], dict[str, dict[str, Sample]]] = defaultdict(dict)
    for key, sample in _samples(results.scores, results.blocks).items():
        dataset, backend, method, metric, _ = key
        samples[dataset, metric].setdefault(method, {})[backend] = sample
    rows = [
        {"dataset": dataset, "backend": backend, "metric": metric}
        | {"method": method, "baseline": baseline}
        | vars(judgement)
        for (dataset, metric), some in samples.items()
        for method, baseline, backend, judgement in _judge(manifest, dataset, metric).compare_all(
            some, pairs
        )
    ]
    compared = replace(results, comparisons=SCHEMAS["comparisons"].frame(rows))
    return replace(compared, pooled=pool_over(compared, manifest.datasets))


def pool_over(
    results: Results, datasets: Collection[str], backend: str = ALL_BACKENDS
) -> pd.DataFrame:
    """A table like `results.pooled`, over some of the datasets or on one back end."""
    table, manifest = results.comparisons, results.manifest
    counted = (table["backend"] == backend) & table["not_pooled"].isna()
    gains = defaultdict(list)
    for row in table[counted & table["dataset"].isin(list(datasets))].to_dict("records"):
        record, metric = manifest.datasets[row["dataset"]], row["metric"]
        gain = Gain.from_bounds(row["gain_low"], row["gain_high"])
        for group in ("all", "one output" if record.outputs == 1 else "several outputs"):
            for name in (metric, HEADLINE) if metric == record.headline else (metric,):
                gains[group, name, row["method"], row["baseline"]].append(gain)
    return SCHEMAS["pooled"].frame(
        dict(zip(("group", "metric", "method", "baseline"), key, strict=True))
        | {"scope": scope, "datasets": len(some), "verdict": gain.verdict(manifest.report.margin)}
        | gain.columns
        for key, some in gains.items()
        for scope, gain in pool(some).items()
    )


def half_width(results: Results, dataset: str) -> float:
    """Of the first comparison's gain, in the headline metric, over all back ends.

    It is infinite while there are too few splits for an interval, and NaN if there can be none.
    """
    table, headline = results.comparisons, results.manifest.datasets[dataset].headline
    rows = table.set_index(list(SCHEMAS["comparisons"].key))
    for each in results.manifest.report.comparisons:
        if (key := (dataset, ALL_BACKENDS, headline, each.method, each.baseline)) in rows.index:
            row = rows.loc[key]
            if pd.isna(row["p"]) and pd.notna(row["settled_by"]):
                return math.inf
            return float(row["gain_high"] - row["gain_low"]) / 2
    return math.nan


def grid_bands(results: Results, dataset: str) -> pd.DataFrame:
    """A row per combination of a grid, in the headline metric, averaged over splits.

    `low` and `high` bound the combination's own `value`. The gain is paired, and so much
    narrower. It is against a winner on the same back end: that of the baseline in the method's own
    comparison, or else in the first comparison, or else the method's own.
    """
    manifest = results.manifest
    metric = manifest.datasets[dataset].headline
    judge = _judge(manifest, dataset, metric)
    grid, scores, blocks = (
        table[(table["dataset"] == dataset) & (table["metric"] == metric)]
        for table in (results.grid, results.scores, results.blocks)
    )
    settings = [name for name in SCHEMAS["grid"].settings(grid) if grid[name].notna().any()]
    keys = [settings_key({name: row[name] for name in settings}) for row in grid.to_dict("records")]
    grid = grid.assign(settings=pd.array(keys, dtype="str"))
    samples, winners = _samples(grid, blocks), _samples(scores, blocks)
    pairs = manifest.report.comparisons
    rows = []
    for (backend, method, key), own in grid.groupby(["backend", "method", "settings"], sort=False):
        sample = samples[dataset, backend, method, metric, key]
        steps = float(judge.scale.counts_rows)
        _, estimate = estimate_mean(sample, judge.resampling, steps)
        reach = estimate.half_width() if estimate else math.nan
        row = own.iloc[0][["backend", "method", *settings, "metric"]].to_dict()
        row |= {"value": sample.mean, "low": sample.mean - reach, "high": sample.mean + reach}
        row |= own[["rounds", "trees"]].astype(float).mean().to_dict()
        own_pairs = (each for each in pairs if method in (each.method, each.baseline))
        for reference in (*(each.baseline for each in (*own_pairs, *pairs[:1])), method):
            if winner := winners.get((dataset, backend, reference, metric, "")):
                row |= Gain.of(pair(sample, winner, judge.resampling, judge.scale)).columns
                row["reference"] = reference
                break
        rows.append(row)
    columns = ["backend", "method", *settings, "metric", "value", "low", "high", "rounds", "trees"]
    return pd.DataFrame(rows, columns=[*columns, "gain", "gain_low", "gain_high", "reference"])


def stale_tables(results: Results) -> list[str]:
    """The files that do not follow from scores.csv and blocks.csv."""
    fresh, stale = with_verdicts(results), []
    for name in ("comparisons", "pooled"):
        try:
            pd.testing.assert_frame_equal(results[name], fresh[name], rtol=1e-6, atol=1e-12)
        except AssertionError:
            stale.append(f"{name}.csv")
    return stale


def with_metrics(manifest: Manifest, scores: pd.DataFrame, metrics: Iterable[Metric]) -> Manifest:
    """With the metrics in `scores` described, and each dataset's headline chosen."""
    described = manifest.metrics | {
        metric.name: MetricRecord(**{k: getattr(metric, k) for k in MetricRecord.model_fields})
        for metric in metrics
    }
    datasets = {}
    for name, record in manifest.datasets.items():
        headline = _headline(manifest, name, scores[scores["dataset"] == name])
        datasets[name] = record.model_copy(update={"headline": headline})
    used = {name: described[name] for name in sorted(set(scores["metric"]))}
    return manifest.model_copy(update={"datasets": datasets, "metrics": used})


def _headline(manifest: Manifest, dataset: str, scores: pd.DataFrame) -> str:
    """The metric asked for, or else a tuned one, provided that the first comparison has it."""

    def shared_by(methods: Collection[str]) -> set[str]:
        cells = scores[scores["method"].isin(list(methods))].groupby(["backend", "method"])
        return set(scores["metric"]).intersection(*(rows["metric"] for _, rows in cells))

    report = manifest.report
    first = [name for each in report.comparisons[:1] for name in (each.method, each.baseline)]
    shared = shared_by(first or set(scores["method"]))
    if report.metric in shared:
        return str(report.metric)
    tuned = {r.cell.method: r.tuned_on for r in manifest.cells if r.cell.dataset == dataset}
    wanted = [
        tuned[method] for method in (*first, *sorted(tuned.keys() - {FLOOR})) if method in tuned
    ]
    plain = "rmse" if manifest.datasets[dataset].task == "regression" else "error"
    return next((metric for metric in wanted if metric in shared), plain)


def _judge(manifest: Manifest, dataset: str, metric: str) -> Judge:
    record, described = manifest.datasets[dataset], manifest.metrics[metric]
    resampling = Resampling(
        record.design,
        fmean(split.train_rows for split in record.splits),
        fmean(split.test_rows for split in record.splits),
        sum(split.repeat == 0 for split in record.splits),
        record.repeatable,
        has_blocks=record.blocks > 0,
    )
    scale = Scale(described.higher_is_better, described.perfect, described.counts_rows)
    return Judge(resampling, scale, manifest.report.margin, record.rows_used)


def _samples(values: pd.DataFrame, blocks: pd.DataFrame) -> dict[tuple[Any, ...], Sample]:
    """From scores or a grid, by cell, metric and settings (which are "" for a winner)."""

    def key_of(row: Any) -> tuple[str, ...]:
        settings = getattr(row, "settings", "")
        return (*(getattr(row, name) for name in (*CELL, "metric")), settings)

    evidence = {key_of(row): row for row in blocks.fillna("").itertuples()}
    grouped = defaultdict(list)
    for row in values.sort_values("split", kind="stable").itertuples():
        grouped[key_of(row)].append(row)
    return {key: _sample(rows, evidence.get(key)) for key, rows in grouped.items()}


def _sample(rows: Sequence[Any], blocks: Any) -> Sample:
    return Sample(
        tuple(int(row.split) for row in rows),
        np.array([row.value for row in rows], dtype=float),
        unpack(blocks.pseudo_values if blocks else ""),
        unpack(blocks.repeat_noise if blocks else ""),
        failed=any(getattr(row, "status", "") == "failed" for row in rows),
        selected_on_test=any(getattr(row, "selected_on", "") == "test" for row in rows),
    )
