"""Cells on their own, each with its typical winner."""

from collections.abc import Sequence

from harness.report.document import Column, Entry, Group, Row, Table
from harness.report.findings import Findings, Outcome
from harness.report.names import method_name, metric_name
from harness.report.tables.entries import SCORE_NOTE, by_dataset, score_entry
from harness.report.tables.flags import flag_notes, selection_cautions
from harness.report.wording import BLANK, duration, whole

_COLUMNS = (
    Column("Back end", numeric=False),
    Column("Method", numeric=False),
    Column("Score"),
    Column("Beta", numeric=False, secondary=True),
    Column("q", secondary=True),
    Column("λ", secondary=True),
    Column("Leaves", secondary=True),
    Column("Rounds", secondary=True),
    Column("Trees"),
)
_NOTE = f"{SCORE_NOTE} Each setting is the median, or commonest, among the splits' winners."


def scores_table(findings: Findings, outcomes: Sequence[Outcome]) -> Table:
    """The cells that are in no comparison."""
    ordered = [cell for dataset in findings.datasets for cell in findings.cells(dataset)]
    rows = ((each.cell.dataset, _row(each)) for each in ordered if each in outcomes)
    return Table(
        "Other scores" if findings.pairs else "Scores",
        _COLUMNS,
        by_dataset(findings, rows),
        (_NOTE, *flag_notes(findings, outcomes)),
        selection_cautions(outcomes),
    )


def dataset_table(findings: Findings, dataset: str) -> Table:
    outcomes = findings.cells(dataset)
    rows = tuple((*_row(each), Entry(duration(each.cpu_seconds))) for each in outcomes)
    return Table(
        f"Test {metric_name(findings.metric(dataset))} and winning settings",
        (*_COLUMNS, Column("CPU")),
        (Group(rows),),
        (f"{_NOTE} CPU time is of all searches and refits.", *flag_notes(findings, outcomes)),
        selection_cautions(outcomes),
    )


def _row(outcome: Outcome) -> Row:
    winner = outcome.winner
    return (
        Entry(outcome.cell.backend),
        Entry(method_name(outcome.cell.method)),
        score_entry(outcome),
        Entry(winner.beta or BLANK),
        Entry(whole(winner.width)),
        Entry(BLANK if winner.shrinkage is None else f"{winner.shrinkage:.3g}"),
        Entry(whole(winner.leaves)),
        Entry(whole(winner.rounds)),
        Entry(whole(winner.trees)),
    )
