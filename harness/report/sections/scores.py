"""The table of datasets by methods, and the cells and marks that other tables share with it."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from harness.analysis.comparisons import ALL_BACKENDS, AT_FLOOR
from harness.analysis.ranks import rank_methods
from harness.config.plan import FLOOR
from harness.report.document import Entry, Header, ReportTable, TableRow
from harness.report.findings import CellSummary, Findings, mean
from harness.report.sections.method import glossary
from harness.report.wording import (
    BLANK,
    listed,
    method_name,
    number,
    percent,
    percent_range,
    times,
)

FAILED = Entry("failed")
_FEWEST_RANKED = 3
_SUBSAMPLED = "§"
_MARKS: dict[str, tuple[str, Callable[[CellSummary], bool]]] = {
    "†": ("A limit on the settings or trees may have cost something.", lambda it: bool(it.limits)),
    "‡": ("Some settings that were tried diverged.", lambda it: bool(it.diverged)),
    "¶": ("Not searched: a refit of given settings.", lambda it: it.given),
}


def table(findings: Findings, ranked: bool = False) -> ReportTable:
    """Scores, the floor and the headline gain. `ranked` makes the narrower table for a paper."""
    methods = findings.methods
    pair = None if findings.is_about_settings or findings.steps else findings.pairs[0]

    def entries(dataset: str, backend: str) -> Iterator[Entry]:
        asides = (_ranks if ranked else _error_rates)(findings, dataset, backend)
        for method in (*methods, FLOOR):
            score = score_entry(findings.cells_of(dataset, method, backend))
            yield replace(score, aside=asides.get(method, ""))
        if pair:
            # Beside a mean over every back end, a gain on only some would mislead.
            ran = all(
                findings.cells_of(dataset, it, backend) for it in (pair.method, pair.baseline)
            )
            yield gain_entry(row := findings.contrast(pair, dataset, backend) if ran else None)
            if not ranked:
                yield Entry(times(findings.cost_ratio(pair, [dataset])) * (backend == ALL_BACKENDS))
                yield _verdict_entry(row)

    rows, caption = dataset_rows(findings, entries), _about_scores(findings)
    headers = [Header("Dataset", False), *map(Header, map(method_name, methods)), Header("Floor")]
    if pair:
        method, baseline = method_name(pair.method), method_name(pair.baseline)
        headers.append(Header(f"Gain of {method}"))
        caption += [about_gains(findings, method, baseline), "Bold marks a clear gain or loss."]
        if not ranked:
            headers += [Header("CPU", attached=True), Header("Verdict", False, attached=True)]
            caption.append(f"CPU is its time to tune and fit, as a multiple of that of {baseline}.")
            caption += _about_verdicts(findings, [row.entries[-1] for row in rows])
    labels = sorted(map(findings.metric_label, findings.datasets), key=str.casefold)
    title = f"Test {listed(labels, joint='or')}"
    if any(entry.aside for row in rows for entry in row.entries[1 : len(methods) + 1]):
        title += f", with the {'rank' if ranked else 'error rate'} in brackets"
    rows += _mean_ranks(findings, len(headers)) if ranked else []
    return ReportTable("scores", title, " ".join(caption), headers, rows, notes(findings, rows))


def _error_rates(findings: Findings, dataset: str, backend: str) -> dict[str, str]:
    rates = {
        method: mean(each.mean("error") for each in findings.cells_of(dataset, method, backend))
        for method in (*findings.methods, FLOOR)
        if findings.manifest.datasets[dataset].headline != "error"
    }
    return {method: percent(rate, "") for method, rate in rates.items() if not math.isnan(rate)}


def _ranks(findings: Findings, dataset: str, backend: str) -> dict[str, str]:
    ranks = standings(findings, dataset, backend).rank()
    return {str(method): f"{rank:g}" for method, rank in ranks.items() if len(ranks) > 1}


def _mean_ranks(findings: Findings, columns: int) -> Iterator[TableRow]:
    complete = complete_standings(findings)
    if len(complete) >= _FEWEST_RANKED and len(complete.columns) > 1:
        means = rank_methods(complete).mean_ranks
        cells = [Entry(f"{means[it]:.2f}" if it in means else BLANK) for it in findings.methods]
        blanks = [Entry()] * (columns - len(cells) - 1)
        yield TableRow([Entry("Mean rank", f"{len(complete)} datasets"), *cells, *blanks])


def standings(findings: Findings, dataset: str, backend: str = ALL_BACKENDS) -> pd.Series:
    """Each method's score, signed so that lower is better.

    Methods selected on test data are ranked only among themselves, in a run with no others.
    """
    metric = findings.manifest.metrics[findings.manifest.datasets[dataset].headline]
    all_on_test = all(each.on_test for each in findings.fitted())
    scores = {}
    for method in findings.methods:
        cells = findings.cells_of(dataset, method, backend)
        if all_on_test or not any(each.on_test for each in cells):
            # Rounded, so that equal error counts tie in whatever order they were summed.
            scores[method] = float(f"{mean(each.mean() for each in cells):.12g}")
    return pd.Series(scores, dtype=float).dropna() * (-1 if metric.higher_is_better else 1)


def complete_standings(findings: Findings) -> pd.DataFrame:
    """Datasets by methods, for the datasets on which every ranked method has a score."""
    return pd.DataFrame({name: standings(findings, name) for name in findings.datasets}).T.dropna()


def dataset_rows(
    findings: Findings, entries: Callable[[str, str], Iterable[Entry]]
) -> list[TableRow]:
    """A row per dataset over all its back ends, with each back end's beneath it."""
    one_metric = len(set(map(findings.metric_label, findings.datasets))) == 1
    rows = []
    for dataset in findings.datasets:
        record, backends = findings.manifest.datasets[dataset], findings.backends_of(dataset)
        facts = [] if one_metric else [findings.metric_label(dataset)]
        facts += backends if len(backends) == 1 < len(findings.backends) else []
        name = Entry(dataset, ", ".join(facts), _SUBSAMPLED * (record.rows_used < record.rows))
        rows.append(TableRow([name, *entries(dataset, ALL_BACKENDS)]))
        for backend in backends if len(backends) > 1 else ():
            rows.append(TableRow([Entry(backend), *entries(dataset, backend)], minor=True))
    return rows


