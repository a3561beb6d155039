"""Numbers written as text, with either decimal mark, thousands separators or a unit sign."""

import re
from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal

from harness.errors import DataError

MISSING_NUMBERS = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")
UNIT_SIGN = re.compile(r"[$€£¥%]")
_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_APOSTROPHES = "'\N{RIGHT SINGLE QUOTATION MARK}"
_THOUSANDS = {".": f",{_SPACES}{_APOSTROPHES}", ",": f".{_SPACES}{_APOSTROPHES}"}
_PATTERNS = {
    mark: re.compile(
        rf"[+-]?((([1-9]\d{{0,2}}([{thousands}]\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)"
        r"(e[+-]?\d{1,3})?|inf|infinity)",
        re.IGNORECASE,
    )
    for mark, thousands in _THOUSANDS.items()
}
_TO_PLAIN = {mark: str.maketrans(mark, ".", thousands) for mark, thousands in _THOUSANDS.items()}


def parse_number(text: str, decimal: str) -> float | None:
    bare = UNIT_SIGN.sub("", text, count=1).replace("\N{MINUS SIGN}", "-").strip()
    if bare.startswith("(") and bare.endswith(")"):  # An accountant's minus.
        bare = "-" + bare[1:-1].strip()
    if not _PATTERNS[decimal].fullmatch(bare):
        return None
    plain = bare.translate(_TO_PLAIN[decimal])
    return float(Decimal(plain).scaleb(-2) if "%" in text else plain)


def is_number(text: str) -> bool:
    return any(parse_number(text, mark) is not None for mark in _PATTERNS)


def parse_numbers(texts: Collection[str], decimal: str | None) -> list[float] | None:
    """All the texts as numbers, or None. Without `decimal`, the texts themselves must settle it."""
    readings = [found for mark in decimal or ".," if (found := _parse_all(texts, mark)) is not None]
    if not readings or len({sign for text in texts for sign in UNIT_SIGN.findall(text)}) > 1:
        return None
    for text, with_point, with_comma in zip(texts, readings[0], readings[-1], strict=True):
        if with_point != with_comma and "," in text:
            raise DataError(ambiguity(text, with_point, with_comma))
    return readings[0]


def ambiguity(text: str, with_point: float, with_comma: float) -> str:
    return f'{text!r} may be {with_point:g} or {with_comma:g}; set decimal = "." or ","'


def decimal_marks(columns: Mapping[str, set[str]]) -> dict[str, str]:
    """Each mark that some column can only be read with, and that column: 1,5 but not 1,500."""
    proofs: dict[str, str] = {}
    for name, texts in columns.items():
        # A few words, such as a footnote, do not stop a column from being numbers.
        numerals = {text for text in texts if any(map(str.isdigit, text))}
        if len(numerals) < len(texts.difference(MISSING_NUMBERS)) / 2:
            continue
        marks = [mark for mark in _PATTERNS if _parse_all(numerals, mark) is not None]
        if len(marks) == 1:
            proofs.setdefault(marks[0], name)
    return proofs


def _parse_all(texts: Iterable[str], decimal: str) -> list[float] | None:
    numbers = []
    for text in texts:
        if (number := parse_number(text, decimal)) is None:
            return None
        numbers.append(number)
    return numbers
