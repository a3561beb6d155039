"""The control for our loop: the library's own objective, hessian and start."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from harness.boosting.backends import get_backend
from harness.boosting.backends.base import Backend, Outputs
from harness.boosting.losses import Array
from harness.config.cell import Cell
from harness.config.space import Settings, Space
from harness.errors import ConfigError
from harness.methods.base import StagedFit
from harness.methods.constant import Constant
from harness.methods.fold import FoldData
from harness.methods.trees import TreeMethod


@dataclass
class _NativeFit:
    models: Sequence[Iterator[Outputs]]
    latest: list[Outputs] = field(default_factory=list)
    tree_seconds: float = 0.0

    def grow_round(self) -> None:
        started = time.thread_time()
        self.latest = [next(model) for model in self.models]
        self.tree_seconds += time.thread_time() - started

    def held_out_scores(self) -> Array:
        return np.hstack(self.latest, dtype=np.float64)


class Native(TreeMethod):
    def space(self, cell: Cell) -> Space:
        if type(get_backend(self.backend)).native is Backend.native:
            raise ConfigError(f"the method native does not exist on the {self.backend} back end")
        return super().space(cell)

    def start(self, fold: FoldData, settings: Settings, seed: int) -> StagedFit:
        rows, trees = fold.rowset(), self.tree_settings(settings, seed, fold.train_rows)
        if not rows.train.shape[1]:
            return Constant(self.task, self.outputs).start(fold, settings, seed)
        # LightGBM has no multi-target objective, so on both each target gets a model of its own.
        per_target = self.outputs // fold.targets.shape[1]
        native = get_backend(self.backend).native
        columns = fold.targets.T.copy()
        return _NativeFit([native(rows, y, self.loss.name, per_target, trees) for y in columns])
