"""A paper's figures beside ours."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from harness.config.experiment import Comparison, Published
from harness.config.plan import FLOOR
from harness.report import drawing
from harness.report.document import Block, Bullets, Entry, Header, Picture, ReportTable
from harness.report.findings import CellSummary, Findings
from harness.report.sections import scores
from harness.report.sections.method import glossary
from harness.report.wording import counted, method_name, number, percent

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Replayed = tuple[CellSummary, Published]


def section(findings: Findings) -> Iterator[Block]:
    if not replicated_pair(findings):
        return
    replayed = [
        (each, figure)
        for each in findings.fitted()
        if each.values() and (figure := findings.published(*each.cell.name))
    ]
    fixed = [it for it in replayed if it[0].dataset.design == "fixed"]
    random = [it for it in replayed if it not in fixed and len(it[0].values()) > 1]
    yield Bullets(list(_distances(fixed, random)))
    if random:
        caption = "Each marker is our score on one random split."
        draw = partial(_draw_range, findings, random)
        yield Picture("published-range", "Published figures among our splits", caption, draw)
    if set(findings.methods) - {"wb", "gb"}:
        yield scores.table(findings)


def replicated_pair(findings: Findings) -> Comparison | None:
    """WB against GB, when this experiment sets out to reproduce published figures for them."""
    if not findings.manifest.report.published or findings.steps:
        return None
    return next((it for it in findings.pairs if (it.method, it.baseline) == ("wb", "gb")), None)


def table(findings: Findings) -> ReportTable | None:
    if (pair := replicated_pair(findings)) is None:
        return None

    def entries(dataset: str, backend: str) -> Iterator[Entry]:
        ours = findings.cells_of(dataset, "wb", backend)
        theirs = findings.published(*ours[0].cell.name) if len(ours) == 1 else None
        winner = ours[0].winners[0] if len(ours) == 1 and ours[0].winners else None
        yield Entry(number(findings.published_score(dataset, "gb", backend)))
        yield Entry(number(findings.published_score(dataset, "wb", backend)), _shape(theirs))
        yield Entry(percent(findings.published_gain(dataset, backend)))
        yield scores.score_entry(findings.cells_of(dataset, "gb", backend))
        yield replace(scores.score_entry(ours), aside=_shape(winner))
        yield scores.gain_entry(findings.contrast(pair, dataset, backend))
        yield scores.score_entry(findings.cells_of(dataset, FLOOR, backend))

    rows = scores.dataset_rows(findings, entries)
    titles = [f"{whose} {what}" for whose in ("Paper's", "Our") for what in ("GB", "WB", "gain")]
    caption = [
        glossary(findings, ("gb", "wb")),
        scores.about_gains(findings, "WB", "GB"),
        scores.about_backends(findings),
        "Beside WB's score are the matrix that mixes its trees (R is random, I begins with an "
        "identity, n normalises) and the trees in a round; ours are from the first split.",
        "The floor is a constant prediction.",
    ]
    headers = [Header("Dataset", False), *map(Header, titles), Header("Floor")]
    title = f"Test {findings.loss_label(findings.datasets)}, as published and as reproduced"
    notes = scores.notes(findings, rows)
    return ReportTable("published", title, " ".join(caption), headers, rows, notes)


def _shape(winner: Any) -> str:
    """Of a published figure or a trial."""
    return " ".join(str(it) for it in (winner.beta, winner.width) if it) if winner else ""


def _distances(fixed: Sequence[Replayed], random: Sequence[Replayed]) -> Iterator[str]:
    # Error rates only: a distance in RMSE has its own unit on each dataset.
    rates = [(ours, theirs) for ours, theirs in fixed if ours.dataset.headline == "error"]
    if distances := [abs(ours.mean() - theirs.value) for ours, theirs in rates]:
        yield (
            f"On fixed splits, which are the paper's own, our {counted(len(rates), 'error rate')} "
            f"lie within {number(max(distances))} of the published ones."
        )
    if random:
        inside = sum(min(a.values()) <= b.value <= max(a.values()) for a, b in random)
        yield (
            f"On random splits, {inside} of {counted(len(random), 'published figure')} lie within "
            "the range of ours."
        )


def _draw_range(findings: Findings, replayed: Sequence[Replayed], figure: Figure) -> None:
    datasets = list(dict.fromkeys(theirs.dataset for _, theirs in replayed))
    rows = list(dict.fromkeys((theirs.backend, theirs.method) for _, theirs in replayed))
    labels = [drawing.wrapped(f"{method_name(method)}, {backend}", 1.6) for backend, method in rows]
    height = drawing.row_height(labels) * len(rows) + 0.3
    grid = drawing.panels(figure, datasets, height=height, beside=1.2, sharey=True)
    for ours, theirs in replayed:
        axes, y = grid[datasets.index(theirs.dataset)], rows.index((theirs.backend, theirs.method))
        style = drawing.look(findings.methods, theirs.method)
        axes.plot(ours.values(), [y] * len(ours.values()), linewidth=0.6, **style)
        (mark,) = axes.plot(theirs.value, y, "x", color=drawing.INK, markersize=6)
        axes.set_xlabel(f"Test {findings.metric_label(theirs.dataset)}")
    drawing.label_rows(grid, labels)
    drawing.legend(figure, {"published": mark})
