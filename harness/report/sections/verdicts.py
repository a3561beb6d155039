"""Gains with their intervals: by dataset, pooled over datasets, and as ranks."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from harness.analysis.comparisons import AT_FLOOR, FEWEST_ROWS, FEWEST_TEST_ROWS, TOO_SMALL
from harness.analysis.estimate import LEVEL
from harness.analysis.ranks import MIN_DATASETS, Ranking, rank_methods
from harness.config.experiment import Comparison
from harness.records.comparing import HEADLINE
from harness.report import drawing
from harness.report.document import Block, Bullets, Entry, Header, Picture, ReportTable, TableRow
from harness.report.findings import ONE_OUTPUT, SEVERAL_OUTPUTS, Findings
from harness.report.sections import scores
from harness.report.sections.method import glossary
from harness.report.sections.replication import replicated_pair
from harness.report.wording import (
    BLANK,
    capitalised,
    listed,
    method_name,
    percent,
    percent_range,
    times,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SCOPES = ("these", "like these")
_WIDE_BASES = ("wb", "wb-fresh")
_ABOUT_METRICS = (
    "Only the headline metric was chosen in advance, so read the others as hints. Where higher is "
    "better, the gain is the share of the shortfall from a perfect score that is made up."
)


def section(findings: Findings) -> Iterator[Block | None]:
    if findings.pairs and not findings.steps:
        yield pooled_table(findings)
        yield Bullets([*left_out(findings), *attribution(findings, findings.pairs[0])])
        yield gains_table(findings)
        yield (_pooled_metrics if findings.is_large else _other_metrics)(
            findings, findings.pairs[0]
        )
        yield _ranks(findings)


def pooled_row(
    pooled: pd.DataFrame, pair: Comparison, group: str, scope: str = "these", metric: str = HEADLINE
) -> Any:
    """A row of pooled.csv, or None; by default in each dataset's own headline metric."""
    wanted = (group, scope, metric, pair.method, pair.baseline)
    rows = pooled.itertuples(index=False)
    return next(
        (r for r in rows if (r.group, r.scope, r.metric, r.method, r.baseline) == wanted), None
    )


def pooled_table(findings: Findings) -> ReportTable | None:
    """Left out where no two datasets pool, since it would only repeat a dataset's row."""
    titles = ("Gain", "On these", "Like these", "Median", "CPU", "Trees")
    rows, most = [], 0
    for pair in findings.pairs:
        if groups := [group for group in findings.groups if findings.pooled(pair, group)]:
            rows.append(TableRow([Entry(pair_name(pair), bold=True), *[Entry()] * len(titles)]))
        for group in groups:
            datasets = findings.pooled(pair, group)
            these, like = (pooled_row(findings.results.pooled, pair, group, it) for it in _SCOPES)
            costs = (findings.cost_ratio(pair, datasets, it) for it in ("cpu_seconds", "trees"))
            name = Entry(f"{len(datasets)} with {group}")
            gains = Entry(percent(these.gain)), _scope_entry(these), _scope_entry(like)
            median = np.median([findings.contrast(pair, it).gain for it in datasets])
            rest = Entry(percent(float(median))), *(Entry(times(cost)) for cost in costs)
            rows.append(TableRow([name, *gains, *rest]))
            most = max(most, len(datasets))
    caption = (
        "Datasets count equally. Each 95% interval is of the mean gain: on these very datasets, "
        "or on others like these, which takes three datasets and allows for how they differ. "
        f"Equivalent means within {findings.margin}. Where the mean is far from the median, a few "
        "datasets carry it. CPU (to tune and fit) and trees are multiples of the baseline's."
    )
    headers = [Header("Datasets", False), *map(Header, titles)]
    return ReportTable("pooled", "Pooled gains", caption, headers, rows) if most > 1 else None


