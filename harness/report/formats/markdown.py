"""GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable, Iterator
from typing import assert_never

from harness.report.document import Block, Bullets, Entry, Heading, Paragraph, Picture, Table
from harness.report.names import printable

# An underscore between letters is never emphasis, so breast_cancer stays readable in the source.
_MARKUP = re.compile(r"[\\`*\[\]|$~#]|(?<![^\W_])_|_(?![^\W_])")
_LIST_MARKER = re.compile(r"^(\d*)([-+.)])(?=[\s-]|$)")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def to_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(part for block in blocks for part in _parts(block)) + "\n"


def escape(text: str) -> str:
    inline = _MARKUP.sub(r"\\\g<0>", printable(text).strip()).translate(_ENTITIES)
    return _LIST_MARKER.sub(r"\1\\\2", inline)


def _parts(block: Block) -> Iterator[str]:
    match block:
        case Heading(text, level):
            yield f"{'#' * level} {escape(text)}"
        case Paragraph(text):
            yield escape(text)
        case Bullets(items, warning=True):
            yield "\n".join(["> [!WARNING]", *(f"> - {escape(item)}" for item in items)])
        case Bullets(items):
            yield "\n".join(f"- {escape(item)}" for item in items)
        case Table():
            yield " ".join([f"*{escape(block.title)}.*", *map(escape, block.cautions)])
            yield "\n".join(f"| {' | '.join(cells)} |" for cells in _rows(block))
            if block.notes:
                yield f"<sub>{escape(' '.join(block.notes))}</sub>"
        case Picture(name, title, caption):
            yield f"![{escape(title)}](figures/{name}.svg)"
            yield f"*{escape(title)}.* {escape(caption)} [PDF](figures/{name}.pdf)"
        case _:
            assert_never(block)


def _rows(table: Table) -> Iterator[list[str]]:
    """Markdown has no spanning cells, so a group's name is a column, and a span is a prefix."""
    named = any(group.name for group in table.groups)
    titles = ["<br>".join(map(escape, filter(None, (c.span, c.title)))) for c in table.columns]
    yield [""] * named + titles
    yield [":--"] * named + ["--:" if column.numeric else ":--" for column in table.columns]
    for group in table.groups:
        name = Entry(group.name, (group.detail,) if group.detail else ())
        for row in group.rows:
            yield [_cell(entry) for entry in [name] * named + list(row)]


def _cell(entry: Entry) -> str:
    text = f"**{escape(entry.text)}**" if entry.bold else escape(entry.text)
    # Without the space, a closing ** after "%" would not end the bold text.
    first = f"{text} {entry.marks}" if entry.marks else text
    return "<br>".join([first, *(f"<sub>{escape(detail)}</sub>" for detail in entry.details)])
