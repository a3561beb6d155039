"""CSV, TSV and their kin. pyarrow does the reading, once the layout is known."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import mode

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from clevercsv import Sniffer

from harness.config.datasets import DatasetEntry
from harness.data.notation import MISSING_NUMBERS, formats_of, is_number, parse_clock
from harness.data.sources.furniture import drop_furniture
from harness.data.sources.grid import (
    SAMPLE_LINES,
    RowsByLine,
    filled,
    find_decimal,
    find_header,
    header_names,
    names_target,
    title_notes,
)
from harness.data.sources.unpacking import decode, split_lines
from harness.data.table import SourceTable, is_text, match_column, name_columns
from harness.errors import DataError

BLOCK_BYTES = 4 << 20
"""No row may be longer than this."""
DELIMITERS = ",;\t| "
SNIFFED_LINES = 40
SPACED_FIELD = re.compile(r'"(?:[^"\\]|\\.|"")*"(?!\S)|[^ \t\r\n]+')
ALIGNED_NUMBERS = re.compile(r" *[-.\d?]+( +[-.\d?]+)+ *\t")
ROW_NAMES = "row names"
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
    has_row_names: bool
    """R gives each row a first field, which the header does not name."""
    has_spare_delimiter: bool
    """Each row ends in one, and the header does not."""


def read_delimited(content: bytes, entry: DatasetEntry) -> SourceTable:
    decoded, notes = decode(content, entry.encoding)
    if (place := decoded.find("\0")) >= 0:
        line = decoded.count("\n", 0, place) + 1
        raise DataError(f"line {line} has a NUL character; the file is damaged, or set encoding")
    text = _without_footer(decoded, entry.footer) if entry.footer else decoded
    if (delimiter := entry.delimiter or _sniff(text, entry)) == " ":
        text = _close_gaps(text)
    layout = _find_layout(text, delimiter, entry)
    has_quotes = text.find('"', len(layout.preamble)) >= 0
    # pyarrow reads UTF-8, which a plain ASCII file already is; the copy would cost seconds.
    is_unchanged = text is decoded and text.isascii() and len(text) == len(content)
    utf8 = content if is_unchanged else text.encode()
    names = layout.names[layout.has_row_names :]
    try:
        cells = _parse(
            utf8,
            layout,
            has_quotes,
            include_columns=names,
            column_types=dict.fromkeys(_text_columns(names, entry), pa.string()),
            null_values=MISSING_NUMBERS,
        )
    except pa.ArrowInvalid as error:
        _check_rows(text, layout, strict=False)
        raise DataError(f"not a readable table: {error}") from error
    quoted: frozenset[str] = frozenset()
    if has_quotes:
        if any(is_text(column) and _spans_lines(column) for column in cells.columns):
            # A quote left open swallows the rows after it, and pyarrow does not mind.
            _check_rows(text, layout, strict=True)
        cells, quoted = _settle_na(cells, utf8, layout)
        if _has_quotes_after_spaces(text, delimiter):
            cells = pa.table([_unquote(column) for column in cells.columns], names=names)
    table = SourceTable(
        cells,
        from_text=True,
        has_spare_delimiter=layout.has_spare_delimiter,
        quoted=quoted,
        decimal=layout.decimal,
        notes=notes + layout.notes,
    )
    return drop_furniture(table, entry)


def _without_footer(text: str, count: int) -> str:
    lines = list(split_lines(text))
    written = [place for place, line in enumerate(lines) if line.strip(DELIMITERS + "\r\n")]
    return "".join(lines[: min(written[-count:], default=0)])


def _close_gaps(text: str) -> str:
    """Columns aligned by spaces and tabs, rewritten with one space between them."""
    rows = [SPACED_FIELD.findall(line) for line in split_lines(text)]
    is_ragged = len({len(row) for row in rows if row}) > 1
    if is_ragged and len({len(row) for _, row in _split_rows(split_lines(text), " ")}) == 1:
        return text  # Two spaces together enclose an empty cell.
    return "\n".join(map(" ".join, rows)).replace('\\"', '""')


def _settle_na(cells: pa.Table, utf8: bytes, layout: Layout) -> tuple[pa.Table, frozenset[str]]:
    """Where a column's words are all quoted, as R writes them, a bare NA is a missing value."""
    doubtful = [
        name
        for name, column in zip(cells.column_names, cells.columns, strict=True)
        if is_text(column) and pc.index(column, "NA").as_py() >= 0
    ]
    if not doubtful:
        return cells, frozenset()
    # pyarrow shows that a cell was bare only by letting it be null.
    words = {word for name in doubtful for word in pc.unique(cells[name]).to_pylist()}
    only_quoted = _parse(
        utf8,
        layout,
        True,
        include_columns=doubtful,
        column_types=dict.fromkeys(doubtful, pa.string()),
        null_values=list(words),
        strings_can_be_null=True,
        quoted_strings_can_be_null=False,
    )
    settled = set()
    for name in doubtful:
        bare = cells[name].filter(only_quoted[name].is_null())
        if len(bare) < cells.num_rows and set(pc.unique(bare).to_pylist()) <= {"NA", ""}:
            cells = cells.set_column(cells.column_names.index(name), name, only_quoted[name])
            settled.add(name)
    return cells, frozenset(settled)


