"""Rewrites the generated parts of README.md from results/breadth and results/paper."""

import re
from dataclasses import replace
from pathlib import Path

from harness import load_results
from harness.config.plan import Request, make_plan
from harness.report.document import Block, Bullets, Paragraph
from harness.report.findings import Findings
from harness.report.formats.markdown import to_markdown
from harness.report.sections import answer, breakdown, replication
from harness.report.wording import listed

README = Path("README.md")


def the_answer(findings: Findings) -> list[Block]:
    blocks: list[Block] = [Paragraph(" ".join(answer.sentences(findings)))]
    planned = make_plan(findings.manifest.name, None, Request()).entries
    if waiting := [name for name in planned if name not in findings.datasets]:
        blocks.append(Paragraph(f"The study is not complete: {listed(waiting)} are still to run."))
    return [*blocks, breakdown.picture(findings)]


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
