"""Columns read as labels: classes, levels and groups, in one order whatever the file format."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from harness.errors import DataError

PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


@dataclass(frozen=True, eq=False)
class Labels:
    levels: tuple[str, ...]
    codes: NDArray[np.float64]
    """Each row's index into `levels`; NaN is missing."""

    def take(self, rows: NDArray[np.bool_]) -> "Labels":
        """These rows, with only the levels that they use."""
        codes = self.codes[rows]
        present = ~np.isnan(codes)
        used, codes[present] = np.unique(codes[present], return_inverse=True)
        return Labels(tuple(self.levels[int(code)] for code in used), codes)


def read_labels(cells: pa.ChunkedArray, missing: Collection[str] = ()) -> Labels:
    """Only blank cells and those in `missing` are missing: `NA` may well be Namibia."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if pa.types.is_nested(cells.type):
        raise DataError(f"cells of type {cells.type} cannot be labels")
    distinct = pc.unique(cells)
    texts = [spell(value) for value in distinct.to_pylist()]
    levels = sorted(set(texts) - {"", *missing}, key=_natural_order)
    code_of = {level: code for code, level in enumerate(levels)}
    codes = np.array([code_of.get(text, np.nan) for text in texts], dtype=np.float64)
    return Labels(tuple(levels), codes[pc.index_in(cells, distinct).to_numpy()])


def spell(value: object) -> str:
    """A cell as a text file would hold it, so that 1.0 in Parquet and 1 in CSV are one label."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return "" if np.isnan(value) else repr(value + 0.0).removesuffix(".0")
        case _:
            return unicodedata.normalize("NFC", str(value)).strip()


def _natural_order(label: str) -> tuple[float, str, str]:
    """Numbers by value, then words by alphabet. No label's place depends on the others."""
    number = float(label) if PLAIN_NUMBER.fullmatch(label) else np.inf
    return number, label.casefold(), label
