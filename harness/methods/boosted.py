"""The methods that run on our own loop. They differ in beta and in nothing else."""

import math
from dataclasses import dataclass, replace
from functools import partial
from pkgutil import resolve_name
from typing import Any, Self, cast

from harness.boosting.backends import get_backend
from harness.boosting.beta import checked_beta
from harness.boosting.loop import Start
from harness.boosting.losses import Array
from harness.boosting.model import Model
from harness.boosting.spec import FitSpec
from harness.config.cell import Cell
from harness.config.search import Search, is_import_path
from harness.config.space import Choice, Dimension, Range, Settings, Space, parse_dimension
from harness.data.dataset import Dataset, Task
from harness.data.encoding import Encoder, Values
from harness.methods.base import Method, Predictor, Shape, StagedFit
from harness.methods.fold import FoldData
from harness.methods.trees import TreeMethod

MAX_WIDTH = 1000
USUAL_RATIOS = {"tpe": [1.5, 3.0], "grid": 2.0}
"""q / d where no width is given, by sampler."""


class _LoopFit(StagedFit):
    def __init__(self, method: Method, spec: FitSpec, fold: FoldData) -> None:
        binned = fold.binned(get_backend(spec.backend), spec.library_params)
        self._boosting = spec.begin(binned, method.encode(fold.targets), method.task, fold.weights)
        self._method, self._fold = method, fold
        self.trees_per_round = spec.trees_per_round(method.outputs)

    def grow_round(self) -> bool:
        self._boosting.grow_round()
        self.tree_seconds = self._boosting.tree_seconds
        return True

    def held_out_scores(self) -> Array:
        return self._method.scores_from_raw(self._boosting.held_out_scores())

    def train_scores(self) -> Array:
        return self._method.scores_from_raw(self._boosting.train_scores())

    def predictor(self) -> Predictor:
        model = self._boosting.model()
        encoder = self._fold.encoder().thinned(model.forest.cuts)
        return partial(_predict, self._method, encoder, model)


def _predict(method: Method, encoder: Encoder, model: Model, rows: Values) -> Array:
    return method.scores_from_raw(model.scores(encoder.apply(rows)))


