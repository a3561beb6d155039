"""A paper's table, with our reproduction beside it."""

from dataclasses import replace

from harness.config.experiment import Comparison, Published
from harness.report.document import Column, Entry, Row, Table
from harness.report.findings import Contrast, Findings, Outcome
from harness.report.names import method_name
from harness.report.tables.entries import by_dataset, gain_entry, score_entry
from harness.report.tables.flags import flag_notes, selection_cautions
from harness.report.wording import BLANK, number, percent, whole


def replicated_pair(findings: Findings) -> Comparison | None:
    """WB against GB, when this experiment sets out to reproduce published figures for them."""
    if findings.manifest.report.published and not findings.steps:
        for pair in findings.pairs:
            if (pair.method, pair.baseline) == ("wb", "gb"):
                return pair
    return None


def published_table(findings: Findings, pair: Comparison) -> Table:
    contrasts = findings.contrasts(pair)
    outcomes = [outcome for each in contrasts for outcome in (each.method, each.baseline)]
    half = (
        Column("Beta", numeric=False, secondary=True),
        Column("q", secondary=True),
        Column(method_name(pair.method)),
        Column(method_name(pair.baseline)),
        Column("Gain"),
    )
    halves = [replace(column, span=span) for span in ("Published", "Reproduced") for column in half]
    note = (
        "Lower is better, and gain is 1 − WB / GB. Where there are several splits or seeds, a "
        "reproduced score is their mean ± standard deviation, with a typical winner's beta kind "
        "and width q."
    )
    if any(each.tested for each in contrasts):
        note += " A gain has its unadjusted 95% interval, and bold marks a verdict."
    return Table(
        "The published table and its reproduction",
        (Column("Back end", numeric=False), *halves),
        by_dataset(findings, ((each.place[0], _row(findings, each)) for each in contrasts)),
        (note, *flag_notes(findings, outcomes)),
        selection_cautions(outcomes),
    )


def repeated_and_published(findings: Findings) -> list[tuple[Outcome, Published]]:
    """The cells that ran on several random splits and have a published figure."""
    return [
        (outcome, figure)
        for dataset in findings.datasets
        if findings.manifest.datasets[dataset].design != "fixed"
        for outcome in findings.cells(dataset)
        if len(outcome.values) > 1 and (figure := findings.published(*outcome.cell.name))
    ]


def _row(findings: Findings, contrast: Contrast) -> Row:
    wb, gb = contrast.method, contrast.baseline
    their_wb, their_gb = findings.published(*wb.cell.name), findings.published(*gb.cell.name)
    return (
        Entry(wb.cell.backend),
        Entry((their_wb and their_wb.beta) or BLANK),
        Entry(whole(their_wb.width if their_wb else None)),
        Entry(number(their_wb.value) if their_wb else BLANK),
        Entry(number(their_gb.value) if their_gb else BLANK),
        Entry(percent(findings.published_gain(*contrast.place))),
        Entry(wb.winner.beta or BLANK),
        Entry(whole(wb.winner.width)),
        score_entry(wb, bold=contrast.verdict == "better"),
        score_entry(gb, bold=contrast.verdict == "worse"),
        gain_entry(contrast),
    )
