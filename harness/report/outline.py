"""The order of the report: the answer, the table, each dataset, then how it was made."""

from collections.abc import Iterator, Sequence

from harness.report.document import Block, Bullets, Heading, Paragraph, Table
from harness.report.figures import dataset_pictures, overview_pictures
from harness.report.findings import Findings
from harness.report.prose import method
from harness.report.prose.dataset import description, remarks
from harness.report.prose.summary import glossary, summary
from harness.report.prose.warnings import data_notes, gaps
from harness.report.tables.across import rank_table, tally_table
from harness.report.tables.differences import differences_table
from harness.report.tables.flags import selection_cautions
from harness.report.tables.scores import dataset_table
from harness.report.tables.sources import sources_table


def outline(findings: Findings, main_tables: Sequence[Table]) -> Iterator[Block]:
    for block in _sections(findings, main_tables):
        if block is not None and not (isinstance(block, Bullets) and not block.items):
            yield block


def _sections(findings: Findings, main_tables: Sequence[Table]) -> Iterator[Block | None]:
    headline, *points = summary(findings)
    yield Heading(findings.manifest.report.title, level=1)
    yield Bullets((*gaps(findings), *selection_cautions(findings.outcomes.values())), warning=True)
    yield Paragraph(headline, lead=True)
    yield Bullets(tuple(points))
    yield from map(Paragraph, findings.manifest.report.notes)
    if small_print := " ".join((*glossary(findings), *data_notes(findings))):
        yield Paragraph(small_print)

    if findings.datasets:
        yield Heading("Results")
        yield from main_tables
        yield from overview_pictures(findings)
        yield tally_table(findings)
        yield rank_table(findings)
        yield Heading("Datasets")
    for dataset in findings.datasets:
        yield Heading(dataset, level=3)
        yield Paragraph(description(findings.manifest.datasets[dataset]))
        yield dataset_table(findings, dataset)
        yield Bullets(tuple(remarks(findings, dataset)))
        yield differences_table(findings, dataset)
        yield from dataset_pictures(findings, dataset)

    yield Heading("Method")
    yield Bullets((*method.methods(findings), *method.statistics(findings)))
    yield Heading("Provenance")
    yield sources_table(findings)
    yield Bullets(tuple(method.environment(findings)))
