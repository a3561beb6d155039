"""Numbers, lists and names as text, one way everywhere."""

import hashlib
import math
import re
import unicodedata
from collections.abc import Iterable

BLANK = "–"

_METHODS = {"gb": "GB", "wb": "WB"}
_SETTINGS = {
    "shrinkage": "shrinkage λ",
    "width": "width q",
    "extra_width": "width q",
    "copies": "width q",
    "beta": "kind of beta",
    "leaves": "leaves",
    "leaf_rows": "least rows in a leaf",
    "l2": "L2 penalty",
    "row_sample": "share of rows",
    "column_sample": "share of columns",
}


def number(value: float) -> str:
    """Four decimals below 1 and four figures above."""
    if not math.isfinite(value):
        return BLANK
    size = abs(value)
    if size >= 1e6 or 0 < size < 1e-3:
        return _with_minus(f"{value:.3g}")
    decimals = 4 if size < 1 else max(0, 3 - math.floor(math.log10(size)))
    return _with_minus(f"{value:.{decimals}f}")


def percent(share: float, sign: str = "+") -> str:
    if not math.isfinite(share):
        return BLANK
    value = round(100 * share, 9)
    if abs(value) < 1e-3:
        return "0%"
    if abs(value) < 0.1 or abs(value) >= 1e5:
        return _with_minus(f"{value:{sign}.1g}%")
    return _with_minus(f"{value:{sign}.{1 if abs(value) < 99.95 else 0}f}%")


def percent_range(low: float, high: float) -> str:
    """Empty where there is no interval."""
    if math.isnan(low) or math.isnan(high):
        return ""
    return f"{percent(low, '').removesuffix('%')} to {percent(high, '')}"


def change(gain: float) -> str:
    """A gain in words that need no definition."""
    return f"{percent(abs(gain), '')} {'lower' if gain >= 0 else 'higher'}"


def ratio(value: float) -> str:
    if not math.isfinite(value):
        return BLANK
    return f"{value:,.0f}" if value >= 10 else f"{value:.1f}" if value >= 1 else f"{value:.2g}"


def times(value: float) -> str:
    return f"{ratio(value)}×" if math.isfinite(value) else BLANK


def decimal(value: float) -> str:
    return _with_minus(f"{round(value, 2) + 0.0:.2f}")  # adding 0.0 turns -0.0 into 0.0


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[str], most: int | None = None, joint: str = "and") -> str:
    """As in prose, each item once: a, b and c; or a, b and 3 more."""
    names = list(dict.fromkeys(items))
    if most is not None and len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most} more"]
    return f" {joint} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def method_name(method: str) -> str:
    return _METHODS.get(method, method)


def setting_name(setting: str, as_title: bool = False) -> str:
    """A library's or a user's own setting is spelt exactly as it is."""
    if setting not in _SETTINGS:
        return setting
    return capitalised(_SETTINGS[setting]) if as_title else _SETTINGS[setting]


def printable(text: str) -> str:
    """On one line, without the control characters that SVG forbids and a terminal would obey."""
    return "".join(" " if unicodedata.category(each) in ("Cc", "Cs") else each for each in text)


def file_stem(name: str) -> str:
    """Safe on any file system, and different for different names even where case is ignored."""
    plain = re.sub(r"[^a-z0-9_]+", "_", name.lower())[:40]
    if plain == name:
        return name
    return f"{plain.strip('_') or 'x'}-{hashlib.sha256(name.encode()).hexdigest()[:10]}"


def _with_minus(text: str) -> str:
    return f"−{text[1:]}" if text.startswith("-") else text
