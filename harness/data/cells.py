"""What one column holds: numbers, dates or labels.

`read_column` finds that out from a source's cells. `read_like` reads other cells by what was found,
which is how a model reads new rows.
"""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from harness.config.datasets import DatasetEntry
from harness.data.dataset import Column
from harness.data.notation import (
    FEW_LEVELS,
    ISO,
    MISSING_NUMBERS,
    formats_of,
    is_number,
    parse_clock,
    parse_date,
    parse_dates,
    parse_number,
    parse_numbers,
    spell,
)
from harness.data.spreading import FLOAT32_MAX
from harness.data.table import SourceTable, is_text
from harness.errors import DataError

PROBED_ROWS = 100
"""A cast that fails is slow, so it is tried on this many rows first."""
TOLERATED_MERGES = 0.01
"""The share of a column's distinct values that rounding may cost before it counts as a loss."""
LARGEST_EXACT_INTEGER = 2**53
PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
PANDAS_NULLS = frozenset((*MISSING_NUMBERS, "None", "<NA>", "#NA", "#N/A N/A", "-NaN", "-nan")) - {
    "",
    "?",
}


@dataclass(frozen=True, eq=False)
class Quantities:
    column: Column
    numbers: NDArray[Any]
    """In the source's own type, so that pixels are not held at eight times their size."""


@dataclass(frozen=True, eq=False)
class Labels:
    levels: tuple[str, ...]
    codes: NDArray[np.float64]
    """Each row's index into `levels`; NaN is missing."""

    def take(self, rows: NDArray[np.bool_]) -> Labels:
        """These rows, with only the levels that they use."""
        codes = self.codes[rows]
        present = ~np.isnan(codes)
        used, codes[present] = np.unique(codes[present], return_inverse=True)
        return Labels(tuple(self.levels[int(code)] for code in used), codes)

    def by_row(self, per_level: Sequence[float]) -> NDArray[np.float64]:
        """Each row's number, given one for each level."""
        return np.array([*per_level, np.nan])[np.nan_to_num(self.codes, nan=-1).astype(np.intp)]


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


def _natural_order(label: str) -> tuple[float, str, str]:
    """Numbers by value, then words by alphabet. No label's place depends on the others."""
    number = float(label) if PLAIN_NUMBER.fullmatch(label) else np.inf
    return number, label.casefold(), label


def read_column(table: SourceTable, name: str, entry: DatasetEntry) -> Quantities | Labels:
    column = Column(name, "numeric", missing=entry.missing, decimal=table.decimal or ".")
    cells = _cast_plain_numbers(table.cells[name], column.decimal)
    try:
        if is_text(cells):
            return _infer_from_text(read_labels(cells, entry.missing), column, table, entry)
        if pa.types.is_dictionary(cells.type) or pa.types.is_boolean(cells.type):
            return read_labels(cells, entry.missing)
        column = replace(column, kind="date") if is_dates(cells) else _with_origin(column, cells)
        return Quantities(column, _typed_numbers(cells, column))
    except DataError as error:
        raise DataError(f"column {name!r}: {error}") from None


def read_like(cells: pa.ChunkedArray, column: Column) -> NDArray[Any]:
    """Other cells for a known column, as a dataset's values hold them. Raises ValueError."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if column.kind == "categorical":
        return _codes_like(cells, column)
    return filled(_numbers_like(cells, column), column)


def filled(numbers: NDArray[Any], column: Column) -> NDArray[Any]:
    """With values beyond float32 as missing ones, and the column's fill in place of those."""
    if numbers.dtype.kind != "f":
        return numbers
    unknown = ~(np.abs(numbers) <= FLOAT32_MAX)
    fill = np.nan if column.fill is None else column.fill
    return np.where(unknown, fill, numbers) if unknown.any() else numbers


def is_dates(cells: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type))


