"""The report's tables, one kind to a file."""

from harness.report.document import Table
from harness.report.findings import Findings
from harness.report.tables.audit import audit_table
from harness.report.tables.comparison import comparison_table
from harness.report.tables.published import published_table, replicated_pair
from harness.report.tables.scores import scores_table


def main_tables(findings: Findings) -> list[Table]:
    """The tables of table.md, table.tex and the terminal. Every cell is in at least one."""
    tables = [audit_table(findings)] if findings.steps else []
    for pair in findings.pairs:
        if pair == replicated_pair(findings):
            tables.append(published_table(findings, pair))
        elif not pair.label:
            tables.append(comparison_table(findings, pair))

    compared = {
        outcome
        for pair in findings.pairs
        for contrast in findings.contrasts(pair)
        for outcome in (contrast.method, contrast.baseline, findings.floor(*contrast.place))
    }
    if others := [outcome for outcome in findings.outcomes.values() if outcome not in compared]:
        tables.append(scores_table(findings, others))
    return tables
