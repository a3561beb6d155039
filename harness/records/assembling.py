"""New studies and the cells kept from earlier runs, as one set of results."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

import pandas as pd

from harness.analysis.comparisons import Design, compare
from harness.config.experiment import Comparison, Presentation
from harness.config.plan import FLOOR
from harness.records.folder import Results
from harness.records.manifest import DatasetRecord, Manifest
from harness.records.rows import Row, failed_rows, study_rows
from harness.records.tables import SCHEMAS, of_cells
from harness.sweep.driver import Harvest
from harness.sweep.study import Study

CONTROLS = ("gb-parallel", "native")


def assemble_results(
    manifest: Manifest, studies: Sequence[Study], harvest: Harvest, earlier: Results | None
) -> Results:
    """Cells of the manifest that are not among `studies` keep their rows from `earlier`."""
    rows: dict[str, list[Row]] = defaultdict(list)
    for study in studies:
        # One failed split fails the cell: a mean over fewer splits would not be comparable.
        if study.cell.name in harvest.failures:
            new_rows = failed_rows(study)
        else:
            new_rows = study_rows(study, harvest.results[study], harvest.curves[study])
        for name, some in new_rows.items():
            rows[name] += some

    kept = {record.cell.name for record in manifest.cells} - {study.cell.name for study in studies}
    tables = {}
    for name, schema in SCHEMAS.items():
        parts = [schema.frame(rows[name])]
        parts += [of_cells(earlier[name], kept)] if earlier else []
        tables[name] = schema.arrange(pd.concat(parts))
    comparisons = compare_recorded(manifest, tables["scores"], tables["blocks"])
    return Results(manifest, **(tables | {"comparisons": comparisons}))


def compare_recorded(
    manifest: Manifest, scores: pd.DataFrame, blocks: pd.DataFrame
) -> pd.DataFrame:
    pairs = [(pair.method, pair.baseline) for pair in manifest.report.comparisons]
    return SCHEMAS["comparisons"].arrange(
        compare(scores, blocks, _designs(manifest.datasets), pairs)
    )


def with_comparisons(report: Presentation, methods: Iterable[str]) -> Presentation:
    """By default everything is compared with gb, and wb with the controls as well."""
    if report.comparisons:
        return report
    rivals = sorted(set(methods) - {FLOOR}, key=lambda name: (name != "gb", name != "wb", name))
    pairs = [(method, rivals[0]) for method in rivals[1:]]
    if rivals[:2] == ["gb", "wb"]:
        pairs += [("wb", control) for control in CONTROLS if control in rivals]
    elif rivals[:1] == ["wb"]:
        pairs = [(wb, baseline) for baseline, wb in pairs]
    comparisons = tuple(Comparison(method=method, baseline=baseline) for method, baseline in pairs)
    return report.model_copy(update={"comparisons": comparisons})


def _designs(datasets: Mapping[str, DatasetRecord]) -> dict[str, Design]:
    return {
        name: Design(
            record.design,
            fmean(split.train_rows for split in record.splits),
            fmean(split.test_rows for split in record.splits),
        )
        for name, record in datasets.items()
    }
