"""Grids: the test score against the settings that a grid varies, with all else fixed."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from harness.records.comparing import grid_bands
from harness.records.tables import SCHEMAS
from harness.report import drawing
from harness.report.document import Block, Paragraph, Picture
from harness.report.findings import SEVERAL_OUTPUTS, Findings, geometric_mean, mean_gain
from harness.report.sections.method import full_name
from harness.report.wording import (
    change,
    counted,
    file_stem,
    listed,
    method_name,
    number,
    ratio,
    setting_name,
)

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_LINES = 6
_MOST_TICKS = 6
_IN_WORDS = {
    "width": "the width (the trees grown in a round, for each output)",
    "shrinkage": "the shrinkage (the size of each round's step)",
    "leaves": "the leaves of a tree",
}


def section(findings: Findings) -> Iterator[Block]:
    grids = _grids(findings)
    if grids:
        yield Paragraph(
            "Each figure varies what it names and fixes the other settings. Validation rows choose "
            "the number of rounds, and test rows give the score."
        )
    for settings, points in grids.items():
        if len(settings) == 2:
            across, other = sorted(settings, key=lambda name: -points[name].nunique())
            if points[other].nunique() <= _MOST_LINES:
                yield _lines(findings, points, across, other)
            yield _heat_map(findings, points, across, other)
        else:
            for across in settings:
                yield _lines(findings, points, across, over=[it for it in settings if it != across])


def lessons(findings: Findings) -> Iterator[str]:
    """For each setting that is a number, what the step from its least to its greatest does."""
    for settings, points in _grids(findings).items():
        methods = list(points["method"].unique())
        # Where a control shares the figure, the lesson is that of wide boosting.
        method = next((it for it in methods if _bases(findings).get(it, it) == "wb"), methods[0])
        own = points[points["method"] == method]
        for setting in settings:
            if _is_number(own[setting]):
                yield from _lesson(findings, own, setting)


def _lesson(findings: Findings, points: pd.DataFrame, setting: str) -> Iterator[str]:
    # With one output, width mixes nothing, so a mean over both groups would describe neither.
    has_several = points["dataset"].map(findings.group) == SEVERAL_OUTPUTS
    only_several = setting == "width" and has_several.any()
    points = points[has_several] if only_several else points
    gains, trees, best = {}, [], []
    for dataset, own in points.groupby("dataset", sort=False):
        means = own.groupby(setting)[["value", "trees"]].mean()
        losses = means["value"].map(partial(findings.loss, str(dataset)))
        if len(losses) > 1 and (losses > 0).all():
            gains[str(dataset)] = 1 - losses.iloc[-1] / losses.iloc[0]
            trees.append(means["trees"].iloc[-1] / max(means["trees"].iloc[0], 1))
            best.append(losses.idxmin())
    if not gains:
        return
    method = points["method"].iloc[0]
    name = full_name(_bases(findings).get(method, method))
    low, high = map(_value_label, points[setting].agg(["min", "max"]))
    kind = " with several outputs" if only_several else ""
    where = f"On average over {counted(len(gains), 'dataset')}{kind}"
    span = listed(map(_value_label, (min(best), max(best))), joint="to")
    cost = geometric_mean(trees)
    yield (
        f"{where if len(gains) > 1 else f'On {listed(gains)}'}, raising "
        f"{_IN_WORDS.get(setting, setting_name(setting))} from {low} to {high} makes the test "
        f"{findings.loss_label(gains)} of {name} {change(mean_gain(gains.values()))}"
        f"{'' if math.isnan(cost) else f', with {ratio(cost)} times the trees'}; the best value is "
        f"{span}{', depending on the dataset' if len(set(best)) > 1 else ''}."
    )


def _bases(findings: Findings) -> dict[str, str]:
    return {it.cell.method: it.cell.base for it in findings.fitted() if not it.cell.estimator}


def _grids(findings: Findings) -> dict[tuple[str, ...], pd.DataFrame]:
    """The points of every grid, by the settings that it varies. Width becomes q / d."""
    grid, parts = findings.results.grid, defaultdict(list)
    for dataset in (name for name in findings.datasets if name in set(grid["dataset"])):
        points = grid_bands(findings.results, dataset).assign(dataset=dataset)
        if "width" in points:
            outputs = findings.manifest.datasets[dataset].outputs
            points["width"] = points["width"].astype(float) / outputs
        settings = [name for name in SCHEMAS["grid"].settings(grid) if name in points]
        for method in (*findings.methods, *sorted(set(points["method"]) - set(findings.methods))):
            own = points[points["method"] == method]
            if varied := tuple(name for name in settings if own[name].notna().any()):
                named = {it: own[it].map(_value_label) for it in varied if not _is_number(own[it])}
                scored = own.assign(**named).dropna(subset="value")
                parts[varied].append(_with_paired_band(findings, scored))
    grids = {settings: pd.concat(frames, ignore_index=True) for settings, frames in parts.items()}
    return {settings: points for settings, points in grids.items() if len(points)}


def _with_paired_band(findings: Findings, points: pd.DataFrame) -> pd.DataFrame:
    """Turns the gain's interval into scores. It leaves out the noise that all points share."""
    rows = []
    for row in points.to_dict("records"):
        reference = findings.cells.get((row["dataset"], row["backend"], row["reference"]))
        level = reference.mean() if reference else math.nan
        perfect = findings.manifest.metrics[row["metric"]].perfect or 0.0
        low, high = (
            perfect + (level - perfect) * (1 - row[f"gain_{end}"]) for end in ("high", "low")
        )
        rows.append(row | {"low": low, "high": high, "level": level})
    return pd.DataFrame(rows, columns=[*points.columns, "level"])


