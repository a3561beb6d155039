"""ARFF files, as Weka defines them: dense or sparse rows, comments, escapes, dates and weights."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from harness.config.datasets import DatasetEntry
from harness.data.sources.unpacking import decode, split_lines
from harness.data.table import SourceTable, check_dense_fits, name_columns
from harness.errors import DataError

VALUE = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s,{}%'"][^\s,{}]*""")
TOKEN = re.compile(rf"{VALUE.pattern}|%.*|[^\s,]")
EMPTY_CELL = re.compile(rf"({VALUE.pattern}|%.*)|^(?=\s*,)|(?<=,)(?=\s*(?:,|$))")
ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-7]{3}|.)")
ESCAPED = {"t": "\t", "n": "\n", "r": "\r"}
KINDS = {"numeric": "number", "real": "number", "integer": "number", "{": "nominal"}
WEIGHT = "row weight"
JAVA_DATE_FIELD = re.compile(r"'[^']*'|([A-Za-z])\1*")
STRPTIME_FIELDS = {
    "%Y": "yyyy", "%y": "yy", "%B": "MMMM", "%b": "MMM", "%m": "MM M", "%d": "dd d",
    "%A": "EEEE", "%a": "EEE E", "%H": "HH H", "%I": "hh h", "%p": "a", "%M": "mm m",
    "%S": "ss s", "%f": "SSS", "%z": "Z X XX XXX", "%Z": "z zzz",
}  # fmt: skip
FROM_JAVA = {java: code for code, fields in STRPTIME_FIELDS.items() for java in fields.split()}


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: str
    """number, nominal, string or date."""
    details: tuple[str, ...] = ()
    """A nominal attribute's levels, or a date's format."""

    @property
    def absent(self) -> str:
        """What a sparse row means by leaving the attribute out."""
        if self.kind == "nominal" and self.details:
            return self.details[0]
        return "0" if self.kind == "number" else "?"


def read_arff(content: bytes, entry: DatasetEntry) -> SourceTable:
    text, notes = decode(content, entry.encoding)
    attributes, header_lines, start = _read_header(text)
    columns, weights = _read_plain_rows(text[start:], attributes), None
    if columns is None:
        columns, weights = _read_any_rows(text[start:], attributes, header_lines + 1)
    if not len(columns[0]):
        raise DataError("there are no data rows")
    names = [attribute.name for attribute in attributes]
    for place, attribute in enumerate(attributes):
        if attribute.kind == "date" and attribute.details and not entry.date_format:
            columns[place] = _to_dates(columns[place], attribute)
    if weights is not None:
        if any(isinstance(key, int) and key < 0 for key in entry.column_keys):
            raise DataError(f"its rows' weights add a last column, {WEIGHT!r}; give names, not -1")
        names, columns = [*names, WEIGHT], [*columns, weights]
    return SourceTable(
        pa.table(columns, names=name_columns(names)),
        declares_types=True,
        default_weight=None if weights is None else WEIGHT,
        notes=notes,
    )


def _read_header(text: str) -> tuple[list[Attribute], int, int]:
    """The attributes, and how many lines and characters come before the rows."""
    attributes, end = [], 0
    for number, line in enumerate(split_lines(text), 1):
        end += len(line)
        keyword, *rest = _tokens(line) or ["@relation"]
        if keyword.lower() == "@attribute" and len(rest) >= 2:
            attributes.append(_read_attribute(rest, number))
        elif keyword.lower() == "@data" and attributes and not rest:
            return attributes, number, end
        elif keyword.lower() != "@relation":
            raise DataError(f"not a readable ARFF file: line {number} should declare an @attribute")
    raise DataError("not a readable ARFF file: it has no @data line")


def _read_attribute(tokens: list[str], line: int) -> Attribute:
    name, declared, *details = tokens
    kind = KINDS.get(declared.lower(), declared.lower())
    if kind == "relational":
        raise DataError(f"{name} is a relational attribute; such multi-instance data is not read")
    is_closed = kind != "nominal" or details[-1:] == ["}"]
    if kind not in ("number", "nominal", "string", "date") or not is_closed:
        raise DataError(f"not a readable ARFF file: line {line} has no known type for {name}")
    return Attribute(_unquote(name), kind, tuple(details[:-1] if kind == "nominal" else details))


def _tokens(line: str) -> list[str]:
    """Values with their quotes, and braces. Commas and spaces both separate them."""
    tokens = TOKEN.findall(line)
    return tokens[:-1] if tokens and tokens[-1].startswith("%") else tokens


def _unquote(token: str) -> str:
    def unescape(match: re.Match[str]) -> str:
        code = match[1]
        if len(code) == 1:
            return ESCAPED.get(code, code)
        return chr(int(code[1:], 16) if code.startswith("u") else int(code, 8))

    return ESCAPE.sub(unescape, token[1:-1]) if token[0] in "'\"" else token


