"""Tables for \\input into a paper. They need booktabs and nothing else."""

import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from harness.report.document import Entry, Group, Row, Table
from harness.report.names import printable

_PREAMBLE = r"""% Needs \usepackage{booktabs}.
\providecommand{\harnessdetail}[1]{\raisebox{1pt}{\fontsize{6}{7}\selectfont #1}}
% A character that the engine or its font lacks is shown as its code point.
\providecommand{\harnesschar}[2]{\ifdefined\Umathchar
  \iffontchar\font"#2 #1\else[U+#2]\fi\else[U+#2]\fi}
"""
_LINES_PER_FLOAT = 44
_TITLE_WIDTH = 12
_SYMBOLS = {character: f"\\{character}" for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": "{`}",
    # In braces, these can neither join a ligature nor be read as an argument of \\.
    "-": "{-}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    '"': "''",
    "“": "``",
    "”": "''",
    "–": "--",
    "−": "$-$",
    "±": r"$\pm$",
    "×": r"$\times$",
    "λ": r"$\lambda$",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "§": r"\S{}",
    "¶": r"\P{}",
    "ß": r"\ss{}",
    "ø": r"\o{}",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))


def to_latex(tables: Iterable[Table]) -> str:
    floats = (
        "\n".join(_float(table, groups, continued=page > 0))
        for table in tables
        for page, groups in enumerate(_pages(table.groups))
    )
    return "\n".join([_PREAMBLE, *floats])


def escape(text: str) -> str:
    return "".join(map(_character, unicodedata.normalize("NFC", printable(text))))


def _character(character: str) -> str:
    if character in _SYMBOLS or character.isascii():
        return _SYMBOLS.get(character, character)
    parts = unicodedata.normalize("NFD", character)
    letter, accent = parts[0], parts[1:]
    if letter.isascii() and accent in _ACCENTS:
        return f"\\{_ACCENTS[accent]}{{{letter}}}"
    return f"\\harnesschar{{{character}}}{{{ord(character):04X}}}"


def _pages(groups: Sequence[Group]) -> Iterator[list[Group]]:
    """A float cannot break across pages, so a long table becomes several."""
    page: list[Group] = []
    for group in groups:
        if page and sum(map(_height, [*page, group])) > _LINES_PER_FLOAT:
            yield page
            page = []
        page.append(group)
    yield page


def _height(group: Group) -> int:
    return 1 + sum(1 + max(len(entry.details) for entry in row) for row in group.rows)


def _float(table: Table, groups: Sequence[Group], continued: bool) -> Iterator[str]:
    caption = " ".join([f"{table.title}{' (continued)' * continued}.", *table.cautions])
    alignment = "".join("r" if column.numeric else "l" for column in table.columns)
    yield r"\begin{table}[htbp]"
    yield rf"\caption{{{escape(caption)}}}"
    yield r"\smallskip\centering\scriptsize\setlength{\tabcolsep}{3pt}"
    yield rf"\begin{{tabular}}{{@{{}}{alignment}@{{}}}}"
    yield r"\toprule"
    yield from _head(table, alignment)
    for group in groups:
        yield r"\midrule"
        if group.name:
            name = rf"\textit{{{escape(group.name)}}} ({escape(group.detail)})"
            yield _line([rf"\multicolumn{{{len(alignment)}}}{{@{{}}l}}{{{name}}}"])
        for row in group.rows:
            yield from _row(row)
    yield r"\bottomrule"
    yield r"\end{tabular}\par\smallskip"
    yield rf"\parbox{{\linewidth}}{{{escape(' '.join(table.notes))}}}"
    yield "\\end{table}\n"


def _head(table: Table, alignment: str) -> Iterator[str]:
    spans = [(span, len(columns)) for span, columns in table.spans]
    if spans:
        yield _line(rf"\multicolumn{{{count}}}{{c}}{{{escape(it)}}}" for it, count in spans)
    last = 0
    for span, count in spans:
        if span:
            yield rf"\cmidrule(l){{{last + 1}-{last + count}}}"
        last += count
    titles = []
    for column, side in zip(table.columns, alignment, strict=True):
        lines = [escape(line) for line in textwrap.wrap(column.title, _TITLE_WIDTH)]
        stacked = (
            rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}" + r"\\".join(lines) + r"\end{tabular}"
        )
        titles.append(stacked if len(lines) > 1 else "".join(lines))
    yield _line(titles)


def _row(row: Row) -> Iterator[str]:
    yield _line(map(_first_line, row))
    for details in zip_longest(*(entry.details for entry in row), fillvalue=""):
        yield _line(rf"\harnessdetail{{{escape(detail)}}}" if detail else "" for detail in details)


def _first_line(entry: Entry) -> str:
    text = rf"\textbf{{{escape(entry.text)}}}" if entry.bold else escape(entry.text)
    return rf"{text}\textsuperscript{{{escape(entry.marks)}}}" if entry.marks else text


def _line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"