def _lines(
    findings: Findings,
    points: pd.DataFrame,
    across: str,
    by: str = "method",
    over: Sequence[str] = (),
) -> Picture:
    """A line for each value of `by`, averaged `over` any other settings."""
    name, title = f"loss-against-{file_stem(across)}", f"The score against {setting_name(across)}"
    if by != "method":
        name, title = f"{name}-by-{file_stem(by)}", f"{title}, by {setting_name(by)}"
    if over:
        name += f"-over-{'-'.join(map(file_stem, over))}"
        note = f"Averaged over the grid's {listed(map(setting_name, over))}."
        groups = points.groupby(["dataset", "backend", by, across], as_index=False, sort=False)
        points = groups["value"].mean().assign(low=math.nan, high=math.nan, level=math.nan)
    else:
        references = listed(map(method_name, points["reference"].dropna()), joint="or")
        note = (
            f"The dashed line is the score of the best settings found for {references}, and a band "
            "is the 95% interval of the difference from it."
        )
    draw = partial(_draw_lines, findings, points, across, by)
    return Picture(name, title, f"{_about(across, by)} {note}".strip(), draw)


def _heat_map(findings: Findings, points: pd.DataFrame, across: str, up: str) -> Picture:
    return Picture(
        f"loss-over-{file_stem(across)}-and-{file_stem(up)}",
        f"The score over {setting_name(across)} and {setting_name(up)}",
        f"{_about(across, up)} Lighter is better, and each panel's best is in bold.".strip(),
        partial(_draw_heat_map, findings, points, across, up),
    )


def _about(*settings: str) -> str:
    meanings = {
        "width": "The width q is the trees grown in a round, and d is the number of outputs. "
        "gb-parallel, where shown, grows as many trees but never mixes them.",
        "shrinkage": "The shrinkage λ scales the step that each round takes.",
    }
    return " ".join(meanings[setting] for setting in settings if setting in meanings)


def _axis_label(setting: str) -> str:
    return "Width q / d" if setting == "width" else setting_name(setting, as_title=True)


def _is_number(values: pd.Series) -> bool:
    return values.convert_dtypes().dtype.kind in "if" and bool(values.notna().all())


def _value_label(value: Any) -> str:
    if pd.isna(value):  # a choice of None is an empty field
        return "None"
    return (
        f"{value:.3g}"
        if isinstance(value, float) and not value.is_integer()
        else str(value).removesuffix(".0")
    )


def _panels(
    findings: Findings, figure: Figure, points: pd.DataFrame, by_method: bool, columns: int
) -> list[tuple[Axes, pd.DataFrame]]:
    """One for each dataset and back end and, if asked and there are several, each method."""
    keys = ["dataset", *(["backend"] if len(findings.backends) > 1 else [])]
    keys += ["method"] if by_method and points["method"].nunique() > 1 else []
    parts = list(points.groupby(keys, sort=False))
    titles = [", ".join(map(str, names)) for names, _ in parts]
    grid = drawing.panels(figure, titles, columns, height=1.45 if len(parts) > 2 else 2.0)
    return list(zip(grid, (part for _, part in parts), strict=True))


