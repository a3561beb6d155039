"""The feature columns of a table, as one matrix."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from harness.config.datasets import DatasetEntry
from harness.data.cells import PANDAS_NULLS, Labels, filled, has_blanks, read_column, read_labels
from harness.data.dataset import Column
from harness.data.roles import Roles
from harness.data.spreading import FLOAT32_MAX, float32_merges
from harness.data.table import SourceTable, is_text
from harness.errors import ConfigError, DataError, did_you_mean

BLOCK_ROWS = 4096
"""Columns are interleaved a block at a time, which keeps the writes within the CPU's cache."""
SAVED_INDEX = "Unnamed: 0"
"""The first column, when it has no name: where pandas and R save row numbers."""


@dataclass(frozen=True, eq=False)
class FeatureColumns:
    columns: tuple[Column, ...]
    cells: tuple[NDArray[Any], ...]
    """The kept rows of each column."""
    dropped: dict[str, str]
    notes: tuple[str, ...]


def read_features(
    table: SourceTable, roles: Roles, entry: DatasetEntry, kept: NDArray[np.bool_]
) -> FeatureColumns:
    found, dropped, notes = {}, {}, []
    table = table if kept.all() else _blank_other_rows(table, kept)
    for name in roles.features:
        column, cells = _read_feature(table, name, roles, entry, kept)
        if cells.dtype.kind == "f" and (too_large := np.abs(cells) > FLOAT32_MAX).any():
            notes.append(f"{name!r}: {too_large.sum():,} infinite or huge values read as missing")
        cells = filled(cells, column)
        is_free_text = is_text(table.cells[name]) and name not in roles.categorical
        if (is_free_text and len(column.levels) == len(cells)) or _is_saved_index(name, cells):
            dropped[name] = "a row id"
            has_times = bool(column.levels) and ":" in column.levels[0]
            advice = "; if it holds dates, set date_format" if has_times else ""
            notes.append(f"{name!r} is dropped as a row id{advice}")
        elif np.isnan(cells[0]) and np.isnan(cells).all():
            dropped[name] = "every value is missing"
        elif (cells == cells[0]).all():
            dropped[name] = "constant"
        else:
            found[replace(column, may_be_shifted=table.has_spare_delimiter)] = cells
    if not found:
        raise DataError("no column other than the target varies, so there is nothing to learn from")
    return FeatureColumns(tuple(found), tuple(found.values()), dropped, tuple(notes))


def to_matrix(columns: tuple[NDArray[Any], ...]) -> NDArray[np.floating]:
    """C-ordered, and float32 unless that would merge two values of a column."""
    is_fine = any(cells.itemsize > 2 and float32_merges(cells.astype(float)) for cells in columns)
    matrix = np.empty((len(columns[0]), len(columns)), np.float64 if is_fine else np.float32)
    for start in range(0, len(matrix), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        block = np.array([cells[rows] for cells in columns], dtype=matrix.dtype)
        # Zero and NaN each have several bit patterns, and equal tables must hash alike.
        block += 0.0
        block[np.isnan(block)] = np.nan
        matrix[rows] = block.T
    return matrix


def _blank_other_rows(table: SourceTable, kept: NDArray[np.bool_]) -> SourceTable:
    """A footnote in a dropped row must not make its column text. Row numbers stay as they are."""
    columns = [
        pc.if_else(kept, cells, None) if is_text(cells) else cells for cells in table.cells.columns
    ]
    return replace(table, cells=pa.table(columns, names=table.cells.column_names))


def _is_saved_index(name: str, cells: NDArray[Any]) -> bool:
    if name != SAVED_INDEX or np.any(cells != np.round(cells)):
        return False
    # A training file and a test file may each count from the start.
    return bool(np.unique(cells, return_counts=True)[1].max() <= 2)


def _read_feature(
    table: SourceTable, name: str, roles: Roles, entry: DatasetEntry, kept: NDArray[np.bool_]
) -> tuple[Column, NDArray[Any]]:
    if name in roles.categorical:
        labels = read_labels(table.cells[name], entry.missing)
    elif isinstance(read := read_column(table, name, entry), Labels):
        labels = read
    else:
        column = replace(read.column, fill=entry.fill_missing)
        return column, read.numbers if kept.all() else read.numbers[kept]
    labels = labels.take(kept)
    if name in roles.levels:
        labels = _reorder(labels, roles.levels[name], f"{entry.where}: levels.{name}")
    column = Column(
        name,
        "categorical",
        labels.levels,
        missing_code=entry.fill_missing if entry.categories == "codes" else None,
        missing=entry.missing,
        from_text=table.from_text,
        had_blanks=not PANDAS_NULLS.isdisjoint(labels.levels)
        and has_blanks(table.cells[name].filter(kept), entry.missing),
    )
    return column, labels.codes


def _reorder(labels: Labels, order: tuple[str, ...], where: str) -> Labels:
    codes = labels.codes.copy()
    for code, level in enumerate(labels.levels):
        if level not in order:
            raise ConfigError(
                f"{where}: {level!r} is in the data but not listed; {did_you_mean(level, order)}"
            )
        codes[labels.codes == code] = order.index(level)
    return Labels(order, codes)
