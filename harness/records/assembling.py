"""New studies and the cells kept from earlier runs, as one set of results."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import pandas as pd

from harness.boosting.losses import Array
from harness.config.experiment import Comparison, Presentation
from harness.config.plan import FLOOR
from harness.config.search import is_import_path
from harness.records.comparing import with_metrics, with_verdicts
from harness.records.manifest import CellRecord, Manifest
from harness.records.results import Results
from harness.records.rows import Row, grid_fits, key_row, study_rows, winner_row
from harness.records.scoring import ScoresBySplit, jackknife, measure, predictions_file
from harness.records.tables import CELL, SCHEMAS, of_cells, pack, settings_key
from harness.sweep.driver import CellName, Harvest
from harness.sweep.metrics import Metric, recorded_metrics
from harness.sweep.study import Study, StudyResult

CONTROLS = ("gb-parallel", "native")
_DERIVED = ("comparisons", "pooled")


def assemble_results(
    manifest: Manifest, studies: Sequence[Study], harvest: Harvest, earlier: Results | None
) -> Results:
    """Cells of the manifest that are not among `studies` keep their rows from `earlier`."""
    by_cell: dict[CellName, list[Study]] = defaultdict(list)
    # Every cell of a dataset is scored in whatever might head its report.
    requested = {name: {manifest.report.metric or ""} for name in manifest.datasets}
    for study in studies:
        by_cell[study.cell.name].append(study)
        requested[study.cell.dataset].add(study.tune_on)
    for record in manifest.cells:
        # A kept cell's settings are known to be those of the user's own file. Its `tuned_on` is
        # only a manifest's word, on which nothing is imported.
        cell, tuned = record.cell, record.tuned_on
        requested[cell.dataset].add(cell.selection.tuning_name if is_import_path(tuned) else tuned)

    new, records = _NewCells(), []
    recorded = _kept_records(earlier.manifest, manifest.environment.cpu) if earlier else {}
    for record in manifest.cells:
        own, wanted = by_cell.get(record.cell.name), requested[record.cell.dataset] - {""}
        records.append(new.add(record, own, harvest, wanted) if own else recorded[record.cell.name])

    kept = {record.cell.name for record in records} - by_cell.keys()
    tables = {}
    for name, schema in SCHEMAS.items():
        parts = [schema.frame(new.rows[name])]
        parts += [_kept_rows(earlier, name, kept)] if earlier and name not in _DERIVED else []
        tables[name] = schema.arrange(pd.concat(parts, ignore_index=True))
    described = earlier.manifest.metrics if earlier else {}
    manifest = manifest.model_copy(update={"cells": tuple(records), "metrics": described})
    manifest = with_metrics(manifest, tables["scores"], new.metrics)
    return with_verdicts(Results(manifest, **tables, unsaved_predictions=new.predictions))


@dataclass
class _NewCells:
    """Gathers the rows and files of the cells that this run computed."""

    rows: dict[str, list[Row]] = field(default_factory=lambda: defaultdict(list))
    predictions: dict[str, bytes] = field(default_factory=dict)
    metrics: list[Metric] = field(default_factory=list)

    def add(
        self, record: CellRecord, studies: list[Study], harvest: Harvest, requested: set[str]
    ) -> CellRecord:
        first = studies[0]
        metrics = recorded_metrics(first.method, sorted(requested))
        self.metrics += metrics
        record = record.model_copy(update={"tuned_on": first.tune_on})
        # One failed split fails the cell: a mean over fewer splits would not be comparable.
        if first.cell.name in harvest.failures:
            failed = {"selected_on": first.cell.selection.select_on, "status": "failed"}
            self.rows["scores"] += [
                key_row(study) | failed | {"metric": metric.name}
                for study in studies
                for metric in metrics
            ]
            return record

        finished = [(study, harvest.results[study]) for study in studies]
        scores = {}
        for study, result in finished:
            assert result.test.scores is not None
            scores[study.split] = result.test.scores
            self._score("scores", winner_row(study, result), study, result.test.scores, metrics)
            for table, rows in study_rows(study, result).items():
                self.rows[table] += rows
        self.rows["blocks"] += _block_rows(key_row(first), first, scores, metrics)
        self._add_grid(finished, metrics, requested)
        name, self.predictions[name] = predictions_file(first.cell, first.problem, scores)
        return record.model_copy(update={"predictions": name})

    def _add_grid(
        self, finished: list[tuple[Study, StudyResult]], metrics: list[Metric], requested: set[str]
    ) -> None:
        combinations: dict[tuple[str, str], dict[int, Array]] = defaultdict(dict)
        for study, result in finished:
            for row, scores in grid_fits(study, result):
                self._score("grid", row, study, scores, metrics)
                settings = {k: v for k, v in row.items() if k not in SCHEMAS["grid"].dtypes}
                combinations[row["method"], settings_key(settings)][study.split] = scores
        # Bands are drawn for the headline alone, and blocks are the bulk of a grid's record.
        first = finished[0][0]
        candidates = [metric for metric in metrics if metric.name in requested]
        for (method, name), by_split in combinations.items():
            key = key_row(first) | {"method": method, "settings": name}
            self.rows["blocks"] += _block_rows(key, first, by_split, candidates)

    def _score(
        self, table: str, row: Row, study: Study, scores: Array, metrics: list[Metric]
    ) -> None:
        names = (metric.name for metric in metrics)
        values = measure(study.problem, study.method, study.split, scores, names)
        self.rows[table] += [row | {"metric": name, "value": v} for name, v in values.items()]


def _block_rows(
    key: Row, study: Study, scores: ScoresBySplit, metrics: Iterable[Metric]
) -> Iterator[Row]:
    for metric in metrics if len(scores) > 1 else ():
        pseudo_values, repeat_noise = jackknife(metric, study.problem, scores)
        packed = {"pseudo_values": pack(pseudo_values), "repeat_noise": pack(repeat_noise, 2)}
        yield key | {"metric": metric.name} | packed


def _kept_records(earlier: Manifest, cpu_now: str) -> dict[CellName, CellRecord]:
    """The earlier cells, each still naming the processor that computed it."""
    records = {}
    for record in earlier.cells:
        cpu = record.other_cpu or earlier.environment.cpu
        update = {"other_cpu": None if cpu == cpu_now else cpu}
        records[record.cell.name] = record.model_copy(update=update)
    return records


def _kept_rows(earlier: Results, name: str, kept: Collection[CellName]) -> pd.DataFrame:
    table = earlier[name]
    owners = table[list(CELL)]
    if name in ("grid", "blocks"):
        # The grids of widths beside a search belong to wb's cell, whichever method they fit.
        cells = (record.cell for record in earlier.manifest.cells)
        grids = [cell.name for cell in cells if cell.search.sampler == "grid"]
        beside = ~table.index.isin(of_cells(table, grids).index)
        beside &= table["settings"].notna() if name == "blocks" else True
        owners = owners.assign(method=owners["method"].mask(beside, "wb"))
    return table.loc[of_cells(owners, kept).index]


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