def _cast_plain_numbers(cells: pa.ChunkedArray, decimal: str) -> pa.ChunkedArray:
    """A short cut past parsing each different text in Python, when pyarrow can do them all."""
    if not is_text(cells):
        return cells
    trimmed = pc.utf8_trim_whitespace(cells)
    numerals = pc.if_else(pc.is_in(trimmed, pa.array(MISSING_NUMBERS)), None, trimmed)
    if numerals.null_count == len(numerals):
        return cells
    for kind in (pa.int64(),) if decimal == "," else (pa.int64(), pa.float64()):
        with suppress(pa.ArrowInvalid):
            numerals[:PROBED_ROWS].cast(kind)
            return numerals.cast(kind)
    return cells


def _with_origin(column: Column, cells: pa.ChunkedArray) -> Column:
    """Even float64 merges integers as large as nanosecond timestamps, so count from the least."""
    if cells.type not in (pa.int64(), pa.uint64()):
        return column
    if (pc.max(cells).as_py() or 0) < LARGEST_EXACT_INTEGER:
        return column
    known = cells.filter(~np.isnan(_typed_numbers(cells, column))).to_numpy()
    if not len(known) or known.min() < LARGEST_EXACT_INTEGER:
        return column
    kept_share = len(np.unique(known.astype(np.float64))) / len(np.unique(known))
    return replace(column, origin=int(known.min()), is_crowded=kept_share < 1 - TOLERATED_MERGES)


def _typed_numbers(cells: pa.ChunkedArray, column: Column) -> NDArray[Any]:
    numbers = _blank_out(_plain_values(cells), column)
    if not column.origin:
        return numbers
    if pa.types.is_integer(cells.type):
        whole = cells.fill_null(0).to_numpy().astype(np.uint64)
        offsets = (whole - np.uint64(column.origin)).view(np.int64)
        return np.where(np.isnan(numbers), np.nan, offsets)
    # One missing cell makes pandas round the rest. XGBoost cuts just below a training value, so
    # take the largest integer that could have been rounded to each. LightGBM also cuts at 0.
    nearest = float(column.origin)
    offsets = numbers - nearest + (int(nearest) - column.origin) + np.spacing(numbers) / 2
    return np.where(numbers == nearest, 0, offsets)


def _plain_values(cells: pa.ChunkedArray) -> NDArray[Any]:
    """Numbers as they are, and dates, times of day and durations in seconds."""
    if pa.types.is_date(cells.type):
        cells = cells.cast(pa.timestamp("ms"))
    if is_dates(cells) or pa.types.is_time(cells.type) or pa.types.is_duration(cells.type):
        ticks = cells.cast(pa.int32() if cells.type.bit_width == 32 else pa.int64())
        return ticks.to_numpy() / TICKS_PER_SECOND[cells.type.unit]
    if pa.types.is_decimal(cells.type) or pa.types.is_null(cells.type):
        return cells.cast(pa.string()).cast(pa.float64()).to_numpy()
    if pa.types.is_boolean(cells.type):
        return cells.cast(pa.uint8()).to_numpy()
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        return cells.to_numpy()
    raise DataError(f"cells of type {cells.type} are not numbers, dates or labels; add it to drop")


def _blank_out(numbers: NDArray[Any], column: Column) -> NDArray[Any]:
    """Honour markers such as -999 or 1900-01-01, however the file spells them."""
    markers = [value for text in column.missing if (value := _parse(text, column)) is not None]
    if not markers:
        return numbers
    precision = numbers.dtype if numbers.dtype.kind == "f" else np.float64
    with np.errstate(over="ignore"):
        return np.where(np.isin(numbers, np.array(markers, precision)), np.nan, numbers)


def _parse(text: str, column: Column) -> float | None:
    """One text, by the column's notation."""
    if column.kind == "date":
        seconds = parse_date(text, column.date_format or ISO)
        return parse_date(text, ISO) if seconds is None else seconds
    number = parse_number(text, column.decimal)
    return parse_clock(text) if number is None else number


