"""Dates written as text, to seconds since 1970."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from harness.errors import DataError

ISO = "ISO 8601"
_DAYS = (
    *(
        mark.join(parts)
        for mark in "/.-"
        for year in ("%Y", "%y")
        for parts in (("%d", "%m", year), ("%m", "%d", year))
    ),
    *("%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"),
)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
FORMATS = (ISO, *(day + time for day in _DAYS for time in _TIMES))


def parse_dates(texts: Sequence[str], date_format: str | None) -> list[float] | None:
    """All the texts as dates in one format, or None. Day and month order is never guessed."""
    if date_format and (seconds := _parse_all(texts, date_format)):
        return seconds
    if not any(map(str.isdigit, texts[0])):
        return None
    readings = {form: seconds for form in FORMATS if (seconds := _parse_all(texts, form))}
    for text, *meanings in zip(texts, *readings.values(), strict=True):
        if len(set(meanings)) > 1:
            choices = " or ".join(f'"{form}"' for form in readings)
            raise DataError(
                f"{text!r} may be day or month first; set date_format = {choices}, "
                "or list the column in categorical"
            )
    return next(iter(readings.values()), None)


def formats_of(text: str, date_format: str | None) -> list[str]:
    """The formats in which the text is a date."""
    forms = filter(None, (date_format, *FORMATS))
    return [form for form in forms if parse_date(text, form) is not None]


def parse_date(text: str, form: str) -> float | None:
    try:
        moment = datetime.fromisoformat(text) if form == ISO else datetime.strptime(text, form)
    except ValueError:
        return None
    # Local time would make the numbers depend on the machine.
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _parse_all(texts: Iterable[str], form: str) -> list[float] | None:
    seconds = []
    for text in texts:
        if (moment := parse_date(text, form)) is None:
            return None
        seconds.append(moment)
    return seconds
