"""The control for our loop: the library's own objective, hessian and start."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from harness.boosting.backends import get_backend
from harness.boosting.backends.base import Backend, Features, NativeRound
from harness.boosting.losses import Array
from harness.config.cell import Cell
from harness.config.space import Settings, Space
from harness.data.encoding import Encoder, Values
from harness.errors import ConfigError
from harness.methods.base import Predictor, StagedFit
from harness.methods.fold import FoldData
from harness.methods.trees import TreeMethod


class _NativeFit(StagedFit):
    def __init__(self, models: Sequence[Iterator[NativeRound]], fold: FoldData, trees: int) -> None:
        self._models, self._fold, self._latest = models, fold, list[NativeRound]()
        self.trees_per_round = trees

    def grow_round(self) -> bool:
        started = time.thread_time()
        self._latest = [next(model) for model in self._models]
        self.tree_seconds += time.thread_time() - started
        return True

    def held_out_scores(self) -> Array:
        return np.hstack([each.held_out_scores for each in self._latest], dtype=np.float64)

    def predictor(self) -> Predictor:
        encoder = self._fold.encoder().thinned(*(each.cuts for each in self._latest))
        return partial(_predict, encoder, [each.predict for each in self._latest])


def _predict(encoder: Encoder, models: Sequence[Callable[[Features], Any]], rows: Values) -> Array:
    features = encoder.apply(rows)
    return np.column_stack([predict(features) for predict in models]).astype(np.float64)


class Native(TreeMethod):
    draws_curves = False

    def space(self, cell: Cell) -> Space:
        if type(get_backend(self.backend)).native is Backend.native:
            raise ConfigError(f"the method native does not exist on the {self.backend} back end")
        if self.loss_name:
            raise ConfigError("the method native has the library's own loss, so it takes no `loss`")
        return super().space(cell)

    def start(self, fold: FoldData, settings: Settings, seed: int) -> StagedFit:
        rows, spec = fold.rowset(), self.tree_spec(settings, seed, extra_width=0)
        if not rows.train.shape[1]:
            return self.constant_fit(fold)
        # LightGBM has no multi-target objective, so on both each target gets a model of its own.
        columns = fold.targets.T.copy()
        per_target = self.outputs // len(columns)
        trees = spec.tree_settings(self.task, self.outputs, fold.train_rows)
        native = get_backend(self.backend).native
        models = [native(rows, y, self.loss.name, per_target, trees, fold.weights) for y in columns]
        return _NativeFit(models, fold, len(columns) * spec.trees_per_round(per_target))
