"""One fold as a method sees it: features on both sides, and targets on the training side only."""

import atexit
import threading
import time
from collections import OrderedDict
from dataclasses import dataclass
from typing import Self

import numpy as np

from harness.boosting.backends.base import Backend, Binned, Params, Rowset
from harness.boosting.losses import Array
from harness.data.dataset import Dataset, Encoding
from harness.data.encoding import Encoder, fit_encoder
from harness.data.partitions import subsample
from harness.data.splits import Fold
from harness.identity import derive_seed, digest

MOST_CACHED_FOLDS = 32
MOST_CACHED_CELLS = 300_000_000
"""Rows times columns: the five inner folds of MNIST, at about 1 GiB."""


class _BinnedFolds(threading.local):
    """The folds used last. Per thread, since a Dask worker may run several fits at once."""

    def __init__(self) -> None:
        self.by_key: OrderedDict[str, tuple[Binned, int, float]] = OrderedDict()
        """Each with its cells, and the seconds that it took."""
        self.seconds_spent = self.seconds_of_all_uses = 0.0

    def make_room(self, cells: int) -> None:
        while self.by_key and (
            len(self.by_key) >= MOST_CACHED_FOLDS
            or cells + sum(size for _, size, _ in self.by_key.values()) > MOST_CACHED_CELLS
        ):
            self.by_key.popitem(last=False)


_CACHE = _BinnedFolds()
# XGBoost prints a traceback for each matrix that outlives its module.
atexit.register(lambda: _CACHE.by_key.clear())


def fit_clock(*, with_binning: bool) -> float:
    """CPU seconds, in which shared bins count for every fit or for none, whichever came first."""
    seconds = time.thread_time() - _CACHE.seconds_spent
    return seconds + _CACHE.seconds_of_all_uses if with_binning else seconds


@dataclass(frozen=True)
class FoldData:
    _dataset: Dataset
    rows: Fold

    @classmethod
    def of(cls, dataset: Dataset, fold: Fold, most_rows: int | None = None) -> Self:
        """With at most `most_rows` on each side, which are the same rows for every method."""
        if most_rows is None or max(len(fold.train), len(fold.held_out)) <= most_rows:
            return cls(dataset, fold)
        random = np.random.default_rng(derive_seed(fold.sha256))
        sides = (
            subsample(dataset, side, most_rows, random) for side in (fold.train, fold.held_out)
        )
        return cls(dataset, Fold(next(sides), next(sides), digest([fold.sha256, most_rows])))

    @property
    def targets(self) -> Array:
        """Of the training rows, (rows, targets). Classes are numbered from 0, in one column."""
        return self._dataset.targets[self.rows.train]

    @property
    def weights(self) -> Array | None:
        """Of the training rows, where the dataset has a `weight`."""
        weights = self._dataset.weights
        return None if weights is None else weights[self.rows.train]

    @property
    def train_rows(self) -> int:
        return len(self.rows.train)

    @property
    def held_out_rows(self) -> int:
        return len(self.rows.held_out)

    def encoder(self, native_as: Encoding = "native") -> Encoder:
        """Learned from the training rows alone. `native_as` suits a model with no categories."""
        dataset = self._dataset
        encoding = native_as if dataset.encoding == "native" else dataset.encoding
        return fit_encoder(dataset.values, dataset.columns, self.rows.train, encoding)

    def rowset(self, native_as: Encoding = "native") -> Rowset:
        """The features of both sides, as float32 matrices in which NaN is missing."""
        encoder, sides = self.encoder(native_as), (self.rows.train, self.rows.held_out)
        train, held_out = (encoder.apply(self._dataset.values, side) for side in sides)
        return Rowset(train, encoder.categorical, held_out)

    def binned(self, backend: Backend, params: Params) -> Binned:
        binning = {name: params[name] for name in backend.binning & params.keys()}
        if not backend.can_share_bins(params):
            return backend.bin(self.rowset(), binning)
        key = digest([self._dataset.sha256, self.rows.sha256, backend.name, binning])
        if key not in _CACHE.by_key:
            cells = (self.train_rows + self.held_out_rows) * len(self._dataset.columns)
            _CACHE.make_room(cells)
            started = time.thread_time()
            binned = backend.bin(self.rowset(), binning)
            _CACHE.by_key[key] = (binned, cells, seconds := time.thread_time() - started)
            _CACHE.seconds_spent += seconds
        _CACHE.by_key.move_to_end(key)
        binned, _, seconds = _CACHE.by_key[key]
        _CACHE.seconds_of_all_uses += seconds
        return binned