def gains_table(findings: Findings) -> ReportTable | None:
    """Datasets by the comparisons that the opening table does not show."""
    pairs = findings.pairs if findings.steps or findings.is_about_settings else findings.pairs[1:]
    published = bool(findings.steps and findings.manifest.report.published)

    def entries(dataset: str, backend: str) -> Iterator[Entry]:
        if published:
            yield Entry(percent(findings.published_gain(dataset, backend)))
        for pair in pairs:
            yield _marked(findings.contrast(pair, dataset, backend))

    rows = scores.dataset_rows(findings, entries)
    rows = [row for row in rows if not (row.minor and findings.is_large)]
    titles = ["Published"] * published + [pair_name(pair) for pair in pairs]
    caption = [scores.about_gains(findings, "a method", "its baseline"), _about_marks(findings)]
    caption += [f"{step.label}: {pair_name(step, False)}." for step in findings.steps]
    headers = [Header("Dataset", False), *map(Header, titles)]
    title = "The gain at each step" if findings.steps else "Gains by comparison"
    notes = scores.notes(findings, rows)
    return ReportTable("gains", title, " ".join(caption), headers, rows, notes) if pairs else None


def left_out(findings: Findings) -> Iterator[str]:
    """The datasets that are shown but not pooled, and why."""
    reasons = {
        AT_FLOOR: "No method clearly beats the floor on {}, so no gain there is counted.",
        TOO_SMALL: f"Too small to pool, with under {FEWEST_ROWS} rows or under "
        f"{FEWEST_TEST_ROWS} test rows a repeat: {{}}.",
    }
    rows = [
        findings.contrast(pair, it) for pair in findings.pairs for it in findings.compared(pair)
    ]
    for reason, sentence in reasons.items():
        if names := [row.dataset for row in rows if str(row.not_pooled) == reason]:
            yield sentence.format(listed(names))
    untested = [row for row in rows if math.isnan(row.p) and "on test" not in row.test]
    for test in dict.fromkeys(row.test for row in untested):
        names = [row.dataset for row in untested if row.test == test]
        yield f"Untested, and so not pooled: {listed(names)} ({test.removeprefix('none: ')})."


def attribution(findings: Findings, pair: Comparison) -> Iterator[str]:
    """A gain is put down to mixing only against the control, and with several outputs."""
    bases = {each.cell.method: each.cell.base for each in findings.fitted()}
    if bases.get(pair.method) not in _WIDE_BASES:
        return
    method = method_name(pair.method)
    if findings.compared(pair, ONE_OUTPUT):
        yield (
            "With one output there is nothing to mix, so any gain comes from averaging more trees "
            "or from the size of the step."
        )
    if not findings.compared(pair, SEVERAL_OUTPUTS):
        return
    controlled = (
        pooled_row(findings.results.pooled, other, SEVERAL_OUTPUTS)
        for other in findings.pairs
        if other.method == pair.method and bases.get(other.baseline) == "gb-parallel"
    )
    if (row := next(filter(None, controlled), None)) is None:
        yield (
            "No gain here can be put down to mixing the outputs. That takes a pooled test against "
            f"gb-parallel, a control that adds trees as {method} does but never mixes them."
        )
        return
    finding = {
        "better": "so mixing the outputs helps there",
        "worse": "so mixing the outputs hurts there",
        "equivalent": "so mixing the outputs makes little difference there",
        "inconclusive": "which neither shows nor rules out that mixing the outputs helps",
    }
    yield (
        f"With several outputs, the gain of {method} over {row.baseline}, which adds trees but "
        f"never mixes them, is {percent(row.gain)} ({percent_range(row.gain_low, row.gain_high)}), "
        f"{finding[row.verdict]}."
    )


def picture(findings: Findings) -> Picture | None:
    """Every method that is compared with the headline's baseline, dataset by dataset."""
    pairs = [
        pair
        for pair in findings.pairs
        if pair.baseline == findings.pairs[0].baseline
        if any(math.isfinite(findings.contrast(pair, it).gain) for it in findings.compared(pair))
    ]
    if not pairs:
        return None
    baseline = pairs[0].baseline
    methods = [pair.method for pair in pairs]
    caption = [
        glossary(findings, [it for it in (*methods, baseline) if it not in ("gb", "wb")]),
        scores.about_gains(findings, "a method", method_name(baseline)),
        "A filled marker is a clear gain or loss, and an arrow runs off the axis.",
    ]
    if any(len(findings.pooled(pairs[0], group)) > 1 for group in findings.groups):
        caption.append("A pooled row averages the datasets above it, except those in brackets.")
    title = f"The gain over {method_name(baseline)} on each dataset"
    draw = partial(_draw_gains, findings, pairs)
    return Picture("gain-by-dataset", title, " ".join(caption).strip(), draw)


