"""How numbers, dates and labels are written as text."""

import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal

from harness.errors import DataError

MISSING_NUMBERS = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")
FEW_LEVELS = 10
"""Up to this many numbers beside a word are plausibly levels, as in 1, 2, 3, 4+."""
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


ISO = "ISO 8601"
_NEARLY_A_CENTURY = 90 * 365 * 86_400
_MONTH_AND_SHORT_YEAR = "%b %y"
_DAYS = (
    *(
        mark.join(parts)
        for mark in "/.-"
        for year in ("%Y", "%y")
        for parts in (("%d", "%m", year), ("%m", "%d", year))
    ),
    *("%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d"),
    *("%d %b %Y", "%d %b %y", "%b %d %Y", "%b %d %y", "%Y %b %d"),
)
_MONTHS = ("%Y-%m", "%Y/%m", "%YM%m", "%m/%Y", "%m-%Y", "%b %Y", "%Y %b", _MONTH_AND_SHORT_YEAR)
_TIMES = (
    "",
    " %H:%M",
    " %H:%M:%S",
    " %I:%M %p",
    " %I:%M:%S %p",
    *(f" %H:%M:%S {zone}" for zone in ("%z", "GMT", "UTC")),
)
FORMATS = (ISO, *(day + time for day in _DAYS for time in _TIMES), *_MONTHS)
_MONTH_NAME = re.compile(
    r"[-/.,\s]*(?<![a-z])(?P<month>jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|"
    r"aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)(?![a-z])[-/.,\s]*"
    r"((?P<day>\d\d?)[-/])?",
    re.IGNORECASE,
)
_ORNAMENT = re.compile(
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?|(?<=\d)(st|nd|rd|th)\b|,", re.IGNORECASE
)
_DAY_NUMBER = re.compile(r"0[1-9]|[12]\d|3[01]")
_QUARTER = re.compile(r"(\d{4})[- ]?Q([1-4])|Q([1-4])[-/ ]?(\d{4})", re.IGNORECASE)


def spell(value: object) -> str:
    """A cell as a text file would hold it, so that 1.0 in Parquet and 1 in CSV are one label."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return "" if math.isnan(value) else repr(value + 0.0).removesuffix(".0")
        case _:
            return unicodedata.normalize("NFC", str(value)).strip()


def fold_name(name: str) -> str:
    """A name, less the differences that people overlook, such as case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def fold_label(label: str) -> str:
    """Labels may also differ by a closing full stop."""
    return fold_name(label).rstrip(".")


def listed(texts: Sequence[str], most: int = 10) -> str:
    """For a message."""
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(map(repr, texts[:most])) + more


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


def parse_numbers(texts: Collection[str], decimal: str | None) -> tuple[str, list[float]] | None:
    """The decimal mark and all the texts as numbers, or None.

    Without `decimal`, the texts themselves must settle it.
    """
    readings = [
        (mark, found)
        for mark in decimal or ".,"
        if (found := _parse_all(parse_number, texts, mark))
    ]
    if not readings or len({sign for text in texts for sign in UNIT_SIGN.findall(text)}) > 1:
        return None
    for text, with_point, with_comma in zip(texts, readings[0][1], readings[-1][1], strict=True):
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
        marks = [mark for mark in _PATTERNS if _parse_all(parse_number, numerals, mark) is not None]
        if len(marks) == 1:
            proofs.setdefault(marks[0], name)
    return proofs


def parse_dates(texts: Sequence[str], date_format: str | None) -> tuple[str, list[float]] | None:
    """The one format of all the texts and their seconds since 1970, or None.

    Which number is the day is never guessed.
    """
    if date_format and (seconds := _parse_all(parse_date, texts, date_format)):
        return _in_one_century(date_format, seconds)
    if not any(map(str.isdigit, texts[0])):
        return None
    readings = {
        form: seconds for form in FORMATS if (seconds := _parse_all(parse_date, texts, form))
    }
    for text, *meanings in zip(texts, *readings.values(), strict=True):
        if len(set(meanings)) > 1:
            choices = " or ".join(f'"{form}"' for form in readings)
            raise DataError(
                f"{text!r} may be day or month first; set date_format = {choices}, "
                "or list the column in categorical"
            )
    if _MONTH_AND_SHORT_YEAR in readings and all(map(_DAY_NUMBER.search, texts)):
        raise DataError(
            f'{texts[0]!r} may end in a year or a day; set date_format = "%b %y" or "%b %d", '
            "or list the column in categorical"
        )
    if not readings:
        return None
    form, seconds = next(iter(readings.items()))
    _refuse_year_first(texts, form, seconds)
    return _in_one_century(form, seconds)


def _refuse_year_first(texts: Sequence[str], form: str, seconds: list[float]) -> None:
    """21-03-15 is mostly day first, but not if the dates lie closer together the other way."""
    rival = re.sub(r"^%[dm](.)%[dm].%y", r"%y\1%m\1%d", form)
    theirs = rival != form and _parse_all(parse_date, texts, rival)
    if theirs and max(theirs) - min(theirs) < max(seconds) - min(seconds):
        raise DataError(
            f'{texts[0]!r} may begin or end with its year; set date_format = "{rival}" or '
            f'"{form}", or list the column in categorical'
        )


def _in_one_century(form: str, seconds: list[float]) -> tuple[str, list[float]]:
    """Python reads the year 68 as 2068 and 69 as 1969, which would tear a run of dates in two."""
    if "%y" in form and max(seconds) - min(seconds) > _NEARLY_A_CENTURY:
        raise DataError(
            "its two-digit years do not say which century they are in; write them in full, or "
            "list the column in categorical or drop"
        )
    return form, seconds


def formats_of(text: str, date_format: str | None) -> list[str]:
    """The formats in which the text is a date."""
    forms = filter(None, (date_format, *FORMATS))
    return [form for form in forms if parse_date(text, form) is not None]


def parse_date(text: str, form: str) -> float | None:
    for spelling in _date_spellings(text):
        with suppress(ValueError):
            is_iso = form == ISO
            moment = datetime.fromisoformat(text) if is_iso else datetime.strptime(spelling, form)
            # Local time would make the numbers depend on the machine.
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None


def _date_spellings(text: str) -> Iterator[str]:
    """The text, then its plain form: "Monday, June 1st, 2020" is "Jun 1 2020", 2020Q2 2020-4."""
    yield text
    if quarter := _QUARTER.fullmatch(text):
        yield f"{quarter[1] or quarter[4]}-{3 * int(quarter[2] or quarter[3]) - 2}"
    elif name := _MONTH_NAME.search(text):
        parts = (text[: name.start()], name["month"][:3], name["day"] or "", text[name.end() :])
        yield " ".join(_ORNAMENT.sub(" ", " ".join(parts)).split())


def parse_clock(text: str) -> float | None:
    """A time of day, in seconds since midnight."""
    return parse_date(f"1970-01-01T{text}", ISO) if ":" in text else None


def _parse_all(
    parse: Callable[[str, str], float | None], texts: Iterable[str], notation: str
) -> list[float] | None:
    """Gives up at the first text that fails, as most notations do at once."""
    values = []
    for text in texts:
        if (value := parse(text, notation)) is None:
            return None
        values.append(value)
    return values