@dataclass(frozen=True, kw_only=True)
class GradientMethod(TreeMethod):
    """Beta is the identity. A subclass changes `width` and `beta`."""

    start_at: Start
    equal_step: bool

    @classmethod
    def of(cls, cell: Cell, task: Task, outputs: int, **own_fields: Any) -> Self:
        protocol = {"start_at": cell.selection.start, "equal_step": cell.selection.equal_step}
        return super().of(cell, task, outputs, **protocol, **own_fields)

    def width(self, settings: Settings) -> int:
        return self.outputs

    def beta(self, settings: Settings) -> dict[str, Any]:
        """The fields of the fit's specification that say what beta is."""
        return {"beta": "I"}

    def shape(self, settings: Settings) -> Shape:
        shape, width = super().shape(settings), self.width(settings)
        # q trees each take a full Newton step in d dimensions, so together they step q / d times.
        share = self.outputs / width if self.equal_step else 1.0
        tree_shrinkage = cast(float, shape.shrinkage) * share
        return replace(shape, tree_shrinkage=tree_shrinkage, width=width, beta=self._kind(settings))

    def _kind(self, settings: Settings) -> str:
        return str(settings.get("beta", "I"))

    def max_rounds(self, cell: Cell, settings: Settings) -> int:
        if not cell.selection.equal_trees:
            return cell.search.max_rounds
        return max(1, cell.search.max_rounds * self.outputs // self.width(settings))

    def spec(self, settings: Settings, seed: int, rounds: int) -> FitSpec:
        return self.tree_spec(
            settings,
            seed,
            rounds=rounds,
            extra_width=self.width(settings) - self.outputs,
            start=self.start_at,
            loss=self.loss if self.loss_name else None,
            **self.beta(settings),
        )

    def start(self, fold: FoldData, settings: Settings, seed: int) -> StagedFit:
        return _LoopFit(self, self.spec(settings, seed, rounds=1), fold)


class ParallelMethod(GradientMethod):
    """The control for width: as many sampled trees a round as WB may have, but no mixing."""

    draws_curves = False

    @property
    def standard_settings(self) -> Settings:
        return super().standard_settings | {"copies": 2}

    def space(self, cell: Cell) -> Space:
        extras = extra_widths(cell.search, self.outputs).extremes
        copies = [max(1, math.ceil(1 + extra / self.outputs)) for extra in extras]
        is_grid = cell.search.sampler == "grid"
        listed = Choice(choices=tuple(dict.fromkeys(copies)))
        dimension = listed if is_grid else parse_dimension([1, max(copies)])
        return super().space(cell) | {"copies": dimension}

    def width(self, settings: Settings) -> int:
        return cast(int, settings["copies"]) * self.outputs

    def beta(self, settings: Settings) -> dict[str, Any]:
        return {"beta": "stacked"}


@dataclass(frozen=True, kw_only=True)
class WideMethod(GradientMethod):
    """Beta is drawn once, or is the user's matrix."""

    matrix: tuple[tuple[float, ...], ...] = ()

    @classmethod
    def of(cls, cell: Cell, task: Task, outputs: int, **own_fields: Any) -> Self:
        return super().of(cell, task, outputs, matrix=cell.search.beta_matrix, **own_fields)

    @property
    def standard_settings(self) -> Settings:
        return super().standard_settings | {"extra_width": self.outputs}

    @property
    def steady_shrinkage(self) -> float:
        # Rows drawn on (0, 1) all lean along (1, ..., 1), where their steps add up. Softmax is
        # blind to that direction.
        return 1.0 if self.task == "multiclass" else min(1.0, 1 / (0.75 * self.outputs))

    def check_data(self, dataset: Dataset) -> None:
        super().check_data(dataset)
        if self.matrix:
            checked_beta(self.matrix, self.outputs)

    def space(self, cell: Cell) -> Space:
        search = cell.search
        drawn = {"extra_width": extra_widths(search, self.outputs), "beta": search.beta}
        learned = {"beta_shrinkage": search.beta_shrinkage}
        return super().space(cell) | ({} if self.matrix else drawn) | learned

    def width(self, settings: Settings) -> int:
        return len(self.matrix) or self.outputs + cast(int, settings["extra_width"])

    def beta(self, settings: Settings) -> dict[str, Any]:
        kind = self._kind(settings)
        return {
            "beta": self.matrix or (resolve_name(kind) if is_import_path(kind) else kind),
            "rescale_beta": self.equal_step,
            "beta_shrinkage": settings.get("beta_shrinkage", 0.0),
        }

    def _kind(self, settings: Settings) -> str:
        return "given" if self.matrix else str(settings["beta"])


class FreshMethod(GradientMethod):
    """Each round draws a beta of its own. q = d, unless a width is given for it."""

    def space(self, cell: Cell) -> Space:
        search = cell.search
        if search.extra_width is None and search.width_ratio is None:
            return super().space(cell)
        return super().space(cell) | {"extra_width": extra_widths(search, self.outputs)}

    def width(self, settings: Settings) -> int:
        return self.outputs + cast(int, settings.get("extra_width", 0))

    def beta(self, settings: Settings) -> dict[str, Any]:
        return {"beta": "fresh"}

    def _kind(self, settings: Settings) -> str:
        return "fresh"


def extra_widths(search: Search, outputs: int) -> Dimension:
    """q - d, from whichever of `extra_width` and `width_ratio` is in force."""
    if search.extra_width is not None:
        given, extras = search.extra_width, list(search.extra_width.extremes)
    else:
        given = search.width_ratio or parse_dimension(USUAL_RATIOS[search.sampler])
        widths = (math.ceil(round(ratio * outputs, 9)) for ratio in given.extremes)
        # Only a width that the user asked for may pass the limit, and be refused.
        most = math.inf if search.width_ratio else max(MAX_WIDTH, outputs)
        extras = [min(width, most) - outputs for width in widths]
    extras = [max(extra, 1 - outputs) for extra in extras]
    if isinstance(given, Range):
        return parse_dimension(extras, given.log and given is search.extra_width)
    return Choice(choices=tuple(dict.fromkeys(extras)))
