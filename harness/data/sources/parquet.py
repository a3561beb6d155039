"""Parquet files."""

import pyarrow as pa
import pyarrow.parquet as pq

from harness.config.datasets import DatasetEntry
from harness.data.table import SourceTable, name_columns
from harness.errors import DataError

PANDAS_INDEX = "__index_level_"
USUAL_TYPES = {pa.float16(): pa.float32(), pa.string_view(): pa.large_string()}


def read_parquet(content: bytes, entry: DatasetEntry) -> SourceTable:
    try:
        cells = pq.ParquetFile(pa.BufferReader(content)).read()
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"not a readable Parquet file: {error}") from error
    names = name_columns(cells.column_names)
    ignored = {name: "a row id saved by pandas" for name in names if name.startswith(PANDAS_INDEX)}
    columns = [column.cast(USUAL_TYPES.get(column.type, column.type)) for column in cells.columns]
    return SourceTable(pa.table(columns, names=names), decimal=entry.decimal, ignored=ignored)
