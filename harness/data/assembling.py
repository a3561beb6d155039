"""A source's table and its entry, to a dataset."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from harness.config.datasets import DatasetEntry
from harness.data.cells import Labels, read_column, read_labels
from harness.data.dataset import Dataset, FixedSplits, Rows, fingerprint
from harness.data.features import read_features, to_matrix
from harness.data.notation import listed
from harness.data.repeats import find_repeats, with_copies
from harness.data.roles import assign_roles
from harness.data.spreading import FLOAT32_MAX
from harness.data.suspects import find_doubts, find_ids, find_leaks
from harness.data.table import SourceTable
from harness.data.targets import read_targets
from harness.errors import ConfigError, DataError


def assemble(table: SourceTable, entry: DatasetEntry) -> Dataset:
    """The caller knows the dataset's name and source, and fills them in."""
    if not table.cells.num_rows:
        raise DataError("there are no data rows")
    roles = assign_roles(table, entry)
    groups = read_labels(table.cells[roles.groups], entry.missing).codes if roles.groups else None
    time = _read_time(table, roles.time, entry) if roles.time else None

    notes = list(table.notes)
    usable = np.ones(table.cells.num_rows, dtype=bool)
    for name, cells in ((roles.groups, groups), (roles.time, time)):
        if cells is not None and (unknown := ~np.isfinite(cells)).any():
            notes.append(f"dropped {unknown.sum():,} of {len(cells):,} rows for a missing {name!r}")
            usable &= ~unknown

    weights = _read_weights(table, roles.weight, entry) if roles.weight else None
    if weights is not None and (weightless := weights == 0).any():
        notes.append(f"dropped {weightless.sum():,} of {len(weights):,} rows for a weight of 0")
        usable &= ~weightless

    given = _given_splits(table, entry)
    targets = read_targets(table, roles, entry, usable, given)
    if weights is not None:
        _check_weights(weights, targets.kept, roles.weight)
    features = read_features(table, roles, entry, targets.kept)
    nominal = {field.name for field in table.cells.schema if pa.types.is_dictionary(field.type)}
    ids, declared = find_ids(features), roles.categorical | nominal
    doubts = find_doubts(features.columns, ids, targets, declared, entry.categories)
    dataset = Dataset(
        name="",
        task=targets.task,
        values=to_matrix(features.cells),
        columns=features.columns,
        targets=targets.values,
        target_names=targets.names,
        sha256="",
        classes=targets.classes,
        encoding=entry.categories,
        transform=entry.transform,
        weights=None if weights is None else weights[targets.kept],
        groups=None if groups is None else groups[targets.kept].astype(np.intp),
        time=None if time is None else time[targets.kept],
        source_rows=None if targets.kept.all() else np.flatnonzero(targets.kept),
        fixed_splits=_renumbered(given, targets.kept),
        fixed_repeats=table.fixed_repeats,
        notes=(*notes, *targets.notes, *features.notes, *doubts),
        dropped=roles.dropped | features.dropped,
    )
    _check_fixed_splits(dataset)
    if entry.test_path and _hold_the_same(dataset, *dataset.fixed_splits[0]):
        raise DataError("the test file holds the same rows as the training file")
    repeats = find_repeats(dataset, ids)
    # Among copies, any column would seem to give the target away.
    leaks = tuple(find_leaks(features, targets, repeats.originals))
    dataset = replace(dataset, cautions=leaks, sha256=fingerprint(dataset))
    if dataset.weights is not None:
        # A leaf's penalties count in weight, so weights that sum to 1 would allow no split.
        dataset = replace(dataset, weights=dataset.weights / dataset.weights.mean())
    return with_copies(dataset, repeats, entry.duplicates)


def _read_time(table: SourceTable, name: str, entry: DatasetEntry) -> NDArray[np.float64]:
    cells = table.cells[name]
    if pa.types.is_dictionary(cells.type):  # As a Parquet folder gives the values in its names.
        table = replace(table, cells=pa.table({name: cells.cast(cells.type.value_type)}))
    column = read_column(table, name, entry)
    if isinstance(column, Labels):
        raise DataError(f"time: {name!r} holds labels, not numbers or dates; set date_format")
    return column.numbers.astype(np.float64)


def _read_weights(table: SourceTable, name: str, entry: DatasetEntry) -> NDArray[np.float64]:
    read = read_column(table, name, entry)
    if isinstance(read, Labels):
        raise DataError(
            f"weight: {name!r} does not hold numbers, but {listed(read.levels[::-1], 3)}"
        )
    if read.column.kind == "date":
        raise DataError(f"weight: {name!r} does not hold numbers, but dates")
    weights = read.numbers.astype(np.float64) + read.column.origin
    if not weights.any():
        raise DataError(f"weight: {name!r} is 0 in every row")
    return weights


def _check_weights(weights: NDArray[np.float64], kept: NDArray[np.bool_], name: str | None) -> None:
    if (faulty := kept & ~((weights > 0) & (weights <= FLOAT32_MAX))).any():
        row = faulty.argmax()
        found = "none" if np.isnan(weights[row]) else f"{weights[row]:g}"
        raise DataError(
            f"weight: {name!r} needs a finite number of 0 or more in every row, "
            f"but data row {row + 1} has {found}"
        )


def _given_splits(table: SourceTable, entry: DatasetEntry) -> FixedSplits:
    if not entry.test_rows:
        return table.fixed_splits
    (start, stop), rows = entry.test_rows, table.cells.num_rows
    if stop > rows:
        raise ConfigError(
            f"{entry.where}: test_rows: [{start}, {stop}] goes past the {rows:,} rows"
        )
    return ((np.r_[:start, stop:rows], np.arange(start, stop)),)


def _renumbered(pairs: FixedSplits, kept: NDArray[np.bool_]) -> FixedSplits:
    """Splits are given in the source's row numbers, which move when rows are dropped."""
    renumbered = np.cumsum(kept) - 1
    return tuple(
        (renumbered[train[kept[train]]], renumbered[test[kept[test]]]) for train, test in pairs
    )


def _check_fixed_splits(dataset: Dataset) -> None:
    groups, time = dataset.groups, dataset.time
    for train, test in dataset.fixed_splits:
        if not len(train) or not len(test):
            raise DataError(f"the fixed split has {len(train)} training and {len(test)} test rows")
        if groups is not None and (shared := len(np.intersect1d(groups[train], groups[test]))):
            raise DataError(f"groups: the fixed split has {shared:,} of them on both sides")
        if time is not None and time[train].max() >= time[test].min():
            raise DataError("time: the fixed split has test rows no later than its training rows")


def _hold_the_same(dataset: Dataset, train: Rows, test: Rows) -> bool:
    """In any order."""

    def contents(rows: Rows) -> list[bytes]:
        return sorted(map(bytes, np.hstack([dataset.values[rows], dataset.targets[rows]])))

    return len(train) == len(test) and contents(train) == contents(test)
