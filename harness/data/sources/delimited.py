"""CSV, TSV and their kin."""

import pyarrow as pa
from pyarrow import csv

from harness.config.datasets import DatasetEntry
from harness.data.numerals import MISSING_NUMBERS
from harness.data.sources.unpacking import decode
from harness.data.table import SourceTable, name_columns
from harness.errors import DataError


def read_delimited(content: bytes, entry: DatasetEntry) -> SourceTable:
    options = csv.ConvertOptions(
        column_types=dict.fromkeys((*entry.target, *entry.categorical), pa.string()),
        null_values=MISSING_NUMBERS,
        true_values=[],
        false_values=[],
    )
    text = decode(content, entry.encoding).encode()
    try:
        cells = csv.read_csv(pa.BufferReader(text), convert_options=options)
    except pa.ArrowInvalid as error:
        raise DataError(str(error)) from error
    return SourceTable(cells.rename_columns(name_columns(cells.column_names)))
