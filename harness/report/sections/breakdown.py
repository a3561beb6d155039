"""Where a pooled gain comes from: parts of the datasets, and trends across them."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from harness.analysis.comparisons import ALL_BACKENDS, FEWEST_DATASETS, Gain, trend
from harness.analysis.ranks import MIN_DATASETS
from harness.config.experiment import Comparison
from harness.config.plan import FLOOR
from harness.records.comparing import pool_over
from harness.report import drawing
from harness.report.document import Block, Entry, Header, Picture, ReportTable, TableRow
from harness.report.findings import SEVERAL_OUTPUTS, Findings, geometric_mean, mean
from harness.report.sections.scores import gain_entry
from harness.report.sections.verdicts import pair_name, pooled_row
from harness.report.wording import capitalised, listed, method_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TASKS = {"multiclass": "classes", "multilabel": "labels", "regression": "targets"}


@dataclass(frozen=True)
class Trait:
    """A number that describes a dataset, and with which a gain might grow."""

    label: str
    of: Callable[[Findings, Comparison, str], float]
    """NaN where it does not apply."""


def _classes(findings: Findings, _: Comparison, dataset: str) -> float:
    record = findings.manifest.datasets[dataset]
    return record.outputs if record.task == "multiclass" else math.nan


def _predictability(findings: Findings, pair: Comparison, dataset: str) -> float:
    """Both methods count alike, or one's luck would move this and the gain together."""
    floor, *ours = (
        findings.loss(dataset, mean(each.mean() for each in findings.cells_of(dataset, method)))
        for method in (FLOOR, pair.method, pair.baseline)
    )
    return floor / geometric_mean(ours)


TRAITS = (Trait("classes", _classes), Trait("predictability", _predictability))
_ABOUT_PREDICTABILITY = "Predictability is a constant prediction's loss over the two methods'."


def section(findings: Findings) -> Iterator[Block | None]:
    if findings.steps or findings.is_about_settings:
        return
    yield from (parts_table(findings, group) for group in findings.groups)
    if traits := _traits(findings):
        yield _trends_table(findings, traits)
        yield picture(findings)


def parts_table(findings: Findings, group: str) -> ReportTable | None:
    datasets, rows = findings.pooled(findings.pairs[0], group), []
    for label, backend, part in _parts(findings, datasets):
        pooled = pool_over(findings.results, part, backend)
        gains = (_part_entry(pooled_row(pooled, pair, group), len(part)) for pair in findings.pairs)
        rows.append(TableRow([Entry(label, str(len(part))), *gains]))
    kinds = [
        f"{capitalised(kind)}: {listed(name for name in datasets if name in members)}."
        for kind, members in _kinds(findings, datasets).items()
    ]
    caption = (
        f"The mean gain on parts of the datasets with {group}, and its 95% interval on those very "
        "datasets. Their number is beside the part, or the gain if that has fewer. Bold marks a "
        "clear gain or loss."
    )
    title, headers = f"The gain with {group}, part by part", _headers(findings, "Datasets")
    table = ReportTable(f"parts-{group.split()[0]}", title, caption, headers, rows, kinds)
    return table if len(rows) > 1 else None


def _part_entry(row: Any, datasets: int) -> Entry:
    entry = gain_entry(row)
    if row is None or row.datasets == datasets:
        return entry
    return replace(entry, aside=f"{entry.aside}, on {row.datasets}")


def _trends_table(findings: Findings, traits: Sequence[Trait]) -> ReportTable:
    rows = []
    for trait in traits:
        slopes = (_slope_entry(findings, pair, trait) for pair in findings.pairs)
        rows.append(TableRow([Entry(capitalised(trait.label)), *slopes]))
    caption = (
        f"What a doubling adds to the gain, along a line fitted over the datasets with "
        f"{SEVERAL_OUTPUTS}, and its 95% interval. {_ABOUT_PREDICTABILITY} A trend shows no "
        "cause, since datasets differ in many ways at once."
    )
    return ReportTable("trends", "Trends in the gain", caption, _headers(findings, "Twice"), rows)


