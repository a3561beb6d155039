"""Rows of a text file or a sheet that are no observations: blanks, repeated headers and totals."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from harness.config.datasets import DatasetEntry
from harness.data.notation import (
    FEW_LEVELS,
    MISSING_NUMBERS,
    fold_name,
    formats_of,
    is_number,
    parse_number,
    spell,
)
from harness.data.sources.grid import SAMPLE_LINES, is_word
from harness.data.table import SourceTable, is_text, match_column
from harness.errors import DataError

SUMMARY = re.compile(r"((?P<sum>(grand )?(totals?|sum|summe|gesamt))|average|mean)( \(.*\))?:?")
CLOSING_ROWS = 10
"""Totals are looked for among this many last rows, since footnotes may follow them."""


def drop_furniture(table: SourceTable, entry: DatasetEntry) -> SourceTable:
    cells, notes = table.cells, list(table.notes)
    unwanted = _rows_equal_to(cells, [""] * cells.num_columns)
    header = ["" if name.startswith("Unnamed: ") else name for name in cells.column_names]
    if any(map(is_word, header)) and (repeats := _rows_equal_to(cells, header)).any():
        notes.append(f"skipped rows that repeat the header: {repeats.sum():,}")
        unwanted |= repeats
    if unwanted.any():
        cells = cells.filter(~unwanted)
    # A delimiter at the end of each row must not make -1 an empty column.
    while entry.header is False and cells.num_columns > 1 and _is_blank(cells.columns[-1]):
        cells = cells.remove_column(cells.num_columns - 1)
    table = replace(table, cells=cells, notes=tuple(notes))
    return table if entry.footer == 0 else _drop_summaries(table, entry)


def _is_blank(column: pa.ChunkedArray) -> bool:
    return bool(_rows_equal_to(pa.table({"cells": column}), [""]).all())


def _rows_equal_to(cells: pa.Table, row: Sequence[str]) -> NDArray[np.bool_]:
    equal = np.ones(cells.num_rows, dtype=bool)
    for column, text in zip(cells.columns, row, strict=True):
        if is_text(column):
            equal &= pc.equal(pc.utf8_trim_whitespace(column).fill_null(""), text).to_numpy()
        else:
            equal &= pc.is_null(column).to_numpy() & (text == "")
        if not equal.any():
            break
    return equal


def _drop_summaries(table: SourceTable, entry: DatasetEntry) -> SourceTable:
    """From the end upwards, as far as the first row of data."""
    cells, notes, decimal = table.cells, list(table.notes), table.decimal or "."
    for footer, end in enumerate(range(cells.num_rows, 1, -1)[:CLOSING_ROWS], 1):
        top = cells.slice(0, end)
        skip_it = f"footer = {footer + (entry.footer or 0)}"
        if (place := _summary_heading(top)) is None:
            if _lacks_target(top, entry):
                continue
            if entry.footer is None and end > FEW_LEVELS and _holds_the_sums(top, decimal):
                raise _doubt("the last row holds the sums of those above, and", skip_it)
            break
        row = f"the last row, which is headed {top[place][-1].as_py()!r}"
        is_summary = _is_summary(top, place, decimal, entry)
        if is_summary is None and entry.footer is None:
            raise _doubt(f"{row},", skip_it)
        if not is_summary:
            notes.append(f"kept {row}; {skip_it} skips it")
            break
        notes.append(f"skipped {row}")
        cells = pa.concat_tables([cells.slice(0, end - 1), cells.slice(end)])
    return replace(table, cells=cells, notes=tuple(notes))


def _doubt(row: str, skip_it: str) -> DataError:
    return DataError(
        f"{row} may be data or a summary of the rows above; set {skip_it} to skip it, or "
        "footer = 0 to keep it"
    )


def _summary_heading(cells: pa.Table) -> int | None:
    """The column in which a word such as Total opens the last row, and no other."""
    for place, column in enumerate(cells.columns):
        if (cell := column[-1].as_py()) not in (None, ""):
            is_summary = is_text(column) and SUMMARY.fullmatch(fold_name(cell))
            is_alone = is_summary and pc.index(column, cell).as_py() == len(column) - 1
            return place if is_alone else None
    return None


def _lacks_target(cells: pa.Table, entry: DatasetEntry) -> bool:
    targets = [match_column(name, cells.column_names) for name in entry.target]
    return any(name and not spell(cells[name][-1].as_py()) for name in targets)


def _is_summary(cells: pa.Table, place: int, decimal: str, entry: DatasetEntry) -> bool | None:
    """True only if the last row cannot be data, and None if it could be either."""
    *headings, word = (spell(cell) for cell in cells[place].to_pylist())
    is_total = bool((found := SUMMARY.fullmatch(fold_name(word))) and found["sum"])
    above = sorted(set(headings).difference(MISSING_NUMBERS))
    sample = above[:: 1 + len(above) // SAMPLE_LINES]
    are_quantities = all(is_number(text) or formats_of(text, entry.date_format) for text in sample)
    if are_quantities and (is_total or not above or len(above) > FEW_LEVELS):
        return True
    if _lacks_target(cells, entry) or _holds_the_sums(cells, decimal):
        return True
    rest = cells.slice(0, len(headings))
    if len(rest) > 1 and _summary_heading(rest) == place and _holds_the_sums(rest, decimal):
        return True
    compared = list(_compare_last_row(cells, decimal, as_sum=is_total))
    agrees = bool(compared) and all(agrees for agrees, _ in compared)
    return None if agrees or (is_total and any(exceeds for _, exceeds in compared)) else False


def _holds_the_sums(cells: pa.Table, decimal: str) -> bool:
    exceeds_any = False
    for agrees, exceeds in _compare_last_row(cells, decimal, as_sum=True):
        if not agrees:
            return False
        exceeds_any |= exceeds
    return exceeds_any


def _compare_last_row(
    cells: pa.Table, decimal: str, *, as_sum: bool
) -> Iterator[tuple[bool, bool]]:
    """For each of its numbers: is it the sum or mean of those above, and does it exceed them?"""
    for column in sorted(cells.columns, key=is_text):  # Text is slow, and seldom reached.
        text, mark = spell(column[-1].as_py()), decimal if is_text(column) else "."
        if (last := parse_number(text, mark)) is None:
            continue
        above = column[:-1].drop_null()
        if is_text(column):
            parsed = (parse_number(spell(cell), mark) for cell in above.to_pylist())
            above = pa.chunked_array([[n for n in parsed if n is not None]], pa.float64())
        if len(numbers := above.filter(pc.is_finite(above)).to_numpy().astype(np.float64)):
            rounding = 0.51 * 10.0 ** -len(text.partition(mark)[2])
            expected = numbers.sum() if as_sum else numbers.mean()
            yield abs(last - expected) <= rounding + 1e-9 * abs(expected), last > numbers.max()
