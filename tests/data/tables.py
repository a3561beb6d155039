"""Small tables, written in each file format."""

import csv
import io

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq


def as_csv(delimiter: str = ",", **columns) -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    writer.writerows([list(columns), *zip(*columns.values(), strict=True)])
    return text.getvalue()


def as_parquet(**columns) -> bytes:
    content = io.BytesIO()
    pq.write_table(pa.table(columns), content)
    return content.getvalue()


def as_workbook(**sheets) -> bytes:
    """Each sheet is a list of rows."""
    workbook, content = openpyxl.Workbook(), io.BytesIO()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(content)
    return content.getvalue()


def as_xlsx(**columns) -> bytes:
    return as_workbook(data=[list(columns), *zip(*columns.values(), strict=True)])


def as_arff(**columns) -> str:
    """Nominal levels are declared in order of appearance, not in the order that we use."""

    def kind(cells) -> str:
        levels = [cell for cell in dict.fromkeys(cells) if isinstance(cell, str)]
        return "{" + ",".join(map(repr, levels)) + "}" if levels else "numeric"

    header = [f"@attribute {name} {kind(cells)}" for name, cells in columns.items()]
    rows = [
        ",".join("?" if cell is None else repr(cell) for cell in row)
        for row in zip(*columns.values(), strict=True)
    ]
    return "\n".join(["@relation test", *header, "@data", *rows, ""])


WRITERS = {
    "data.csv": as_csv,
    "data.parquet": as_parquet,
    "data.xlsx": as_xlsx,
    "data.arff": as_arff,
}