def _draw_lines(
    findings: Findings, points: pd.DataFrame, across: str, by: str, figure: Figure
) -> None:
    values = sorted(points[by].unique())
    keys: dict[str, Artist] = {}
    columns = 4 if len(findings.backends) == 2 else 3
    for axes, part in _panels(findings, figure, points, by != "method", columns):
        is_number = _is_number(part[across])
        ticks = sorted(part[across].astype(float if is_number else str).unique())
        lines = []
        for value, line in part.sort_values(across).groupby(by, sort=True):
            if by == "method":
                label, style = method_name(str(value)), _look(findings, str(value), values)
            else:
                label = f"{_axis_label(by)} = {_value_label(value)}"
                style = {"color": drawing.shades(len(values))[values.index(value)], "marker": "o"}
            x = [float(it) if is_number else ticks.index(str(it)) for it in line[across]]
            (keys[label],) = axes.plot(x, line["value"], markersize=3, **style)
            lines.append((x, line, style["color"]))
        drawing.log_axis(axes, "y")
        for x, line, colour in lines:
            axes.fill_between(x, line["low"], line["high"], color=colour, alpha=0.15, linewidth=0)
        for level in part["level"].dropna().unique():
            axes.axhline(level, color=drawing.MUTED, linestyle="--", linewidth=0.8)
        _score_limits(axes, part)
        if is_number:
            drawing.log_axis(axes, "x")
            ticks = ticks[:: math.ceil(len(ticks) / _MOST_TICKS)]
            axes.set_xticks(ticks, [f"{tick:.2g}" if tick < 10 else f"{tick:g}" for tick in ticks])
        else:
            axes.set_xticks(range(len(ticks)), [drawing.wrapped(tick, 1) for tick in ticks])
    metrics = listed(map(findings.metric_label, points["dataset"]), joint="or")
    drawing.label_axes(figure, _axis_label(across), f"Test {metrics}")
    drawing.legend(figure, keys)


def _score_limits(axes: Axes, points: pd.DataFrame) -> None:
    """Room for every line, and for the bands only so far as leaves the lines readable."""
    low, high = (float(end(points[["value", "level"]])) for end in (np.nanmin, np.nanmax))
    reach = max(0.5 * (high - low), 0.01 * abs(high)) or 1.0
    bottom = np.clip(np.nanmin([low, *points["low"]]), low - reach, low - 0.1 * reach)
    top = np.clip(np.nanmax([high, *points["high"]]), high + 0.1 * reach, high + reach)
    axes.set_ylim(max(bottom, 0.7 * low) if low > 0 else bottom, top)


def _look(findings: Findings, method: str, methods: Sequence[str]) -> dict[str, Any]:
    """A grid takes the colour of the method that it varies, unless another here has it too."""
    bases = _bases(findings)
    base = bases.get(method, method)
    is_alone = [bases.get(other, other) for other in methods].count(base) == 1
    return drawing.look(findings.methods, base if is_alone else method)


def _draw_heat_map(
    findings: Findings, points: pd.DataFrame, across: str, up: str, figure: Figure
) -> None:
    columns = 2 if points[across].nunique() <= _MOST_TICKS else 1
    for axes, part in _panels(findings, figure, points, True, columns):
        table = part.pivot_table("value", up, across)
        metric = findings.manifest.metrics[part["metric"].iloc[0]]
        losses = table.to_numpy(float) * (-1 if metric.higher_is_better else 1)
        # Colours go by rank, so that one diverging corner does not wash out the rest.
        order = pd.Series(losses.flat).rank(pct=True).to_numpy().reshape(losses.shape)
        axes.pcolormesh(order, cmap="Blues", vmin=0, vmax=1.15)
        for (row, column), score in np.ndenumerate(table.to_numpy(float)):
            style: dict[str, Any] = {
                "color": "white" if order[row, column] > 0.65 else drawing.INK,
                "weight": "bold" if losses[row, column] == np.nanmin(losses) else "normal",
            }
            axes.text(
                column + 0.5, row + 0.5, number(score), ha="center", va="center", size=6.5, **style
            )
        for axis, labels in ((axes.xaxis, table.columns), (axes.yaxis, table.index)):
            axis.set_ticks(np.arange(len(labels)) + 0.5, list(map(_value_label, labels)))
    drawing.label_axes(figure, _axis_label(across), _axis_label(up))
