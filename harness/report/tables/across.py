"""Wins, ties and losses across datasets, and mean ranks."""

from collections.abc import Sequence

from harness.analysis.ranks import MIN_DATASETS
from harness.report.document import Column, Entry, Group, Row, Table
from harness.report.findings import Contrast, Findings
from harness.report.findings.across import (
    MIN_SIGNED_RANK_DATASETS,
    lean,
    on_backend,
    ranking,
)
from harness.report.findings.contrast import median, with_verdict
from harness.report.names import method_name
from harness.report.wording import BLANK, p_value, percent


def tally_table(findings: Findings) -> Table | None:
    groups = []
    for pair in findings.pairs:
        contrasts = findings.contrasts(pair)
        by_backend = (on_backend(contrasts, backend) for backend in findings.backends)
        rows = tuple(_tally(each) for each in by_backend if len(each) > 1)
        if rows and any(each.tested for each in contrasts):
            name = f"{method_name(pair.method)} against {method_name(pair.baseline)}"
            groups.append(Group(rows, name, pair.label))
    titles = ("Wins", "Ties", "Losses", "Median gain", "Signed-rank p")
    note = (
        "A win or a loss is a verdict, and a tie is an inconclusive comparison. The signed-rank "
        "test asks whether the gains lean one way across datasets. It is not adjusted, and needs "
        f"{MIN_SIGNED_RANK_DATASETS} datasets that were not selected on test."
    )
    columns = (Column("Back end", numeric=False), *map(Column, titles))
    return Table("Wins, ties and losses", columns, tuple(groups), (note,)) if groups else None


def rank_table(findings: Findings) -> Table | None:
    rankings = {backend: it for backend in findings.backends if (it := ranking(findings, backend))}
    methods = [m for m in findings.methods if any(m in it.mean_ranks for it in rankings.values())]
    rows = []
    for backend, it in rankings.items():
        ranks = (f"{it.mean_ranks[m]:.2f}" if m in it.mean_ranks else BLANK for m in methods)
        rows.append(tuple(map(Entry, (backend, str(it.datasets), *ranks))))
    titles = ("Datasets", *map(method_name, methods))
    note = (
        "Rank 1 is the lowest mean test score, however small the lead. Only datasets with a score "
        f"for every method count. A critical-difference diagram needs {MIN_DATASETS} of them."
    )
    columns = (Column("Back end", numeric=False), *map(Column, titles))
    return Table("Mean ranks", columns, (Group(tuple(rows)),), (note,)) if rows else None


def _tally(contrasts: Sequence[Contrast]) -> Row:
    test = lean(contrasts)
    failed = sum(each.failed for each in contrasts)
    counts = (len(with_verdict(contrasts, each)) for each in ("better", "inconclusive", "worse"))
    return (
        Entry(contrasts[0].place[1], (f"{failed} failed",) if failed else ()),
        *(Entry(str(count)) for count in counts),
        Entry(percent(median(each.gain for each in contrasts))),
        Entry(p_value(test.p) if test else BLANK),
    )
