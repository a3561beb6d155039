"""The report's sections, in order. A new one is a function that yields blocks, and a line here."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from harness.report.document import Block, Bullets, Heading, Paragraph, Picture, ReportTable
from harness.report.findings import Findings
from harness.report.sections import (
    answer,
    audit,
    breakdown,
    cost,
    method,
    replication,
    scores,
    settings,
    shrinkage,
    sweeps,
    verdicts,
)

# A section with nothing to say yields nothing, and gets no heading.
SECTIONS: dict[str, Callable[[Findings], Iterable[Block | None]]] = {
    "Each step of the audit": audit.section,
    "Against the published figures": replication.section,
    "Verdicts": verdicts.section,
    "Where the gain is": breakdown.section,
    "What each setting does": sweeps.section,
    "Shrinkage against the number of trees": shrinkage.section,
    "What accuracy costs": cost.section,
    "Winning settings": settings.section,
    "Method": method.section,
    "Data and provenance": method.provenance,
}


def outline(findings: Findings) -> list[Block]:
    """The answer, one figure and one table; then the sections."""
    sections = {title: _shown(findings, write(findings)) for title, write in SECTIONS.items()}
    picture = audit.picture(findings) or verdicts.picture(findings)
    if picture is None or findings.is_about_settings:
        pictures = (it for blocks in sections.values() for it in blocks if isinstance(it, Picture))
        picture = next(pictures, None)
    opening = [
        Heading(findings.manifest.report.title, level=1),
        *_answer(findings),
        picture,
        _opening_table(findings),
        *map(Paragraph, findings.manifest.report.notes),
    ]
    blocks = _shown(findings, opening)
    for title, section in sections.items():
        if rest := [block for block in section if block is not picture]:
            blocks += [Heading(title), *rest]
    return blocks


def main_tables(findings: Findings) -> list[ReportTable]:
    """The tables of table.md, the terminal and a notebook."""
    gains = verdicts.gains_table(findings), verdicts.pooled_table(findings)
    return _shown(findings, [_opening_table(findings), *gains])


def paper_tables(findings: Findings) -> list[ReportTable]:
    """The tables of table.tex."""
    gains = verdicts.gains_table(findings), verdicts.pooled_table(findings)
    return _shown(
        findings, [scores.table(findings, ranked=True), replication.table(findings), *gains]
    )


def summary(findings: Findings) -> list[Block]:
    return [*main_tables(findings), *_shown(findings, _answer(findings))]


def _answer(findings: Findings) -> list[Block]:
    sentences = audit.sentences(findings) or answer.sentences(findings)
    return [Paragraph(" ".join(sentences), lead=True), Bullets(answer.gaps(findings), warning=True)]


def _opening_table(findings: Findings) -> ReportTable | None:
    return replication.table(findings) or scores.table(findings)


def _shown[BlockT: Block](findings: Findings, blocks: Iterable[BlockT | None]) -> list[BlockT]:
    """Without what is empty. Every table passes through here, and so gets every caution."""
    cautions = answer.cautions(findings)
    return [
        replace(block, cautions=cautions) if isinstance(block, ReportTable) else block
        for block in blocks
        if block is not None
        if not (isinstance(block, Bullets) and not block.items)
        if not (isinstance(block, ReportTable) and not block.rows)
    ]