def _infer_from_text(
    labels: Labels, column: Column, table: SourceTable, entry: DatasetEntry
) -> Quantities | Labels:
    texts = [level for level in labels.levels if level not in MISSING_NUMBERS]
    if not texts:
        return labels
    if found := parse_numbers(texts, table.decimal):
        has_points = found[0] == "," and not any("," in text for text in texts)
        has_points &= any("." in text for text in texts)
        column = replace(column, decimal=found[0], has_thousands_points=has_points)
    elif found := parse_dates(texts, entry.date_format):
        column = replace(column, kind="date", date_format=found[0])
    else:
        if not table.declares_types:
            _refuse_strays(labels, texts, entry)
        return labels
    number_of = dict(zip(texts, found[1], strict=True))
    numbers = labels.by_row([number_of.get(level, np.nan) for level in labels.levels])
    return Quantities(column, _blank_out(numbers, column))


def _refuse_strays(labels: Labels, texts: list[str], entry: DatasetEntry) -> None:
    """One slip must not turn a column of measurements into hundreds of categories."""
    strays = [text for text in texts if not is_number(text)]
    if not strays:
        raise DataError(
            f"its numbers, from {texts[0]!r} to {texts[-1]!r}, differ in unit or decimal mark from "
            "one another or from the file's; correct them, set decimal, or list it in categorical"
        )
    expected = "numbers"
    for form in formats_of(texts[len(texts) // 2], entry.date_format):
        undated = [text for text in texts if parse_date(text, form) is None]
        if len(undated) < len(strays):
            strays, expected = undated, f"dates in the format {form}"
    if len(texts) - len(strays) > FEW_LEVELS and len(strays) <= max(3, len(texts) // 10):
        row = np.argmax(labels.codes == labels.levels.index(strays[0])) + 1
        raise DataError(
            f"it holds {expected}, but data row {row} has {strays[0]!r}; correct that, "
            f"set missing = [{strays[0]!r}], or list the column in categorical"
        )


def _numbers_like(cells: pa.ChunkedArray, column: Column) -> NDArray[Any]:
    held = f"column {column.name!r} held {'dates' if column.kind == 'date' else 'numbers'} in fit"
    if cells.null_count == len(cells):  # Whatever type was guessed for it.
        return np.full(len(cells), np.nan)
    if is_text(cells):
        labels = read_labels(cells, (*column.missing, *MISSING_NUMBERS))
        numbers = _texts_like(labels.levels, column)
        if None in numbers:
            raise ValueError(f"{held}, not text such as {labels.levels[numbers.index(None)]!r}")
        return labels.by_row(numbers)
    if pa.types.is_nested(cells.type) or pa.types.is_binary(cells.type):
        raise ValueError(f"{held}, not {cells.type}")
    if is_dates(cells) != (column.kind == "date"):
        raise ValueError(f"{held}, not {'dates' if is_dates(cells) else 'numbers'}")
    if pa.types.is_floating(cells.type):
        if column.is_crowded:
            raise ValueError(f'{held} that are too long for floats; read it with dtype="Int64"')
        if column.has_thousands_points and _look_like_fractions(_typed_numbers(cells, column)):
            raise ValueError(f"{held} in which a point marks thousands; read it with dtype=str")
    return _typed_numbers(cells, column)


def _look_like_fractions(numbers: NDArray[Any]) -> bool:
    known = numbers[np.isfinite(numbers)]
    return len(known) > 0 and bool((known % 1).any() or np.abs(known).max() < 1000)


def _texts_like(texts: Sequence[str], column: Column) -> list[Any]:
    """The number that each text stands for, or None."""
    cells = pa.chunked_array([texts], pa.string())
    if column.kind == "numeric":
        cells = _cast_plain_numbers(cells, column.decimal)
    elif column.date_format is None:  # pyarrow typed the column, and Python rounds otherwise.
        for zone in (None, "UTC"):
            with suppress(pa.ArrowInvalid):
                return list(_typed_numbers(cells.cast(pa.timestamp("ns", zone)), column))
    if not is_text(cells):
        return list(_typed_numbers(cells, column))
    numbers = [_parse(text, column) for text in texts]
    if None in numbers:
        return numbers
    return list(_typed_numbers(pa.chunked_array([numbers], pa.float64()), column))


def _codes_like(cells: pa.ChunkedArray, column: Column) -> NDArray[np.float64]:
    """A level that the column did not have is missing."""
    if pa.types.is_nested(cells.type):
        raise ValueError(f"column {column.name!r} held labels in fit, not {cells.type}")
    labels = read_labels(cells, column.missing)
    code_of = {level: float(code) for code, level in enumerate(column.levels)}
    if pa.types.is_floating(cells.type):
        code_of = _codes_of_values(labels, column, float)
    elif pa.types.is_integer(cells.type) or pa.types.is_boolean(cells.type) or is_dates(cells):
        code_of = _codes_of_values(labels, column, Decimal)
    elif column.from_text:  # In a long file, pandas types each stretch of a column by itself.
        by_value = {_value(level, Decimal): code for level, code in code_of.items()}
        strange = set(labels.levels).difference(code_of)
        code_of |= {label: by_value.get(_value(label, Decimal), np.nan) for label in strange}
    codes = labels.by_row([code_of.get(level, np.nan) for level in labels.levels])
    if column.from_text and cells.null_count:
        codes[cells.is_null().to_numpy()] = _code_of_null(labels, column)
    return codes


def _value(label: str, number: Callable[[str], object]) -> object:
    """What pandas may make of a label. It keeps the quotes of a cell that starts with a space."""
    label = {"false": "0", "true": "1"}.get(label.lower(), label.strip('"'))
    if PLAIN_NUMBER.fullmatch(label):
        return number(label)
    return label if (seconds := parse_date(label, ISO)) is None else ("date", seconds)


def _codes_of_values(
    labels: Labels, column: Column, number: Callable[[str], object]
) -> dict[str, float]:
    """The codes of labels that lost their spelling, as 01 and TRUE do when pandas reads them."""
    codes: dict[object, list[int]] = {}
    for code, level in enumerate(column.levels):
        codes.setdefault(_value(level, number), []).append(code)
    found = {label: codes.get(_value(label, number), []) for label in labels.levels}
    if not column.from_text:  # Then nothing has been respelt, and an exact match is the label.
        found |= {label: [code] for code, label in enumerate(column.levels) if label in found}
    merged = next((alike for alike in found.values() if len(alike) > 1), None)
    # Codes in place of words would pass for unseen levels, and so would 1.5 in place of 1,5.
    words = [code for code, level in enumerate(column.levels) if not PLAIN_NUMBER.fullmatch(level)]
    are_codes = len(words) == len(column.levels) and found and not any(found.values())
    respelt = [code for code in words if is_number(column.levels[code])]
    if lost := merged or (are_codes and words[:1]) or (not all(found.values()) and respelt):
        examples = " and ".join(repr(column.levels[code]) for code in lost[:2])
        raise ValueError(
            f"column {column.name!r} held labels such as {examples} in fit, not numbers or dates; "
            "give it as text"
        )
    return {label: float(alike[0]) for label, alike in found.items() if alike}


def has_blanks(cells: pa.ChunkedArray, missing: Collection[str]) -> bool:
    """Whether any label is missing in a way that pandas also reads as null."""
    return bool(np.isnan(read_labels(cells, PANDAS_NULLS.intersection(missing)).codes).any())


def _code_of_null(labels: Labels, column: Column) -> float:
    """pandas reads the labels NA and None as null. Undo that, where only one thing was lost."""
    lost = [level for level in column.levels if level in PANDAS_NULLS]
    if not lost or not PANDAS_NULLS.isdisjoint(labels.levels):
        return np.nan
    if len(lost) > 1 or column.had_blanks:
        raise ValueError(
            f"column {column.name!r} held the label {lost[0]!r} in fit, which pandas reads as "
            'missing; read it with keep_default_na=False, and give a missing label as ""'
        )
    return column.levels.index(lost[0])
