"""How a delimited text file is laid out, judged from its first lines."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import mode

from clevercsv import Sniffer

from harness.config.datasets import DatasetEntry
from harness.data.sources.decimals import find_decimal
from harness.data.sources.grid import (
    SAMPLE_LINES,
    Grid,
    filled,
    find_header,
    names_target,
    title_notes,
)
from harness.data.table import name_columns
from harness.errors import DataError

DELIMITERS = ",;\t|"
SNIFFED_LINES = 40
LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
MARKED_NUMBER = re.compile(r"[.,]\d")
EXCEL_HINT = re.compile(r'"?sep=([\t -~])"?[,;\s]*', re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    delimiter: str
    names: list[str]
    first_line: int
    """The line after the header, counted from 1."""
    preamble: str
    """The text before that line."""
    decimal: str | None
    notes: tuple[str, ...]


def split_lines(text: str) -> Iterator[str]:
    """Lazily, and unlike `str.splitlines` only where a CSV reader would."""
    return (match[0] for match in LINE.finditer(text))


def split_rows(
    lines: Iterable[str], delimiter: str, first: int = 1, *, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the line that it starts on. `strict` checks quotes."""
    reader = csv.reader(
        lines, delimiter=delimiter, skipinitialspace=delimiter != " ", strict=strict
    )
    line = first
    try:
        for row in reader:
            if filled(row):
                yield line, row
            line = first + reader.line_num
    except csv.Error as error:
        raise DataError(f"line {line} has a quote that is not closed properly") from error


def find_layout(text: str, entry: DatasetEntry) -> Layout:
    lines = list(islice(split_lines(text), (entry.header_line or 0) + SAMPLE_LINES))
    hint = EXCEL_HINT.fullmatch(lines[0]) if lines else None
    delimiter = entry.delimiter or (hint[1] if hint else _sniff(lines, entry))
    grid = dict(split_rows(lines[1:], delimiter, first=2) if hint else split_rows(lines, delimiter))
    header = find_header(grid, entry)
    body = {line: row for line, row in grid.items() if line > header}
    if not body:
        raise DataError(f"there are no data rows below the header on line {header}")
    names = name_columns(_fit_header(grid[header], body))
    if len(names) == 1:
        raise DataError(f"line {header} is one column, {names[0]!r}; set delimiter or header_line")
    # Semicolons come from places where 1.234 is over a thousand.
    assume_point = delimiter != ";"
    decimal, notes = find_decimal(names, list(body.values()), entry, assume_point=assume_point)
    if decimal is None and delimiter != ",":  # The first rows may hold only whole numbers.
        later = _rows_with_marks(islice(split_lines(text), len(lines), None), delimiter, len(names))
        decimal, notes = find_decimal(names, later, entry, assume_point=assume_point)
    preamble = "".join(lines[: min(body) - 1])
    return Layout(delimiter, names, min(body), preamble, decimal, title_notes(grid, header) + notes)


def _sniff(lines: list[str], entry: DatasetEntry) -> str:
    """The sniffer chooses among the delimiters that set the target's name apart.

    Its guesses at quote and escape characters are not used: a wrong one silently alters cells.
    """
    content = [line for line in lines[(entry.header_line or 1) - 1 :] if line.strip()]
    sample = content[:SNIFFED_LINES]
    likely = [
        delimiter
        for delimiter in DELIMITERS
        if any(names_target(row, entry) for _, row in split_rows(sample, delimiter))
    ]
    if len(likely) == 1:
        return likely[0]
    found = Sniffer().sniff("".join(sample), delimiters=likely or DELIMITERS) if sample else None
    return (found and found.delimiter) or (likely or DELIMITERS)[0]


def _rows_with_marks(lines: Iterable[str], delimiter: str, width: int) -> list[list[str]]:
    marked = islice(filter(MARKED_NUMBER.search, lines), SAMPLE_LINES)
    return [row for _, row in split_rows(marked, delimiter) if len(row) == width]


def _fit_header(header: list[str], body: Grid) -> list[str]:
    """Some programs end the header with a delimiter but not the rows, or the reverse."""
    width = mode(map(len, body.values()))
    if any(filled(row[len(header) :]) for row in body.values()) or filled(header[width:]):
        return header
    return (header + [""] * width)[:width]
