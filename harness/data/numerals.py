"""Numbers written as text, with either decimal mark, thousands separators or a unit sign."""

import re
from collections.abc import Collection, Iterable

from harness.errors import DataError

MISSING_NUMBERS = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")
UNIT_SIGN = re.compile(r"[$€£¥%]")
_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_APOSTROPHES = "'\N{RIGHT SINGLE QUOTATION MARK}"
_THOUSANDS = {".": f",{_SPACES}{_APOSTROPHES}", ",": f".{_SPACES}{_APOSTROPHES}"}
_PATTERNS = {
    mark: re.compile(
        rf"[+-]?((([1-9]\d{{0,2}}([{thousands}]\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)"
        r"(e[+-]?\d+)?|inf|infinity)",
        re.IGNORECASE,
    )
    for mark, thousands in _THOUSANDS.items()
}
_TO_PLAIN = {mark: str.maketrans(mark, ".", thousands) for mark, thousands in _THOUSANDS.items()}


def parse_number(text: str, decimal: str) -> float | None:
    bare = UNIT_SIGN.sub("", text, count=1).replace("\N{MINUS SIGN}", "-").strip()
    if not _PATTERNS[decimal].fullmatch(bare):
        return None
    return float(bare.translate(_TO_PLAIN[decimal]))


def is_number(text: str) -> bool:
    return any(parse_number(text, mark) is not None for mark in _PATTERNS)


def parse_numbers(texts: Collection[str], decimal: str | None) -> list[float] | None:
    """All the texts as numbers, or None. Without `decimal`, the texts themselves must settle it."""
    readings = [found for mark in decimal or ".," if (found := _parse_all(texts, mark)) is not None]
    if not readings or len({sign for text in texts for sign in UNIT_SIGN.findall(text)}) > 1:
        return None
    for text, with_point, with_comma in zip(texts, readings[0], readings[-1], strict=True):
        if with_point != with_comma and "," in text:
            raise DataError(
                f'{text!r} may be {with_point:g} or {with_comma:g}; set decimal = "." or ","'
            )
    return readings[0]


def decimal_marks(columns: Iterable[Iterable[str]]) -> set[str]:
    """The marks that some column can only be read with: 1,5 proves a comma, and 1,500 does not."""
    proven = set()
    for column in columns:
        texts = {text.strip() for text in column}.difference(MISSING_NUMBERS)
        marks = [mark for mark in _PATTERNS if _parse_all(texts, mark) is not None]
        if len(marks) == 1:
            proven.add(marks[0])
    return proven


def _parse_all(texts: Iterable[str], decimal: str) -> list[float] | None:
    numbers = []
    for text in texts:
        if (number := parse_number(text, decimal)) is None:
            return None
        numbers.append(number)
    return numbers
