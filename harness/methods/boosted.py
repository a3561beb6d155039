"""The methods that run on our own loop. They differ in beta and in nothing else."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Self, cast

from harness.boosting.backends import get_backend
from harness.boosting.backends.base import TreeSettings
from harness.boosting.beta import (
    NORMALISED_KINDS,
    Beta,
    draw_beta,
    match_identity_scale,
    stack_identities,
)
from harness.boosting.loop import Boosting
from harness.config.cell import Cell
from harness.config.search import Start
from harness.config.space import Choice, Range, Settings, Space, parse_dimension
from harness.data.dataset import Task
from harness.methods.base import Shape, StagedFit
from harness.methods.fold import FoldData
from harness.methods.trees import TreeMethod


@dataclass(frozen=True)
class Boosted(TreeMethod):
    start_at: Start
    equal_step: bool

    @classmethod
    def of(cls, cell: Cell, task: Task, outputs: int) -> Self:
        return cls(task, outputs, cell.backend, cell.selection.start, cell.selection.equal_step)

    @abstractmethod
    def width(self, settings: Settings) -> int: ...

    def beta(self, settings: Settings, seed: int) -> Beta:
        return stack_identities(self.width(settings) // self.outputs, self.outputs)

    def beta_shrinkage(self, settings: Settings) -> float:
        return cast(float, settings.get("beta_shrinkage", 0.0))

    def shape(self, settings: Settings) -> Shape:
        shape, width = super().shape(settings), self.width(settings)
        # q trees each take a full Newton step in d dimensions, so together they step q / d times.
        share = self.outputs / width if self.equal_step else 1.0
        kind = str(settings.get("beta", "I"))
        tree_shrinkage = cast(float, shape.shrinkage) * share
        return replace(shape, tree_shrinkage=tree_shrinkage, width=width, beta=kind)

    def max_rounds(self, cell: Cell, settings: Settings) -> int:
        if not cell.selection.equal_trees:
            return cell.search.max_rounds
        return max(1, cell.search.max_rounds * self.outputs // self.width(settings))

    def start(self, fold: FoldData, settings: Settings, seed: int) -> StagedFit:
        trees = self.tree_settings(settings, seed, fold.train_rows)
        return Boosting(
            fold.binned(get_backend(self.backend), trees.params),
            self.loss.encode(fold.targets, self.outputs),
            self.loss,
            self.beta(settings, seed),
            trees,
            start=self.start_at,
            beta_shrinkage=self.beta_shrinkage(settings),
        )


class GradientBoosting(Boosted):
    draws_curves = True

    def width(self, settings: Settings) -> int:
        return self.outputs


class ParallelBoosting(Boosted):
    """The control for width: as many sampled trees a round as WB may have, but no mixing."""

    def space(self, cell: Cell) -> Space:
        widest = self.outputs + max(cell.search.extra_width.extremes)
        most_copies = max(1, math.ceil(widest / self.outputs))
        return super().space(cell) | {"copies": parse_dimension([1, most_copies])}

    def width(self, settings: Settings) -> int:
        return cast(int, settings["copies"]) * self.outputs


class WideBoosting(Boosted):
    draws_curves = True

    def space(self, cell: Cell) -> Space:
        search, narrowest = cell.search, 1 - self.outputs
        extremes = [max(extra, narrowest) for extra in search.extra_width.extremes]
        extra_width = (
            parse_dimension(extremes, search.extra_width.log)
            if isinstance(search.extra_width, Range)
            else Choice(choices=tuple(dict.fromkeys(extremes)))
        )
        return super().space(cell) | {
            "extra_width": extra_width,
            "beta": search.beta,
            "beta_shrinkage": search.beta_shrinkage,
        }

    def width(self, settings: Settings) -> int:
        return self.outputs + cast(int, settings["extra_width"])

    def beta(self, settings: Settings, seed: int) -> Beta:
        beta = draw_beta(str(settings["beta"]), self.width(settings), self.outputs, seed)
        if not self.equal_step:
            return beta
        return match_identity_scale(beta, shift_invariant=self.task == "multiclass")

    def tree_settings(self, settings: Settings, seed: int, rows: int) -> TreeSettings:
        trees = super().tree_settings(settings, seed, rows)
        if self.equal_step or settings["beta"] not in NORMALISED_KINDS:
            return trees
        return trees.for_hessian_scale(self.beta(settings, seed).mean_squared_row_norm)
