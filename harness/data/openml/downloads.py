"""Reading the files that OpenML sent, without the client, which trips on several kinds."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.config.datasets import DatasetEntry
from harness.data.sources.formats import read_file
from harness.data.table import SourceTable, match_column
from harness.errors import DataError

AS_SENT = DatasetEntry(path="download", encoding="utf-8")


def read_dataset(path: Path, record: dict[str, Any]) -> SourceTable:
    table = read_file(path, AS_SENT)
    names = table.cells.column_names
    reasons = dict.fromkeys(record["ignored"], "OpenML marks it as ignored")
    reasons |= dict.fromkeys(record["row_ids"], "OpenML marks it as the row id")
    ignored = {
        column: reason for name, reason in reasons.items() if (column := match_column(name, names))
    }
    nominal = {match_column(name, names) for name in record.get("nominal", ())}
    columns = [
        table.cells[name].dictionary_encode() if name in nominal else table.cells[name]
        for name in names
    ]
    return replace(
        table,
        cells=pa.table(columns, names=names),
        declares_types=True,
        default_targets=tuple(record["targets"]),
        ignored=table.ignored | ignored,
    )


def add_task(table: SourceTable, splits_path: Path, record: dict[str, Any]) -> SourceTable:
    """The dataset's table with the task's target and official splits."""
    listing = read_file(splits_path, AS_SENT).cells
    rows, repeats, folds = (
        listing[name].to_numpy().astype(np.intp) for name in ("rowid", "repeat", "fold")
    )
    is_test = pc.equal(listing["type"].cast("string"), "TEST").to_numpy()
    split_of = repeats * (folds.max() + 1) + folds
    pairs = tuple(
        (
            np.sort(rows[(split_of == split) & ~is_test]),
            np.sort(rows[(split_of == split) & is_test]),
        )
        for split in np.unique(split_of)
    )
    # The file has no checksum, so a short download shows only as splits or rows that are absent.
    every_row = np.arange(table.cells.num_rows)
    if len(pairs) != record["splits"] or not all(
        np.array_equal(np.sort(np.concatenate(pair)), every_row) for pair in pairs
    ):
        splits_path.unlink()
        raise DataError("its splits do not cover the dataset's rows; they may have been cut short")
    return replace(
        table,
        default_targets=tuple(record["targets"]),
        default_task="regression" if record["is_regression"] else None,
        fixed_splits=pairs,
        fixed_repeats=int(repeats.max()) + 1,
    )
