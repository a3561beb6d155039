"""What a report is made of. Every string is plain text, which each format escapes for itself."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Paragraph:
    text: str
    lead: bool = False


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]
    warning: bool = False


@dataclass(frozen=True)
class Code:
    """Python, to be copied."""

    text: str


@dataclass(frozen=True)
class Entry:
    """One cell of a table."""

    text: str = ""
    aside: str = ""
    """A lesser figure, shown in brackets beside the text."""
    marks: str = ""
    """Footnote symbols."""
    bold: bool = False


@dataclass(frozen=True)
class Header:
    """The head of one column."""

    title: str
    numeric: bool = True
    attached: bool = False
    """It stays beside the column before it when the table comes in parts."""


@dataclass(frozen=True)
class TableRow:
    entries: Sequence[Entry]
    """The first one names the row."""
    minor: bool = False
    """Set beneath the row that it is a part of."""


@dataclass(frozen=True)
class ReportTable:
    name: str
    """Its label in LaTeX."""
    title: str
    caption: str
    """Shown before the numbers, so it is where the table's terms are explained."""
    headers: Sequence[Header]
    rows: Sequence[TableRow]
    notes: Sequence[str] = ()
    cautions: Sequence[str] = ()
    """What changes how to read all of the numbers."""

    def in_parts(self, widths: Sequence[int], room: int) -> Iterator[Self]:
        """As few tables as fit `room` side by side, each with the column that names the rows."""
        runs: list[list[int]] = []
        for column, header in enumerate(self.headers[1:], 1):
            runs.append([*runs.pop(), column] if header.attached else [column])
        parts = [[0]]
        for run in runs:
            if len(parts[-1]) > 1 and sum(widths[each] for each in parts[-1] + run) > room:
                parts.append([0])
            parts[-1] += run
        for part in parts:
            rows = [replace(row, entries=[row.entries[each] for each in part]) for row in self.rows]
            yield replace(self, headers=[self.headers[each] for each in part], rows=rows)


@dataclass(frozen=True)
class Picture:
    name: str
    """The stem of its file, which says what it shows."""
    title: str
    caption: str
    draw: Callable[[Figure], None]
    """Fills an empty figure. It is called only when the picture is written."""


Block = Heading | Paragraph | Bullets | Code | ReportTable | Picture
