"""ARFF files, dense or sparse."""

import re
from collections.abc import Sequence
from typing import Any

import arff
import numpy as np
import psutil
import pyarrow as pa

from harness.config.datasets import DatasetEntry
from harness.data.sources.unpacking import decode
from harness.data.table import SourceTable, name_columns
from harness.errors import DataError

_ATTRIBUTE = r"""(?im)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|[^\s'"]+)\s+)"""
DATE_ATTRIBUTE = re.compile(_ATTRIBUTE + r"date\b.*")
INTEGER_ATTRIBUTE = re.compile(_ATTRIBUTE + r"integer\b.*")
SPARSE_DATA = re.compile(r"(?im)^\s*@data\s*(%.*\s*)*\{")
BYTES_PER_DENSE_CELL = 16
"""Once in the table and once in the matrix."""

Kind = str | list[str]
"""A type's name, or the levels of a nominal attribute."""


def read_arff(content: bytes, entry: DatasetEntry) -> SourceTable:
    text, notes = decode(content, entry.encoding)
    # The parser refuses dates, and silently truncates fractions in an integer attribute.
    text = INTEGER_ATTRIBUTE.sub(r"\1numeric", DATE_ATTRIBUTE.sub(r"\1string", text))
    is_sparse = SPARSE_DATA.search(text) is not None
    try:
        parsed = arff.loads(
            text, encode_nominal=True, return_type=arff.LOD if is_sparse else arff.DENSE
        )
    except (arff.ArffException, ValueError, IndexError) as error:
        raise DataError(f"not a readable ARFF file: {_explain(error)}") from error
    names, kinds = zip(*parsed["attributes"], strict=True)
    if not (rows := parsed["data"]):
        raise DataError("there are no data rows")
    columns = _densify(rows, kinds) if is_sparse else zip(*rows, strict=True)
    arrays = [_to_arrow(cells, kind) for cells, kind in zip(columns, kinds, strict=True)]
    return SourceTable(
        pa.table(arrays, names=name_columns(names)), declares_types=True, notes=notes
    )


def _explain(error: Exception) -> str:
    """The parser's messages are format strings, which a % in the quoted data breaks."""
    try:
        return str(error)
    except (TypeError, ValueError):
        return f"line {getattr(error, 'line', '?')} is malformed"


def _densify(rows: list[dict[int, Any]], kinds: Sequence[Kind]) -> list[Any]:
    """An absent cell is zero, or the first level; only `?` is missing."""
    needed = len(rows) * len(kinds) * BYTES_PER_DENSE_CELL
    if needed > (free := psutil.virtual_memory().available):
        raise DataError(
            f"{len(rows):,} x {len(kinds):,} sparse cells need {needed / 2**30:,.1f} GiB "
            f"as a dense table, and {free / 2**30:,.1f} GiB is free"
        )
    columns: list[Any] = [
        [None] * len(rows) if kind == "STRING" else np.zeros(len(rows)) for kind in kinds
    ]
    for row, cells in enumerate(rows):
        for place, value in cells.items():
            columns[place][row] = value
    return columns


def _to_arrow(cells: Any, kind: Kind) -> pa.Array:
    if kind == "STRING":
        return pa.array(cells, pa.string())
    numbers = pa.array(np.asarray(cells, dtype=np.float64), from_pandas=True)
    if isinstance(kind, str):
        return numbers
    return pa.DictionaryArray.from_arrays(numbers.cast(pa.int32()), pa.array(kind, pa.string()))
