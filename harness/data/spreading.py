"""Keeping apart the values of a column that float32 would merge."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

FLOAT32_MAX = float(np.finfo(np.float32).max)
SPREAD_RANGE = 2.0**22
"""float32 tells numbers 1 apart up to 2**24, which leaves room for 12 million crowded values."""


@dataclass(frozen=True)
class Spread:
    """An increasing map under which training values lie at least 1 apart.

    Boosters work in float32, in which timestamps a minute apart are one number. Trees see only
    order, so the map changes nothing else. Ranks would do too, but would have to remember every
    value, and this remembers only those too close to the one below.
    """

    low: float
    span: float
    crowded: tuple[float, ...]
    counts: tuple[int, ...] = ()
    """Once it is thinned: how many crowded values there were, up to each one that is left."""

    def apply(self, cells: NDArray[np.floating]) -> NDArray[np.floating]:
        with np.errstate(over="ignore"):
            scaled = (cells - self.low) / self.span * SPREAD_RANGE
        steps = self._count(np.searchsorted(self.crowded, cells, side="right"))
        return np.clip(scaled + steps, -FLOAT32_MAX, FLOAT32_MAX)

    def thinned(self, thresholds: NDArray[np.floating]) -> Spread:
        """A map that puts every number on the same side of each threshold, and remembers less.

        Forgetting a crowded value only lowers the numbers between it and the next one, so it is
        enough to keep those beside a threshold. The first is kept too, since LightGBM can treat
        all that is near 0 as missing.
        """
        crowded = np.array(self.crowded)
        images = self.apply(crowded).astype(np.float32)
        above = np.r_[images.searchsorted(thresholds), images.searchsorted(thresholds, "right")]
        kept = np.unique(np.r_[0, above - 1, above].clip(0, len(crowded) - 1))
        counts = tuple(self._count(kept + 1).tolist())
        return replace(self, crowded=tuple(crowded[kept].tolist()), counts=counts)

    def _count(self, remembered: NDArray[np.intp]) -> NDArray[np.intp]:
        """How many crowded values the first so many remembered ones stand for."""
        return np.array((0, *self.counts))[remembered] if self.counts else remembered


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
