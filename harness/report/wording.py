"""Numbers and lists as text, one way everywhere."""

import math
from collections.abc import Iterable

BLANK = "–"


def number(value: float, like: float | None = None) -> str:
    """Four decimals below 1 and four figures above; `like` lends its precision to a spread."""
    if not math.isfinite(value):
        return BLANK
    size = abs(like or value)
    if size >= 1e6 or 0 < size < 1e-3:
        return _with_minus(f"{value:.3g}")
    decimals = 4 if size < 1 else max(0, 3 - math.floor(math.log10(size)))
    if value and not round(value, decimals):
        return _with_minus(f"{value:.1g}")
    return _with_minus(f"{value:.{decimals}f}")


def percent(share: float, sign: str = "+") -> str:
    if not math.isfinite(share):
        return BLANK
    value = round(100 * share, 9)
    if value == 0:
        return "0%"
    if abs(value) < 0.1 or abs(value) >= 1e5:
        return _with_minus(f"{value:{sign}.1g}%")
    return _with_minus(f"{value:{sign}.{1 if abs(value) < 99.95 else 0}f}%")


def percent_range(low: float, high: float) -> str:
    return f"{percent(low, '').removesuffix('%')} to {percent(high, '')}"


def p_value(p: float) -> str:
    if math.isnan(p):
        return BLANK
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def p_equals(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p_value(p)}"


def slope(value: float) -> str:
    return _with_minus(f"{round(value, 2) + 0.0:.2f}")  # adding 0.0 turns -0.0 into 0.0


def whole(value: int | None) -> str:
    return BLANK if value is None else f"{value:,}"


def duration(seconds: float) -> str:
    if math.isnan(seconds):
        return BLANK
    if seconds < 0.1:
        return "<0.1 s"
    if seconds < 600:
        return f"{seconds:.{1 if seconds < 10 else 0}f} s"
    return f"{seconds / 60:.0f} min" if seconds < 36_000 else f"{seconds / 3600:.0f} h"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[str], most: int | None = None) -> str:
    """As in prose: a, b and c; or a, b and 3 more."""
    names = list(dict.fromkeys(items))
    if most is not None and len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _with_minus(text: str) -> str:
    return f"−{text[1:]}" if text.startswith("-") else text
