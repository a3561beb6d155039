"""Where the table is among the rows of a text file or a sheet, which may have a title and gaps."""

from collections.abc import Sequence
from statistics import mode

from harness.config.datasets import DatasetEntry
from harness.data.notation import (
    FEW_LEVELS,
    MISSING_NUMBERS,
    ambiguity,
    decimal_marks,
    fold_name,
    is_number,
    parse_number,
)
from harness.data.table import match_column
from harness.errors import ConfigError, DataError

SAMPLE_LINES = 200
"""The header, the delimiter and the decimal mark are looked for in this many lines."""

RowsByLine = dict[int, list[str]]
"""The rows that are not blank, by the line that they start on, counted from 1."""


def filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def names_target(row: Sequence[str], entry: DatasetEntry) -> bool:
    """A title may be the target's name too, but stands alone."""
    wanted = {fold_name(name) for name in entry.target if isinstance(name, str)}
    return filled(row) > 1 and not wanted.isdisjoint(map(fold_name, row))


def find_header(grid: RowsByLine, entry: DatasetEntry) -> int:
    """The line of the row that names the target, or failing that of the first well-filled row.

    With `header = false` it is the line before the first row of data.
    """
    if not grid:
        raise DataError("the file is empty")
    if entry.header is False:
        return _find_first_row(grid) - 1
    if entry.header_line:
        if entry.header_line not in grid:
            raise ConfigError(f"{entry.where}: header_line: line {entry.header_line} is blank")
        return entry.header_line
    fullest = max(map(filled, grid.values()))
    candidates = [line for line, row in grid.items() if filled(row) > fullest / 2]
    header = next((line for line in candidates if names_target(grid[line], entry)), candidates[0])
    first = next(line for line in candidates if filled(grid[line]) >= filled(grid[header]))
    if entry.header is None and _looks_like_data(grid, first, entry):
        raise DataError(
            f"line {first} looks like data, not column names; set header = false and give columns "
            "by position, as in target = -1, or set header = true if these are names"
        )
    if first < header:
        raise ConfigError(
            f"{entry.where}: line {first} looks like the header, but line {header} names the "
            f"target; correct target, or set header_line = {header}"
        )
    return header


def _find_first_row(grid: RowsByLine) -> int:
    """Only a single field, or a # line of another width, is a title: any other could be data."""
    width = len(grid[max(grid)])
    rows = (
        line
        for line, row in grid.items()
        if len(row) == width or (len(row) > 1 and not row[0].startswith("#"))
    )
    first = next(rows)
    above_numbers = [cell for cell, below in _with_cells_below(grid, first) if _are_numbers(below)]
    if len(grid) > FEW_LEVELS and above_numbers and all(map(is_word, above_numbers)):
        raise DataError(f"line {first} looks like column names, not data; remove header = false")
    return first


def _looks_like_data(grid: RowsByLine, line: int, entry: DatasetEntry) -> bool:
    """Whether each of a row's cells is like those below it."""
    pairs = _with_cells_below(grid, line)
    cells = [cell for cell, _ in pairs if cell]
    named = {fold_name(name) for name in entry.target if isinstance(name, str)}
    numberings = [[str(start + place) for place in range(len(cells))] for start in (0, 1)]
    if cells in numberings and named.intersection(cells):  # As pandas heads unnamed columns.
        return False
    for cell, below in pairs:
        is_named = fold_name(cell) in named
        if is_word(cell) and cell not in below and (is_named or _are_numbers(below)):
            return False
    recurring = sum(cell in below for cell, below in pairs if cell)
    return recurring > len(pairs) / 2 or any(
        is_number(cell) and _are_numbers(below) for cell, below in pairs
    )


def _with_cells_below(grid: RowsByLine, line: int) -> list[tuple[str, set[str]]]:
    top = grid[line]
    rows = [row for at, row in grid.items() if at > line and row != top and len(row) >= len(top)]
    return [(cell.strip(), {row[place].strip() for row in rows}) for place, cell in enumerate(top)]


def is_word(text: str) -> bool:
    return text not in MISSING_NUMBERS and not is_number(text)


def _are_numbers(texts: set[str]) -> bool:
    return sum(map(is_number, texts)) > sum(map(is_word, texts))


def header_names(grid: RowsByLine, header: int, entry: DatasetEntry) -> list[str]:
    if entry.header is False:
        width = mode(len(row) for line, row in grid.items() if line > header)
        return [str(place) for place in range(width)]
    return grid[header]


def title_notes(grid: RowsByLine, header: int, entry: DatasetEntry) -> tuple[str, ...]:
    if entry.header is False and header >= min(grid):
        return (f"the data starts on line {header + 1}; all above is skipped",)
    return (f"the header is on line {header}; all above is skipped",) if header > min(grid) else ()


def find_decimal(
    names: list[str], rows: Sequence[Sequence[str]], entry: DatasetEntry, *, assume_point: bool
) -> tuple[str | None, tuple[str, ...]]:
    """The mark, if anything settles it, and a note. `assume_point` lets 1.234 pass unproven."""
    if entry.decimal:
        return entry.decimal, ()
    labels = (*entry.drop, *entry.categorical, *entry.levels, entry.groups)
    unread = {match_column(name, names) for name in labels if name is not None}
    columns = {
        name: {row[place].strip() for row in rows if place < len(row)}.difference(entry.missing)
        for place, name in enumerate(names)
        if name not in unread
    }
    proofs = decimal_marks(columns)
    if len(proofs) > 1:
        raise DataError(
            f"column {proofs['.']!r} has decimal points and {proofs[',']!r} decimal commas; "
            "set decimal, and list the column that is not numbers in categorical or drop"
        )
    if "," in proofs:
        return ",", (f"numbers are read with a decimal comma, as in column {proofs[',']!r}",)
    if not proofs and not assume_point:
        _refuse_doubtful_marks(columns)
    return next(iter(proofs), None), ()


def _refuse_doubtful_marks(columns: dict[str, set[str]]) -> None:
    for name, texts in columns.items():
        for text in sorted(texts):
            with_point, with_comma = parse_number(text, "."), parse_number(text, ",")
            if with_point and with_comma and with_point != with_comma:
                raise DataError(f"column {name!r}: {ambiguity(text, with_point, with_comma)}")
