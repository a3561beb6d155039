"""Parquet files."""

import pyarrow as pa
import pyarrow.parquet as pq

from harness.config.datasets import DatasetEntry
from harness.data.table import SourceTable, name_columns
from harness.errors import DataError

PANDAS_INDEX = "__index_level_"


def read_parquet(content: bytes, entry: DatasetEntry) -> SourceTable:
    try:
        cells = pq.ParquetFile(pa.BufferReader(content)).read()
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"not a readable Parquet file: {error}") from error
    names = name_columns(cells.column_names)
    ignored = {name: "a row id saved by pandas" for name in names if name.startswith(PANDAS_INDEX)}
    return SourceTable(cells.rename_columns(names), decimal=entry.decimal, ignored=ignored)
