"""The floor: every row gets the training prior or mean."""

import numpy as np

from harness.config.cell import Cell
from harness.config.space import Settings, Space
from harness.methods.base import FinishedFit, Method, StagedFit
from harness.methods.fold import FoldData


class Constant(Method):
    def space(self, cell: Cell) -> Space:
        return {}

    def start(self, fold: FoldData, settings: Settings, seed: int) -> StagedFit:
        mean = self.loss.encode(fold.targets, self.outputs).mean(axis=0)
        return FinishedFit(np.tile(self.loss.start(mean), (fold.held_out_rows, 1)))
