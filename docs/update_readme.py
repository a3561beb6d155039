"""Rewrites the generated parts of README.md from results/breadth and results/paper."""

import re
from dataclasses import replace
from pathlib import Path

from harness import load_results
from harness.report.document import Block, Bullets, Paragraph
from harness.report.findings import Findings
from harness.report.formats.markdown import to_markdown
from harness.report.sections import answer, breakdown, replication

README = Path("README.md")


def the_answer(findings: Findings) -> list[Block]:
    return [Paragraph(" ".join(answer.sentences(findings))), breakdown.picture(findings)]


def the_papers_table(findings: Findings) -> list[Block]:
    return [replace(replication.table(findings), cautions=answer.cautions(findings))]


def main() -> None:
    text = README.read_text(encoding="utf-8")
    for name, write in {"breadth": the_answer, "paper": the_papers_table}.items():
        findings = Findings(load_results(f"results/{name}"))
        blocks = write(findings)
        if gaps := answer.gaps(findings):
            blocks.append(Bullets(gaps, warning=True))
        marked = rf"(?s)(<!-- From results/{name}, by `make report`. -->\n).*?(<!-- End. -->)"
        before, start, end, after = re.split(marked, text)
        text = f"{before}{start}\n{to_markdown(blocks, f'reports/{name}/figures')}\n{end}{after}"
    README.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