def draw_intervals(axes: Axes, rows: Sequence[tuple[float, Any]], style: dict[str, Any]) -> None:
    """Each row's gain and interval at its height, within the limits that the x axis has."""
    left, right = axes.get_xlim()
    y = np.array([height for height, _ in rows])
    gain, low, high = 100 * np.array([(r.gain, r.gain_low, r.gain_high) for _, r in rows]).T
    clear = np.array([row.verdict in ("better", "worse") for _, row in rows])
    known = ~np.isnan(low)
    ends = np.clip([low[known], high[known]], left, right)
    axes.hlines(y[known], *ends, color=style["color"], linewidth=1.1)
    axes.plot(gain[clear], y[clear], linestyle="", **style)
    axes.plot(gain[~clear], y[~clear], linestyle="", markerfacecolor="white", **style)
    for edge, beyond, arrow in ((left, np.fmin(low, gain) < left, 8), (right, high > right, 9)):
        if beyond.any():
            x = [edge] * beyond.sum()
            axes.plot(x, y[beyond], ls="", marker=arrow, color=style["color"], clip_on=False)


def gain_axis(axes: Axes, rows: Sequence[Any], others: Sequence[float] = ()) -> None:
    """Room for every gain and most intervals: a few wide ones must not crush the rest."""
    ends = [end for row in rows for end in (row.gain_low, row.gain_high) if math.isfinite(end)]
    if ends:
        low, high = np.quantile(ends, [0.1, 0.9])
        ends = list(np.clip(ends, low - (high - low) / 2, high + (high - low) / 2))
    # No gain is above 100%, so a loss is shown as far and no further.
    shown = 100 * np.clip([0.0, *(row.gain for row in rows), *others, *ends], -1, 1)
    margin = round(0.05 * (np.nanmax(shown) - np.nanmin(shown)), 6) or 1.0
    axes.set_xlim(round(np.nanmin(shown) - margin, 6), round(np.nanmax(shown) + margin, 6))
    axes.axvline(0, color=drawing.MUTED, linewidth=0.7, zorder=1)


def _draw_gains(findings: Findings, pairs: Sequence[Comparison], figure: Figure) -> None:
    lines: list[tuple[str, list[Any], float]] = []  # a label, each pair's row, the published gain
    for group in findings.groups:
        pooled = findings.pooled(pairs[0], group)
        for name in findings.datasets:
            if any(name in findings.compared(pair, group) for pair in pairs):
                label = f"({name})" if len(pooled) > 1 and name not in pooled else name
                rows = [findings.contrast(pair, name) for pair in pairs]
                lines.append((label, rows, findings.published_gain(name)))
        if len(pooled) > 1:
            rows = [pooled_row(findings.results.pooled, pair, group) for pair in pairs]
            lines.append((f"Pooled: {group}", rows, math.nan))
    labels = [drawing.wrapped(label, 2.2) for label, _, _ in lines]
    height = drawing.row_height(labels, max(0.2, 0.085 * len(pairs) + 0.04))
    (axes,) = drawing.panels(figure, [""], height=height * len(lines) + 0.15)
    published = [gain for _, _, gain in lines] if replicated_pair(findings) else []
    gain_axis(axes, [row for _, rows, _ in lines for row in rows if row], published)
    axes.locator_params("x", nbins=8)
    drawing.label_rows([axes], labels)
    for tick, (_, rows, _) in zip(axes.get_yticklabels(), lines, strict=True):
        tick.set_fontweight("bold" if any(hasattr(row, "scope") for row in rows) else "normal")
    keys = {}
    for index, pair in enumerate(pairs):
        shift = 0.75 * ((index + 0.5) / len(pairs) - 0.5)
        style = drawing.look(findings.methods, pair.method)
        placed = [(y + shift, rows[index]) for y, (_, rows, _) in enumerate(lines) if rows[index]]
        draw_intervals(axes, placed, style)
        keys[method_name(pair.method)] = drawing.key(axes, **style)
    if published:
        x = 100 * np.array(published)
        (keys["published"],) = axes.plot(x, range(len(lines)), "x", color=drawing.INK)
    axes.set_xlabel(drawing.wrapped(f"Gain over {method_name(pairs[0].baseline)} (%)", 4))
    drawing.legend(figure, keys)


