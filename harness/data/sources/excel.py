"""Spreadsheets. Cells are read as the text that a CSV export would hold, so the two agree."""

from datetime import time, timedelta
from io import BytesIO
from typing import Any
from zipfile import BadZipFile, ZipFile, is_zipfile

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from harness.config.datasets import DatasetEntry
from harness.data.notation import spell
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
from harness.data.sources.unpacking import check_unpacked_size
from harness.data.table import SourceTable, name_columns
from harness.errors import ConfigError, DataError, did_you_mean

Cells = list[list[Any]]


def read_excel(content: bytes, entry: DatasetEntry) -> SourceTable:
    try:
        if is_zipfile(BytesIO(content)):
            with ZipFile(BytesIO(content)) as archive:
                check_unpacked_size(sum(part.file_size for part in archive.infolist()))
        workbook = CalamineWorkbook.from_filelike(BytesIO(content))
        rows = _read_sheet(workbook, entry.sheet or _choose_sheet(workbook, entry), entry)
    except (CalamineError, BadZipFile) as error:
        raise DataError(f"not a readable spreadsheet: {error}") from error
    if entry.footer:
        rows = rows[: min(list(_as_grid(rows))[-entry.footer :], default=1) - 1]
    top = _as_grid(rows[: (entry.header_line or 0) + SAMPLE_LINES])
    header = find_header(top, entry)
    names, body = name_columns(header_names(top, header, entry)), rows[header:]
    # Only numbers that were typed in as text have a decimal mark.
    typed = [[cell if isinstance(cell, str) else "" for cell in row] for row in body[:SAMPLE_LINES]]
    decimal, notes = find_decimal(names, typed, entry, assume_point=False)
    columns = [
        pa.array([_as_text(row[place], decimal or ".") for row in body], pa.string())
        for place in range(len(names))
    ]
    cells = pa.table(columns, names=names)
    notes = title_notes(top, header, entry) + notes
    return drop_furniture(SourceTable(cells, from_text=True, decimal=decimal, notes=notes), entry)


def _choose_sheet(workbook: CalamineWorkbook, entry: DatasetEntry) -> str:
    tops = {
        name: _as_grid(_read_sheet(workbook, name, entry, SAMPLE_LINES))
        for name in workbook.sheet_names
    }
    likely = [
        name for name, top in tops.items() if any(names_target(row, entry) for row in top.values())
    ]
    if len(likely) > 1:
        raise ConfigError(
            f"{entry.where}: the sheets {', '.join(map(repr, likely))} all name the target; "
            "set sheet to one of them"
        )
    return likely[0] if likely else max(tops, key=lambda name: len(tops[name]))


def _read_sheet(
    workbook: CalamineWorkbook, name: str, entry: DatasetEntry, most_rows: int | None = None
) -> Cells:
    if name not in workbook.sheet_names:
        advice = did_you_mean(name, workbook.sheet_names)
        raise ConfigError(f"{entry.where}: sheet: no sheet {name!r}; {advice}")
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    return sheet.to_python(skip_empty_area=False, nrows=most_rows)


def _as_grid(rows: Cells) -> RowsByLine:
    texts = ([spell(cell) for cell in row] for row in rows)
    return {line: row for line, row in enumerate(texts, 1) if filled(row)}


def _as_text(cell: object, decimal: str) -> str:
    if isinstance(cell, time):
        cell = timedelta(hours=cell.hour, minutes=cell.minute, seconds=cell.second)
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    return spell(cell).replace(".", decimal) if isinstance(cell, float) else spell(cell)