def _read_plain_rows(body: str, attributes: list[Attribute]) -> list[Any] | None:
    """Most files have one value between each two commas, which pyarrow reads many times faster."""
    types = {
        str(place): pa.float64() if attribute.kind == "number" else pa.string()
        for place, attribute in enumerate(attributes)
    }
    try:
        cells = pyarrow.csv.read_csv(
            pa.py_buffer(body.encode()),
            pyarrow.csv.ReadOptions(column_names=list(types), block_size=16 << 20),
            pyarrow.csv.ParseOptions(
                quote_char=False,
                invalid_row_handler=lambda row: "error" if _tokens(row.text) else "skip",
            ),
            pyarrow.csv.ConvertOptions(column_types=types, null_values=["?"]),
        )
        return [
            column if each.kind == "number" else _convert(pc.utf8_trim_whitespace(column), each)
            for column, each in zip(cells.columns, attributes, strict=True)
        ]
    except pa.ArrowInvalid, DataError:
        return None


def _read_any_rows(
    body: str, attributes: list[Attribute], first_line: int
) -> tuple[list[Any], NDArray[np.float64] | None]:
    """The columns, and the rows' weights if any differs from 1."""
    tokens: list[list[str]] = [[] for _ in attributes]
    rows = [array("q") for _ in attributes]
    weights: list[float] = []
    for number, line in enumerate(split_lines(body), first_line):
        if not (found := _tokens(line)):
            continue
        try:
            is_weighted = len(found) > 3 and found[-3] == "{" and found[-1] == "}"
            weight = float(found[-2]) if is_weighted else 1.0
            for place, token in _cells(found[:-3] if is_weighted else found, line, len(attributes)):
                tokens[place].append(token)
                rows[place].append(len(weights))
        except ValueError:
            raise DataError(
                f"not a readable ARFF file: line {number} is not a row of {len(attributes)} values"
            ) from None
        weights.append(weight)
    check_dense_fits(len(weights), len(attributes))
    columns = []
    for attribute, given, at in zip(attributes, tokens, rows, strict=True):
        places = np.full(len(weights), len(given))
        places[np.asarray(at)] = np.arange(len(given))
        columns.append(_convert(pa.array([*given, attribute.absent]), attribute).take(places))
    return columns, np.array(weights) if set(weights) - {1.0} else None


def _cells(tokens: list[str], line: str, width: int) -> Iterator[tuple[int, str]]:
    """One row's values, each with its attribute's position. ValueError if it is malformed."""
    if tokens[0] != "{":
        if len(tokens) < width:
            tokens = _tokens(EMPTY_CELL.sub(lambda match: match[1] or "?", line.strip()))
        return zip(range(width), tokens, strict=True)
    places = [int(place) for place in tokens[1:-1:2]]
    if tokens[-1] != "}" or not all(0 <= place < width for place in places):
        raise ValueError
    return zip(places, tokens[2:-1:2], strict=True)


def _convert(tokens: Any, attribute: Attribute) -> pa.Array:
    """A column from its tokens. Only a bare ? is missing."""
    distinct = pc.unique(tokens)
    texts = []
    for token in distinct.to_pylist():
        if not VALUE.fullmatch(token):
            raise DataError(
                f"column {attribute.name!r}: {token!r} is not a value; check its quotes"
            )
        texts.append(None if token == "?" else _unquote(token))
    values = pa.array(texts, pa.string())
    if attribute.kind == "number":
        try:
            values = pa.array([text and float(text) for text in texts], pa.float64())
        except (ValueError, TypeError) as error:
            raise DataError(f"column {attribute.name!r} is declared numeric: {error}") from None
    elif attribute.kind == "nominal":
        levels = pa.array(dict.fromkeys(map(_unquote, attribute.details)), pa.string())
        if unknown := values.filter(pc.invert(pc.is_in(values, levels))).drop_null().to_pylist():
            raise DataError(f"column {attribute.name!r} does not declare the level {unknown[0]!r}")
        values = pa.DictionaryArray.from_arrays(pc.index_in(values, levels), levels)
    return values.take(pc.index_in(tokens, distinct))


def _to_dates(texts: Any, attribute: Attribute) -> pa.Array:
    import pandas as pd

    declared = " ".join(map(_unquote, attribute.details))
    try:
        form = JAVA_DATE_FIELD.sub(
            lambda field: FROM_JAVA[field[0]] if field[1] else field[0][1:-1] or "'", declared
        )
        return pa.array(pd.to_datetime(texts.to_pandas(), format=form, utc=True))
    except KeyError, ValueError:
        raise DataError(
            f"column {attribute.name!r} cannot be read as dates in its declared format, "
            f"{declared}; set date_format"
        ) from None