def pair_name(pair: Comparison, by_label: bool = True) -> str:
    names = f"{method_name(pair.method)} against {method_name(pair.baseline)}"
    return pair.label if by_label and pair.label else names


def _scope_entry(row: Any) -> Entry:
    if row is None or math.isnan(row.gain_low):
        return Entry(BLANK)
    return replace(scores.gain_entry(row), text=row.verdict)


def _marked(row: Any) -> Entry:
    """A gain with its verdict as a mark, where there is no room for a column of verdicts."""
    if row is None or row.verdict in ("better", "worse") or math.isnan(row.p):
        return scores.gain_entry(row)
    marks = {"repeats": "?", "rows": "??"}.get(str(row.settled_by), "")
    return replace(scores.gain_entry(row), marks="=" if row.verdict == "equivalent" else marks)


def _about_marks(findings: Findings) -> str:
    return (
        "Bold marks a clear gain or loss, = a gain within "
        f"{findings.margin} of none, ? one that more repeats would "
        "settle, and ?? one that only more rows would."
    )


def _pooled_metrics(findings: Findings, pair: Comparison) -> ReportTable | None:
    rows = []
    for name, metric in findings.manifest.metrics.items():
        pooled = [
            pooled_row(findings.results.pooled, pair, it, metric=name) for it in findings.groups
        ]
        if any(pooled):
            rows.append(TableRow([Entry(metric.label), *map(scores.gain_entry, pooled)]))
    caption = f"Pooled over the datasets that have the metric. {_ABOUT_METRICS}"
    headers = [Header("Metric", False), *(Header(capitalised(it)) for it in findings.groups)]
    title = f"The gain of {pair_name(pair)} in every metric"
    return ReportTable("metrics", title, caption, headers, rows) if len(rows) > 1 else None


def _other_metrics(findings: Findings, pair: Comparison) -> ReportTable | None:
    cells = {
        (dataset, metric): _marked(row)
        for dataset in findings.compared(pair)
        for metric in findings.manifest.metrics
        if (row := findings.contrast(pair, dataset, metric=metric)) and not math.isnan(row.p)
    }
    metrics = list(dict.fromkeys(metric for _, metric in cells))
    rows = [
        TableRow(
            [
                Entry(name),
                *(replace(cells.get((name, it), Entry(BLANK)), aside="") for it in metrics),
            ]
        )
        for name in dict.fromkeys(dataset for dataset, _ in cells)
    ]
    caption = f"{_ABOUT_METRICS} {_about_marks(findings)} comparisons.csv has the intervals."
    labels = (findings.manifest.metrics[metric].label for metric in metrics)
    headers = [Header("Dataset", False), *map(Header, labels)]
    title = f"The gain of {pair_name(pair)} in every metric"
    return ReportTable("metrics", title, caption, headers, rows) if len(metrics) > 1 else None


def _ranks(findings: Findings) -> Picture | None:
    standings = scores.complete_standings(findings)
    on_test = any(each.on_test for each in findings.fitted())
    if len(standings) < MIN_DATASETS or len(standings.columns) < 3 or on_test:
        return None
    ranking = rank_methods(standings)
    finding = "differ" if ranking.friedman_p < LEVEL else "cannot be told apart"
    caption = (
        f"Over {ranking.datasets} datasets, by Friedman's test the methods {finding} "
        f"(p = {ranking.friedman_p:.2g}). Each bar is as long as Nemenyi's critical difference, "
        "so that test separates two methods only if their bars do not overlap."
    )
    return Picture(
        "critical-difference", "Mean ranks", caption, partial(_draw_ranks, findings, ranking)
    )


def _draw_ranks(findings: Findings, ranking: Ranking, figure: Figure) -> None:
    labels = [drawing.wrapped(method_name(method), 2.2) for method in ranking.mean_ranks]
    (axes,) = drawing.panels(figure, [""], height=drawing.row_height(labels) * len(labels) + 0.1)
    reach = round(ranking.critical_difference / 2, 4)
    for y, (method, rank) in enumerate(ranking.mean_ranks.items()):
        axes.errorbar(rank, y, xerr=reach, **drawing.look(findings.methods, method))
    drawing.label_rows([axes], labels)
    axes.set_xlabel("Mean rank (1 is best)")