def picture(findings: Findings) -> Picture:
    baseline = findings.pairs[0].baseline
    pairs = [pair for pair in findings.pairs if pair.baseline == baseline]
    caption = (
        f"A marker is one method's gain over {method_name(baseline)} on one dataset with "
        f"{SEVERAL_OUTPUTS}. {_ABOUT_PREDICTABILITY}"
    )
    draw = partial(_draw, findings, pairs, _traits(findings))
    return Picture("gain-by-trait", "What the gain grows with", caption, draw)


def _traits(findings: Findings) -> list[Trait]:
    return [it for it in TRAITS if len(_points(findings, findings.pairs[0], it)) >= MIN_DATASETS]


def _kinds(findings: Findings, datasets: Sequence[str]) -> dict[str, set[str]]:
    """The datasets of each kind in `[report] without` that has any. A suite means all its own."""
    kinds = {
        kind: {it for it in datasets for name in names if f"{it}/".startswith(f"{name}/")}
        for kind, names in findings.manifest.report.without.items()
    }
    return {kind: members for kind, members in kinds.items() if members}


def _parts(findings: Findings, datasets: Sequence[str]) -> Iterator[tuple[str, str, list[str]]]:
    """A label, a back end and datasets. The first part is the whole."""
    records, kinds = findings.manifest.datasets, _kinds(findings, datasets)
    if len(kinds) > 1:
        kinds["any of those"] = set().union(*kinds.values())
    yield "All", ALL_BACKENDS, list(datasets)
    for kind, members in kinds.items():
        if rest := [name for name in datasets if name not in members]:
            yield f"Without {kind}", ALL_BACKENDS, rest
    for task, outputs in _TASKS.items():
        part = [name for name in datasets if records[name].task == task]
        if FEWEST_DATASETS <= len(part) < len(datasets) and records[part[0]].outputs > 1:
            yield f"With several {outputs}", ALL_BACKENDS, part
    shared = [name for name in datasets if findings.backends_of(name) == findings.backends]
    if len(findings.backends) > 1 and len(shared) >= FEWEST_DATASETS:
        yield from ((f"On {backend} alone", backend, shared) for backend in findings.backends)


def _headers(findings: Findings, first: str) -> list[Header]:
    return [Header(first, False), *(Header(pair_name(pair)) for pair in findings.pairs)]


def _points(findings: Findings, pair: Comparison, trait: Trait) -> list[tuple[float, float]]:
    """The trait and the gain, on each pooled dataset that has the trait."""
    return [
        (value, findings.contrast(pair, dataset).gain)
        for dataset in findings.pooled(pair, SEVERAL_OUTPUTS)
        if (value := trait.of(findings, pair, dataset)) > 0
    ]


def _slope_entry(findings: Findings, pair: Comparison, trait: Trait) -> Entry:
    points = _points(findings, pair, trait)
    gains = [Gain(math.log1p(-gain)) for _, gain in points]
    if len(points) < MIN_DATASETS or not (slope := trend([x for x, _ in points], gains)):
        return gain_entry(None)
    return gain_entry(SimpleNamespace(**slope.columns, verdict=slope.verdict(margin=0)))


def _draw(
    findings: Findings, pairs: Sequence[Comparison], traits: Sequence[Trait], figure: Figure
) -> None:
    keys = {}
    grid = drawing.panels(figure, [""] * len(traits), height=2.2, sharey=True)
    for axes, trait in zip(grid, traits, strict=True):
        axes.axhline(0, color=drawing.MUTED, linewidth=0.7, zorder=1)
        for pair in pairs:
            x, gain = np.reshape(_points(findings, pair, trait), (-1, 2)).T
            style = drawing.look(findings.methods, pair.method)
            (keys[method_name(pair.method)],) = axes.plot(x, 100 * gain, ls="", alpha=0.8, **style)
        drawing.log_axis(axes, "x")
        axes.set_xlabel(capitalised(trait.label))
    drawing.label_axes(figure, y=f"Gain over {method_name(pairs[0].baseline)} (%)")
    drawing.legend(figure, keys)
