"""One experiment's folder under reports/."""

from collections.abc import Mapping
from pathlib import Path

from harness.files import write_atomically
from harness.records import Results
from harness.report.document import Picture
from harness.report.findings import gather
from harness.report.formats.html import to_html
from harness.report.formats.latex import to_latex
from harness.report.formats.markdown import to_markdown
from harness.report.outline import outline
from harness.report.tables import main_tables

LEDGER = ".figures"
"""Lists the figures that we wrote, so that a user's own files beside them are never removed."""


def render(results: Results) -> dict[str, bytes]:
    """Every file of the report, by its path within the folder."""
    findings = gather(results)
    tables = main_tables(findings)
    blocks = list(outline(findings, tables))
    figures = {}
    for block in blocks:
        if isinstance(block, Picture):
            figures[f"figures/{block.name}.svg"] = block.svg
            figures[f"figures/{block.name}.pdf"] = block.pdf
    pages = {
        "index.html": to_html(results.manifest.report.title, blocks),
        "README.md": to_markdown(blocks),
        "table.md": to_markdown(tables),
        "table.tex": to_latex(tables),
        LEDGER: "".join(f"{path}\n" for path in figures),
    }
    return figures | {path: text.encode() for path, text in pages.items()}


def replace_report(folder: Path, files: Mapping[str, bytes]) -> None:
    ledger = folder / LEDGER
    written_before = ledger.read_text("ascii", "replace").splitlines() if ledger.exists() else []
    stale = set(written_before) - set(files)
    write_atomically({folder / path: content for path, content in files.items()})
    # The ledger may be someone else's, so it only picks among the files that are in figures/.
    for file in list(folder.glob("figures/*")):
        if f"figures/{file.name}" in stale:
            file.unlink()
