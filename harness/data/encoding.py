"""From a dataset's values to the float32 matrix that a back end trains on.

Everything is learned from training rows alone, so held-out rows cannot shape the features.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from harness.data.dataset import Column, Encoding, Rows
from harness.data.spreading import FLOAT32_MAX, Spread, fit_spread, float32_merges

if TYPE_CHECKING:  # it would import scipy, which loading a dataset does without
    from harness.boosting.backends.base import Cuts

MOST_LEVELS = {"native": 1000, "one-hot": 100}
"""A column keeps this many of its commonest levels, and the others count as missing."""
BLOCK_CELLS = 1 << 18
"""Rows are copied a block at a time, so that no second full-size matrix is ever held."""
FEW_CROWDED = 1000
"""A spread that remembers no more values is not worth reading the trees' thresholds for."""

Values = NDArray[np.floating]


@dataclass(frozen=True)
class Feature:
    """How one input column is written to the output."""

    source: int
    kind: Literal["numeric", "native", "one-hot", "codes"]
    levels: tuple[int, ...] = ()
    """The input codes that are kept, ascending. A level's new code is its place here."""
    missing_code: float | None = None
    """The new code of missing and unseen levels. Without one they are NaN, or all zeros."""
    spread: Spread | None = None

    @property
    def width(self) -> int:
        if self.kind != "one-hot":
            return 1
        return len(self.levels) + (self.missing_code is not None)

    @property
    def is_copy(self) -> bool:
        return self.kind == "numeric" and self.spread is None

    def encode(self, cells: Values) -> Values:
        """(rows,) to (rows, width)."""
        if self.kind == "numeric":
            return (self.spread.apply(cells) if self.spread else cells)[:, None]
        missing = np.nan if self.missing_code is None else self.missing_code
        codes = np.where(np.isin(cells, self.levels), np.searchsorted(self.levels, cells), missing)
        if self.kind == "one-hot":
            return (codes[:, None] == np.arange(self.width)).astype(np.float32)
        return codes[:, None]


@dataclass(frozen=True)
class Encoder:
    features: tuple[Feature, ...]

    @property
    def sources(self) -> tuple[int, ...]:
        """The input column of each output column."""
        return tuple(feature.source for feature in self.features for _ in range(feature.width))

    @property
    def categorical(self) -> tuple[bool, ...]:
        """Whether each output column holds native category codes."""
        return tuple(
            feature.kind == "native" for feature in self.features for _ in range(feature.width)
        )

    def apply(self, values: Values, rows: Rows | None = None) -> NDArray[np.float32]:
        """The given rows, or all, as a C-ordered matrix that may have no columns."""
        rows = np.arange(len(values)) if rows is None else rows
        sources = np.array(self.sources, dtype=np.intp)
        encoded = np.empty((len(rows), len(sources)), dtype=np.float32)
        for place, block in _blocks(values, rows):
            encoded[place] = block.take(sources, axis=1)
        start = 0
        for feature in self.features:
            if not feature.is_copy:
                cells = _column(values, rows, feature.source)
                encoded[:, start : start + feature.width] = feature.encode(cells)
            start += feature.width
        return encoded

    def thinned(self, *trees: Callable[[], Cuts | None]) -> Encoder:
        """One that gives those trees the same predictions, without remembering most values.

        In a long and skewed column nearly every value is crowded, which would outweigh the trees.
        """
        heavy = {
            place: feature.spread
            for place, feature in enumerate(self.features)
            if feature.spread and len(feature.spread.crowded) > FEW_CROWDED
        }
        if not heavy or len(found := [*filter(None, (cuts() for cuts in trees))]) < len(trees):
            return self
        columns, thresholds = map(np.concatenate, zip(*found, strict=True))
        features, sources = list(self.features), np.array(self.sources)[columns]
        for place, spread in heavy.items():
            thin = spread.thinned(thresholds[sources == features[place].source])
            features[place] = replace(features[place], spread=thin)
        return Encoder(tuple(features))


def fit_encoder(
    values: Values, columns: Sequence[Column], rows: Rows, encoding: Encoding
) -> Encoder:
    """Learn from the training `rows` which columns vary, their levels and their precision."""
    features = []
    for source in np.flatnonzero(_varies(values, rows)).tolist():
        if columns[source].kind == "categorical":
            cells = _column(values, rows, source)
            features.append(_fit_levels(source, cells, encoding, columns[source].missing_code))
        elif values.dtype != np.float32 and float32_merges(cells := _column(values, rows, source)):
            features.append(Feature(source, "numeric", spread=fit_spread(cells)))
        else:
            features.append(Feature(source, "numeric"))
    return Encoder(tuple(features))


def _fit_levels(
    source: int, cells: Values, encoding: Encoding, missing_code: float | None
) -> Feature:
    seen, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[: MOST_LEVELS.get(encoding)]
    levels = tuple(sorted(int(code) for code in seen[commonest]))
    if encoding == "one-hot":
        missing_code = len(levels) if counts[commonest].sum() < len(cells) else None
    elif encoding == "native":
        missing_code = None
    return Feature(source, encoding, levels, missing_code)


def _varies(values: Values, rows: Rows) -> NDArray[np.bool_]:
    """Per column. One value beside missing ones varies: a tree can split on that."""
    varies = np.zeros(values.shape[1], dtype=bool)
    first = _usable(values[rows[:1]])
    for _, block in _blocks(values, rows):
        same = (block == first) | (np.isnan(block) & np.isnan(first))
        varies |= ~same.all(axis=0)
    return varies


def _blocks(values: Values, rows: Rows) -> Iterator[tuple[slice, Values]]:
    step = max(1, BLOCK_CELLS // max(1, values.shape[1]))
    for start in range(0, len(rows), step):
        place = slice(start, start + step)
        yield place, _usable(values[rows[place]])


def _column(values: Values, rows: Rows, source: int) -> Values:
    return _usable(values[rows, source].astype(np.float64))


def _usable(cells: Values) -> Values:
    """XGBoost refuses infinities and LightGBM takes them, so for both they are missing."""
    too_large = np.abs(cells) > FLOAT32_MAX
    return np.where(too_large, np.nan, cells) if too_large.any() else cells
