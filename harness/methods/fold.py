"""One fold as a method sees it: features on both sides, and targets on the training side only."""

import threading
from collections import OrderedDict
from dataclasses import dataclass

from harness.boosting.backends.base import Backend, Binned, Params, Rowset
from harness.boosting.losses import Array
from harness.data.dataset import Dataset, Encoding
from harness.data.encoding import fit_encoder
from harness.data.splits import Fold
from harness.identity import digest

MOST_CACHED_FOLDS = 32
MOST_CACHED_CELLS = 300_000_000
"""Rows times columns: the five inner folds of MNIST, at about 1 GiB."""


class _BinnedFolds(threading.local):
    """The folds used last. Per thread, since a Dask worker may run several fits at once."""

    def __init__(self) -> None:
        self.by_key: OrderedDict[str, tuple[Binned, int]] = OrderedDict()

    def make_room(self, cells: int) -> None:
        while self.by_key and (
            len(self.by_key) >= MOST_CACHED_FOLDS
            or cells + sum(size for _, size in self.by_key.values()) > MOST_CACHED_CELLS
        ):
            self.by_key.popitem(last=False)


_CACHE = _BinnedFolds()


@dataclass(frozen=True)
class FoldData:
    _dataset: Dataset
    _fold: Fold

    @property
    def targets(self) -> Array:
        return self._dataset.targets[self._fold.train]

    @property
    def train_rows(self) -> int:
        return len(self._fold.train)

    @property
    def held_out_rows(self) -> int:
        return len(self._fold.held_out)

    def rowset(self, native_as: Encoding = "native") -> Rowset:
        """Features encoded from the training rows alone."""
        dataset, fold = self._dataset, self._fold
        encoding = native_as if dataset.encoding == "native" else dataset.encoding
        encoder = fit_encoder(dataset.values, dataset.columns, fold.train, encoding)
        train, held_out = (encoder.apply(dataset.values, r) for r in (fold.train, fold.held_out))
        return Rowset(train, encoder.categorical, held_out)

    def binned(self, backend: Backend, params: Params) -> Binned:
        binning = {name: params[name] for name in backend.binning & params.keys()}
        if not backend.can_share_bins(params):
            return backend.bin(self.rowset(), binning)
        key = digest([self._dataset.sha256, self._fold.sha256, backend.name, binning])
        if key not in _CACHE.by_key:
            cells = (self.train_rows + self.held_out_rows) * len(self._dataset.columns)
            _CACHE.make_room(cells)
            _CACHE.by_key[key] = (backend.bin(self.rowset(), binning), cells)
        _CACHE.by_key.move_to_end(key)
        return _CACHE.by_key[key][0]
