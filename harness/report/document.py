"""What a report is made of. Every string is plain text, which each format escapes for itself."""

from dataclasses import dataclass
from itertools import groupby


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
    items: tuple[str, ...]
    warning: bool = False


@dataclass(frozen=True)
class Entry:
    """One cell of a table."""

    text: str = ""
    details: tuple[str, ...] = ()
    """Smaller lines under the text."""
    marks: str = ""
    """Footnote symbols."""
    bold: bool = False


@dataclass(frozen=True)
class Column:
    title: str
    numeric: bool = True
    secondary: bool = False
    """Left out where space is short: on a phone, and in a narrow terminal."""
    span: str = ""
    """A heading shared with the neighbours that have the same one."""


Row = tuple[Entry, ...]


@dataclass(frozen=True)
class Group:
    """Rows under one heading, such as a dataset's. A table of one group needs none."""

    rows: tuple[Row, ...]
    name: str = ""
    detail: str = ""


@dataclass(frozen=True)
class Table:
    title: str
    columns: tuple[Column, ...]
    groups: tuple[Group, ...]
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    """Shown above the numbers, because they change how to read all of them."""

    @property
    def spans(self) -> list[tuple[str, list[Column]]]:
        """Each shared heading, or "" for none, with the columns under it."""
        if not any(column.span for column in self.columns):
            return []
        runs = groupby(self.columns, key=lambda column: column.span)
        return [(span, list(run)) for span, run in runs]


@dataclass(frozen=True)
class Picture:
    name: str
    """The stem of its files."""
    title: str
    caption: str
    svg: bytes
    pdf: bytes


Block = Heading | Paragraph | Bullets | Table | Picture
