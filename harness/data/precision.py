"""Boosters work in float32, in which timestamps a minute apart are one number."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

FLOAT32_MAX = float(np.finfo(np.float32).max)
SPREAD_RANGE = 2.0**22
"""float32 tells numbers 1 apart up to 2**24, which leaves room for 12 million crowded values."""


@dataclass(frozen=True)
class Spread:
    """An increasing map under which training values lie at least 1 apart.

    Trees see only order, so it changes nothing else. Ranks would do too, but would have to
    remember every value, and this remembers only those too close to the one below.
    """

    low: float
    span: float
    crowded: tuple[float, ...]

    def apply(self, cells: NDArray[np.floating]) -> NDArray[np.floating]:
        with np.errstate(over="ignore"):
            scaled = (cells - self.low) / self.span * SPREAD_RANGE
        steps = np.searchsorted(self.crowded, cells, side="right")
        return np.clip(scaled + steps, -FLOAT32_MAX, FLOAT32_MAX)


def fit_spread(cells: NDArray[np.floating]) -> Spread:
    distinct = np.unique(cells[~np.isnan(cells)])
    low, span = float(distinct[0]), float(distinct[-1] - distinct[0])
    gaps = np.diff(Spread(low, span, crowded=()).apply(distinct))
    return Spread(low, span, tuple(distinct[1:][gaps < 1].tolist()))


def float32_merges(cells: NDArray[np.floating]) -> bool:
    """Whether two different values would become one."""
    if np.array_equal(cells.astype(np.float32), cells, equal_nan=True):
        return False
    ordered = np.sort(cells)
    rounded = ordered.astype(np.float32)
    return bool(np.any((rounded[1:] == rounded[:-1]) & (ordered[1:] != ordered[:-1])))
