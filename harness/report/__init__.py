"""Tables, prose and figures, from results/ alone. docs/report.md says how to read them.

findings/ indexes the results; tables/, prose/ and figures/ turn findings into the blocks of
document.py; outline.py puts the blocks in order; formats/ spells and escapes them.
"""

from pathlib import Path

from harness.records import Results


def write_report(results: Results, folder: Path) -> None:
    """Write index.html, README.md, table.md, table.tex and figures/ into `folder`."""
    # Imported here, so that printing a table in the terminal does not pay for matplotlib.
    from harness.report.folder import render, replace_report

    replace_report(folder, render(results))
