"""An audit: the same question asked in steps, each with a comparison of its own."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from harness.config.experiment import Comparison
from harness.records.comparing import pool_over
from harness.report import drawing
from harness.report.document import Block, Bullets, Picture
from harness.report.findings import Findings, mean_gain
from harness.report.sections import answer, verdicts
from harness.report.sections.method import glossary
from harness.report.wording import capitalised, change, listed, percent, ratio

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class StepGain:
    """Over one group of datasets. A step with no valid test has no interval."""

    gain: float
    gain_low: float = math.nan
    gain_high: float = math.nan
    verdict: str = "inconclusive"


def section(findings: Findings) -> Iterator[Block | None]:
    if findings.steps:
        yield verdicts.gains_table(findings)
        yield verdicts.pooled_table(findings)
        last = findings.steps[-1]
        yield Bullets([*verdicts.left_out(findings), *verdicts.attribution(findings, last)])


def sentences(findings: Findings) -> list[str]:
    """One for each group of datasets, and one for the refits on all rows; none if no audit."""
    groups = audited(findings)
    texts = [
        _about_group(findings, group, names, not i)
        for i, (group, names) in enumerate(groups.items())
    ]
    return [*texts, *_full_size_refits(findings)] if texts else []


def audited(findings: Findings) -> dict[str, list[str]]:
    """By group, the datasets with a gain at every step, so that the steps can be compared."""
    groups = {}
    for group in findings.groups if findings.steps else ():
        last = findings.steps[-1]
        complete = [
            dataset
            for dataset in findings.pooled(last, group) or findings.compared(last, group)
            if all(
                (row := findings.contrast(step, dataset)) and math.isfinite(row.gain)
                for step in findings.steps
            )
        ]
        if complete:
            groups[group] = complete
    return groups


def step_gains(findings: Findings, group: str, datasets: Sequence[str]) -> list[StepGain]:
    pooled, gains = pool_over(findings.results, datasets), []
    for step in findings.steps:
        row = verdicts.pooled_row(pooled, step, group)
        if row and row.datasets == len(datasets):
            gains.append(StepGain(row.gain, row.gain_low, row.gain_high, row.verdict))
        else:
            gains.append(StepGain(mean_gain(findings.contrast(step, it).gain for it in datasets)))
    return gains


def picture(findings: Findings) -> Picture | None:
    if not (groups := audited(findings)):
        return None
    datasets = [name for names in groups.values() for name in names]
    named = {word for step in findings.steps for word in step.label.split()}
    caption = [
        f"The gain is the share by which WB lowers the {findings.loss_label(datasets)} of the GB "
        "that it meets at that step, with its 95% interval where a test is valid.",
        "Small dots are single datasets, and a filled square is a clear gain or loss.",
        glossary(findings, [method for method in findings.methods if method in named]),
    ]
    if subsampled := _subsampled(findings, datasets):
        caption.append(f"Our steps use a subsample of {listed(subsampled)}.")
    draw = partial(_draw, findings, groups)
    return Picture("gain-by-step", "The gain at each step", " ".join(filter(None, caption)), draw)


def _about_group(findings: Findings, group: str, datasets: Sequence[str], is_first: bool) -> str:
    gains, last = step_gains(findings, group, datasets), findings.steps[-1]
    loss = f"test {findings.loss_label(datasets)}"
    subject = f"the {loss} of wide boosting (WB)" if is_first else f"WB's {loss}"
    than = " than that of gradient boosting (GB)" if is_first else ""
    course = f"{change(gains[0].gain)}{than}"
    if len(gains) > 1:
        course += f" at the audit's first step and {change(gains[-1].gain)} at its last"
    reading = {
        "inconclusive": "this neither shows nor rules out a gain",
        "better": "this is a clear gain",
        "worse": "this is a clear loss",
        "equivalent": f"this is within {findings.margin} of no gain",
    }[gains[-1].verdict]
    return (
        f"{answer.place(datasets, group)}, {subject} is {course}{answer.interval(gains[-1])}"
        f"{answer.price(findings, last, datasets)}; "
        f"{'no test is valid' if math.isnan(gains[-1].gain_low) else reading}."
    )


def _full_size_refits(findings: Findings) -> Iterator[str]:
    """Of the datasets that ran given settings on all the rows of one that the steps subsample."""
    records = findings.manifest.datasets
    whole = {
        name: part
        for name in findings.datasets
        for part in _subsampled(findings, findings.datasets)
        if records[name].source == records[part].source and not _subsampled(findings, [name])
        if all(each.given for each in findings.fitted() if each.cell.dataset == name)
    }
    pairs = [pair for pair in findings.pairs if set(whole) <= set(findings.compared(pair))]
    if whole and pairs:
        claims = [_refit(findings, pair, list(whole)) for pair in pairs]
        whose = "the published winners" if findings.manifest.report.published else "given settings"
        yield (
            f"The steps use a subsample of {listed(whole.values())}; on all their rows, single "
            f"untested refits of {whose} put WB's {findings.loss_label(whole)} {listed(claims)}."
        )


def _refit(findings: Findings, pair: Comparison, datasets: Sequence[str]) -> str:
    gain = mean_gain(findings.contrast(pair, dataset).gain for dataset in datasets)
    trees = ratio(findings.cost_ratio(pair, datasets, "trees"))
    return f"{change(gain)} with {trees} times GB's trees"


def _subsampled(findings: Findings, datasets: Sequence[str]) -> list[str]:
    records = findings.manifest.datasets
    return [name for name in datasets if records[name].rows_used < records[name].rows]


def _draw(findings: Findings, groups: dict[str, list[str]], figure: Figure) -> None:
    published = bool(findings.manifest.report.published)
    labels = ["As published"] * published + [step.label for step in findings.steps]
    labels = [drawing.wrapped(label, 2.4) for label in labels]
    titles = [f"{capitalised(group)}: {listed(names, most=4)}" for group, names in groups.items()]
    height = drawing.row_height(labels, 0.36) * len(labels)
    grid = drawing.panels(figure, titles, height=height, beside=1.4, sharey=True)
    style = drawing.look(findings.methods, findings.steps[-1].method) | {"markersize": 5}
    for axes, (group, datasets) in zip(grid, groups.items(), strict=True):
        gains = step_gains(findings, group, datasets)
        singles = [[findings.contrast(step, it).gain for it in datasets] for step in findings.steps]
        if published:
            singles.insert(0, [findings.published_gain(dataset) for dataset in datasets])
            gains.insert(0, StepGain(mean_gain(singles[0])))
        verdicts.gain_axis(axes, gains, [gain for row in singles for gain in row])
        for y, (row, gain) in enumerate(zip(singles, gains, strict=True)):
            x = [100 * single for single in row]
            axes.plot(x, [y + 0.25] * len(x), ".", color=drawing.MUTED, markersize=3)
            if math.isfinite(gain.gain):
                axes.text(100 * gain.gain, y - 0.15, percent(gain.gain), ha="center", size=7)
        verdicts.draw_intervals(axes, [(y + 0.05, gain) for y, gain in enumerate(gains)], style)
        axes.set_xlabel("Gain (%)")
    drawing.label_rows(grid, labels)
