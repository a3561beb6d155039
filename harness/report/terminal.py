"""The summary that ends a run, in the terminal."""

from rich.console import Console

from harness.records import Results
from harness.report.findings import gather
from harness.report.formats.console import plain, print_table
from harness.report.prose.summary import summary
from harness.report.prose.warnings import data_notes, gaps
from harness.report.tables import main_tables


def print_summary(results: Results, console: Console) -> None:
    """The main tables and the headline; then what is missing, where it stays on the screen."""
    findings = gather(results)
    for table in main_tables(findings):
        console.print()
        print_table(console, table)
    console.print()
    for line in (summary(findings)[0], *data_notes(findings)):
        console.print(plain(console, line))
    for gap in gaps(findings):
        console.print(plain(console, gap, "red"))