def _text_columns(names: list[str], entry: DatasetEntry) -> list[str]:
    """The columns whose spelling matters, since as numbers 01 and 1 are the same."""
    if entry.test_path:  # Types are then inferred from both files together.
        return names
    wanted = (*entry.target, *entry.categorical, *entry.levels, entry.groups)
    return [found for name in wanted if name is not None and (found := match_column(name, names))]


def _parse(utf8: bytes, layout: Layout, has_quotes: bool, **conversion: object) -> pa.Table:
    def skip_if_blank(row: pyarrow.csv.InvalidRow) -> str:
        return "error" if row.text.replace(layout.delimiter, "").strip() else "skip"

    return pyarrow.csv.read_csv(
        pa.py_buffer(utf8).slice(len(layout.preamble.encode())),
        pyarrow.csv.ReadOptions(column_names=layout.names, block_size=BLOCK_BYTES),
        pyarrow.csv.ParseOptions(
            delimiter=layout.delimiter,
            newlines_in_values=has_quotes,
            invalid_row_handler=skip_if_blank,
        ),
        pyarrow.csv.ConvertOptions(
            true_values=[],
            false_values=[],
            decimal_point=layout.decimal or ".",
            **conversion,
        ),
    )


def _spans_lines(column: pa.ChunkedArray) -> bool:
    return bool(pc.any(pc.match_substring_regex(column, r"[\r\n]")).as_py())


def _has_quotes_after_spaces(text: str, delimiter: str) -> bool:
    """Whether some field opens so. The same characters inside a quoted field do not count."""
    opening = re.compile(rf'(?<![^{re.escape(delimiter)}\r\n])(?:"[^"]*(?:""[^"]*)*"|( +"))')
    return ' "' in text and any(field[1] for field in opening.finditer(text))


