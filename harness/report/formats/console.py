"""Tables for a terminal. They are laid out here because rich has no cell that spans columns."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress, islice, zip_longest

from rich.console import Console
from rich.text import Text

from harness.report.document import Entry, Table
from harness.report.names import printable

_ASCII = str.maketrans(
    {"−": "-", "–": "-", "─": "-", "±": "+-", "“": '"', "”": '"', "λ": "lambda"}
    | {"†": "L", "‡": "D", "§": "S", "¶": "R"}
)
_TITLE_WIDTH = 12
Line = Sequence[Text]


def plain(console: Console, text: str, style: str = "") -> Text:
    """Never read as markup, and never a character that the terminal cannot encode."""
    text = printable(text)
    if console.options.ascii_only:
        text = text.translate(_ASCII).encode("ascii", "backslashreplace").decode()
    return Text(text, style)


def print_table(console: Console, table: Table) -> None:
    console.print(plain(console, table.title, "underline"))
    for caution in table.cautions:
        console.print(plain(console, caution, "yellow"))
    # A table that cannot be made to fit is left for the terminal to wrap, rather than cut.
    console.print(Text("\n").join(_fitted(console, table)), soft_wrap=True)
    console.print(plain(console, " ".join(table.notes), "dim"))


def _fitted(console: Console, table: Table) -> list[Text]:
    """Tighten the gaps, then drop secondary columns from the right, until the table fits."""
    while True:
        for gap in (2, 1):
            lines, width = _layout(console, table, gap)
            if width <= console.width:
                return lines
        spare = [column.title for column in table.columns if column.secondary]
        if not spare:
            return lines
        table = _without(table, spare[-1])


def _without(table: Table, title: str) -> Table:
    kept = [not (column.secondary and column.title == title) for column in table.columns]
    groups = (
        replace(group, rows=tuple(tuple(compress(row, kept)) for row in group.rows))
        for group in table.groups
    )
    return replace(table, columns=tuple(compress(table.columns, kept)), groups=tuple(groups))


def _layout(console: Console, table: Table, gap: int) -> tuple[list[Text], int]:
    titles = (textwrap.wrap(column.title, _TITLE_WIDTH) for column in table.columns)
    head = _side_by_side([[plain(console, line) for line in title] for title in titles])
    bodies = [
        [line for row in group.rows for line in _side_by_side([_cell(console, e) for e in row])]
        for group in table.groups
    ]
    every_line = [*head, *(line for body in bodies for line in body)]
    widths = [max(text.cell_len for text in column) for column in zip(*every_line, strict=True)]
    width = sum(widths) + gap * (len(widths) - 1)

    def aligned(line: Line) -> Text:
        cells = []
        for text, room, column in zip(line, widths, table.columns, strict=True):
            padding = " " * (room - text.cell_len)
            cells.append(Text.assemble(*((padding, text) if column.numeric else (text, padding))))
        return Text(" " * gap).join(cells)

    lines = [*_spans(console, table, widths, gap), *map(aligned, head), plain(console, "─" * width)]
    for group, body in zip(table.groups, bodies, strict=True):
        if group.name:
            lines.append(plain(console, f"{group.name} ({group.detail})", "cyan"))
        lines += map(aligned, body)
    return lines, width


def _spans(console: Console, table: Table, widths: Sequence[int], gap: int) -> Iterator[Text]:
    remaining, headings = iter(widths), []
    for span, columns in table.spans:
        room = sum(islice(remaining, len(columns))) + gap * (len(columns) - 1)
        headings.append(f" {span} ".center(room, "─") if span else " " * room)
    if headings:
        yield plain(console, (" " * gap).join(headings))


def _cell(console: Console, entry: Entry) -> list[Text]:
    first = plain(console, entry.text + entry.marks, "bold" if entry.bold else "")
    return [first, *(plain(console, detail, "dim") for detail in entry.details)]


def _side_by_side(cells: Sequence[Sequence[Text]]) -> list[Line]:
    return list(zip_longest(*cells, fillvalue=Text()))