def score_entry(cells: Sequence[CellSummary]) -> Entry:
    if any(each.failure for each in cells):
        return FAILED
    # A mean over back ends leaves the marks to the rows beneath it.
    marks = "".join(m for m, (_, applies) in _MARKS.items() if len(cells) == 1 and applies(*cells))
    return Entry(number(mean(each.mean() for each in cells)), marks=marks)


def gain_entry(row: Any) -> Entry:
    """Of a row of comparisons.csv or pooled.csv. Bold marks a verdict, never just a sign."""
    if row is None:
        return Entry(BLANK)
    interval = percent_range(row.gain_low, row.gain_high)
    return Entry(percent(row.gain), interval, bold=row.verdict in ("better", "worse"))


def about_gains(findings: Findings, method: str, baseline: str) -> str:
    return (
        f"The gain is the share by which {method} lowers the "
        f"{findings.loss_label(findings.datasets)} of {baseline}, with its 95% interval where a "
        "test is valid."
    )


def about_backends(findings: Findings) -> str:
    if len(findings.backends) == 1:
        return f"The back end, the library that grows the trees, is {findings.backends[0]}."
    return (
        "A dataset's row averages its back ends, the libraries that grow the trees, which are "
        "beneath it."
    )


def notes(findings: Findings, rows: Sequence[TableRow]) -> list[str]:
    """What each mark in these rows means."""
    used = {mark for row in rows for entry in row.entries for mark in entry.marks}
    meanings = {mark: meaning for mark, (meaning, _) in _MARKS.items()}
    meanings[_SUBSAMPLED] = "On a subsample of the rows."
    texts = [f"{mark} {meaning}" for mark, meaning in meanings.items() if mark in used]
    records = findings.manifest.datasets
    if mirrored := [name for name in findings.datasets if records[name].source.get("mirror")]:
        texts.append(
            f"The data for {listed(mirrored, most=5)} came from a local copy, not from OpenML "
            "itself."
        )
    return texts


def _about_scores(findings: Findings) -> list[str]:
    headlines = (findings.manifest.datasets[name].headline for name in findings.datasets)
    metrics = [findings.manifest.metrics[name] for name in headlines]
    higher = listed(metric.label for metric in metrics if metric.higher_is_better)
    direction = "lower is better" + f", except for {higher}" * bool(higher)
    if all(metric.higher_is_better for metric in metrics):
        direction = "higher is better"
    return [
        f"Means over the test splits; {direction}.",
        glossary(findings, findings.methods),
        about_backends(findings),
        "The floor is a constant prediction.",
    ]


def _verdict_entry(row: Any) -> Entry:
    if row is None or math.isnan(row.difference):
        return Entry(BLANK)
    if not pd.isna(row.not_pooled) and row.not_pooled == AT_FLOOR:
        return Entry("at floor")
    verdict = "untested" if math.isnan(row.p) else row.verdict
    remedy = "" if pd.isna(row.settled_by) else row.settled_by
    return Entry(verdict, remedy, bold=verdict in ("better", "worse"))


def _about_verdicts(findings: Findings, verdicts: Sequence[Entry]) -> Iterator[str]:
    meanings = {
        "equivalent": f"Equivalent means within {findings.margin}.",
        "repeats": "(repeats) means that repeating the splits would settle the verdict.",
        "rows": "(rows) means that only more rows would settle the verdict.",
        "at floor": "At floor means that no method clearly beats the floor, so no gain counts.",
    }
    used = {word for entry in verdicts for word in (entry.text, entry.aside)}
    return (meaning for word, meaning in meanings.items() if word in used)