def _unquote(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """pyarrow takes a quote that follows a space for part of the text."""
    if not is_text(column):
        return column
    return pc.replace_substring_regex(column, r'^ +"(.*)" *$', r"\1")


def _check_rows(text: str, layout: Layout, *, strict: bool) -> None:
    """Find the faulty line, which pyarrow cannot name since it reads in parallel."""
    lines = islice(split_lines(text), layout.first_line - 1, None)
    for line, row in _split_rows(lines, layout.delimiter, layout.first_line, strict=strict):
        if len(row) != len(layout.names):
            raise DataError(
                f"line {line} has {len(row)} fields, but the header has {len(layout.names)}; "
                f"correct it, or set delimiter (now {layout.delimiter!r}) or header_line"
            )


def _split_rows(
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


def _find_layout(text: str, delimiter: str, entry: DatasetEntry) -> Layout:
    lines = list(islice(split_lines(text), (entry.header_line or 0) + SAMPLE_LINES))
    hints = 1 if lines and EXCEL_HINT.fullmatch(lines[0]) else 0
    grid = dict(_split_rows(lines[hints:], delimiter, first=hints + 1))
    header = find_header(grid, entry)
    body = {line: row for line, row in grid.items() if line > header}
    if not body:
        raise DataError(f"there are no data rows below the header on line {header}")
    names, rows = header_names(grid, header, entry), list(body.values())
    is_quoted = lines[min(body) - 1].startswith('"')
    has_row_names = _has_row_names(names, rows, is_quoted, delimiter)
    has_spare_delimiter = entry.header is not False and len(rows[0]) > len(names) + has_row_names
    names = name_columns([ROW_NAMES, *names] if has_row_names else _fit_header(names, body))
    if len(names) == 1:
        raise DataError(f"line {header or 1} is one column; set delimiter or header_line")
    # Semicolons come from places where 1.234 is over a thousand.
    assume_point = delimiter != ";"
    named = names[has_row_names:]
    sample = [row[has_row_names:] for row in rows]
    decimal, notes = find_decimal(named, sample, entry, assume_point=assume_point)
    if decimal is None and delimiter != ",":  # The first rows may hold only whole numbers.
        later = _rows_with_marks(islice(split_lines(text), len(lines), None), delimiter, len(names))
        sample = [row[has_row_names:] for row in later]
        decimal, notes = find_decimal(named, sample, entry, assume_point=assume_point)
    notes = title_notes(grid, header, entry) + notes
    if has_row_names:
        notes += ("the header names all fields but the first, which is skipped as a row name",)
    preamble = "".join(lines[: min(body) - 1])
    return Layout(
        delimiter, names, min(body), preamble, decimal, notes, has_row_names, has_spare_delimiter
    )


def _has_row_names(
    header: list[str], rows: list[list[str]], is_quoted: bool, delimiter: str
) -> bool:
    """Stray commas in every row, or a name left off the header's end, must not pass for them."""
    if any(len(row) != len(header) + 1 for row in rows) or not any(row[-1].strip() for row in rows):
        return False
    firsts = [row[0] for row in rows]
    if delimiter == " " and formats_of(firsts[0], None) and parse_clock(rows[0][1]) is not None:
        return False  # A date and its time of day.
    are_counted = firsts == [str(number + 1) for number in range(len(rows))]
    are_names = delimiter != "," and all(cell.isdigit() or not is_number(cell) for cell in firsts)
    return len(set(firsts)) == len(rows) and (is_quoted or are_counted or are_names)


def _sniff(text: str, entry: DatasetEntry) -> str:
    """The sniffer's guesses at quotes and escapes are not used: a wrong one alters cells."""
    lines = islice(split_lines(text), (entry.header_line or 1) - 1, None)
    if not (sample := list(islice(filter(str.strip, lines), SNIFFED_LINES))):
        raise DataError("the file is empty")
    if hint := EXCEL_HINT.fullmatch(next(split_lines(text))):
        return hint[1]
    naming_target = [
        delimiter
        for delimiter in DELIMITERS
        if any(names_target(row, entry) for _, row in _split_rows(sample, delimiter))
    ]
    if len(naming_target) == 1:
        return naming_target[0]
    candidates = "".join(naming_target) or DELIMITERS
    # Spaces are part of dates and names, so they separate only where nothing else does.
    if any(
        all(mark in line for line in sample[len(sample) // 2 :]) for mark in candidates.strip(" ")
    ):
        candidates = candidates.strip(" ")
    found = Sniffer().sniff("".join(sample), delimiters=candidates)
    if not (found and found.delimiter):
        raise DataError("its lines do not split into columns; set delimiter")
    # Columns that are aligned by spaces may have a tab among them.
    is_aligned = found.delimiter == "\t" and all(map(ALIGNED_NUMBERS.match, sample[1:]))
    return " " if is_aligned else str(found.delimiter)


def _rows_with_marks(lines: Iterable[str], delimiter: str, width: int) -> list[list[str]]:
    marked = islice(filter(MARKED_NUMBER.search, lines), SAMPLE_LINES)
    return [row for _, row in _split_rows(marked, delimiter) if len(row) == width]


def _fit_header(header: list[str], body: RowsByLine) -> list[str]:
    """Some programs end the header with a delimiter but not the rows, or the reverse."""
    width = mode(map(len, body.values()))
    if header[0] == "#" and len(header) == width + 1:  # As numpy.savetxt writes it.
        return header[1:]
    if any(filled(row[len(header) :]) for row in body.values()) or filled(header[width:]):
        return header
    return (header + [""] * width)[:width]
