"""The textbook booster: fit a small tree, or any scikit-learn regressor, to the residual.

For squared error this is algorithm 8.2 of An Introduction to Statistical Learning. For the other
losses the residual is the negative gradient over the largest hessian, a step that cannot overshoot.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.tree import DecisionTreeRegressor

from harness.boosting.backends.base import (
    Backend,
    Binned,
    Cuts,
    Features,
    Forest,
    Grower,
    Outputs,
    Params,
    Rowset,
    TreeSettings,
    Unsplittable,
)
from harness.boosting.losses import Array
from harness.errors import ConfigError

RESIDUAL_BITS = 24
"""As many as float32 has, in which XGBoost and LightGBM take their gradients."""


@dataclass(frozen=True, eq=False)
class _PlainTree:
    """A fitted tree as bare arrays, which predict without validation and save without pickle."""

    left: NDArray[np.intp]
    right: NDArray[np.intp]
    feature: NDArray[np.intp]
    threshold: Array
    missing_goes_left: NDArray[np.uint8]
    value: Array
    gains: Array

    @classmethod
    def of(cls, fitted: DecisionTreeRegressor) -> _PlainTree:
        tree = fitted.tree_
        nodes = (tree.children_left, tree.children_right, tree.feature, tree.threshold)
        gains = tree.compute_feature_importances(normalize=False)
        return cls(*nodes, tree.missing_go_to_left, tree.value.ravel(), gains)

    def predict(self, features: Features) -> Array:
        node = np.zeros(len(features), dtype=np.intp)
        while (rows := np.flatnonzero(self.left[node] >= 0)).size:
            at = node[rows]
            cell = features[rows, self.feature[at]]
            left = np.where(np.isnan(cell), self.missing_goes_left[at], cell <= self.threshold[at])
            node[rows] = np.where(left, self.left[at], self.right[at])
        return self.value[node]


@dataclass(frozen=True)
class _Forest(Forest):
    by_round: list[list[Any]]
    shrinkage: float

    def outputs(self, features: Features, rounds: range) -> Outputs:
        total = np.zeros((len(features), len(self.by_round[0])))
        for index in rounds:
            for output, model in enumerate(self.by_round[index]):
                total[:, output] += self.shrinkage * model.predict(features)
        return total

    def contributions(self, features: Features, rounds: range) -> Outputs:
        raise NotImplementedError("SHAP values need the xgboost or lightgbm back end")

    def gains(self) -> Array:
        return np.sum([tree.gains for trees in self._trees() for tree in trees], axis=0)

    def cuts(self) -> Cuts | None:
        if not isinstance(self.by_round[0][0], _PlainTree):
            return None
        trees = [tree for trees in self.by_round for tree in trees]
        return (
            np.concatenate([tree.feature[tree.left >= 0] for tree in trees]),
            np.concatenate([tree.threshold[tree.left >= 0] for tree in trees]),
        )

    def dump(self) -> dict[str, Any]:
        by_round = [
            [{name: array.tolist() for name, array in vars(tree).items()} for tree in trees]
            for trees in self._trees()
        ]
        return {"by_round": by_round, "shrinkage": self.shrinkage}

    def _trees(self) -> list[list[_PlainTree]]:
        if not isinstance(model := self.by_round[0][0], _PlainTree):
            raise NotImplementedError(f"this needs trees, not a {type(model).__name__}")
        return self.by_round


class _Grower(Grower):
    def __init__(self, rows: Rowset, width: int, settings: TreeSettings) -> None:
        self.rows, self.settings = rows, settings
        self.random = np.random.RandomState(settings.seed)
        self.base = _base_model(settings)
        self.seed_names = [name for name in self.base.get_params() if name.endswith("random_state")]
        self.grown = _Forest([], settings.shrinkage)
        self.train = np.zeros((len(rows.train), width))
        self.held_out = np.zeros((rows.held_out_rows, width))
        self.weights: Array | None = None

    def grow(self, gradient: Array, hessian: Array, weights: Array | None) -> None:
        self.weights = weights  # they weigh the fit here, and must leave the residual alone
        super().grow(gradient, hessian, None)

    def _grow(self, gradient: Array, hessian: Array) -> None:
        residuals = -gradient / hessian.max(axis=0)
        if (hessian != 1).any():  # at 1 the residual is a plain difference, the same everywhere
            residuals = _on_a_grid(residuals)
        self.grown.by_round.append([self._fit(residual) for residual in residuals.T])
        latest = range(len(self.grown.by_round))[-1:]
        self.train += self.grown.outputs(self.rows.train, latest)
        if self.rows.held_out is not None:
            self.held_out += self.grown.outputs(self.rows.held_out, latest)

    def _fit(self, residual: Array) -> Any:
        rows: slice | NDArray[np.intp] = slice(None)
        if self.settings.row_sample < 1:
            size = max(1, round(self.settings.row_sample * len(residual)))
            rows = self.random.choice(len(residual), size, replace=False)
        weights = {} if self.weights is None else {"sample_weight": self.weights[rows]}
        model = clone(self.base).set_params(**dict.fromkeys(self.seed_names, self.random))
        model.fit(self.rows.train[rows], residual[rows], **weights)
        return _PlainTree.of(model) if isinstance(model, DecisionTreeRegressor) else model

    def train_outputs(self) -> Outputs:
        return self.train

    def held_out_outputs(self) -> Outputs:
        return self.held_out

    def forest(self, rounds: int) -> Forest:
        return _Forest(self.grown.by_round[:rounds], self.grown.shrinkage)


def _on_a_grid(residuals: Array) -> Array:
    """Each column rounded to a power of two, `RESIDUAL_BITS` below its largest entry.

    The last bit of exp or of a matrix product depends on the processor, and a tree's rounded sums
    let it choose between splits that tie. On a grid that bit is gone, and the sums are exact.
    """
    _, exponents = np.frexp(np.abs(residuals).max(axis=0))
    shift = RESIDUAL_BITS - exponents
    return np.ldexp(np.rint(np.ldexp(residuals, shift)), -shift)


def _base_model(settings: TreeSettings) -> BaseEstimator:
    params = BACKEND.library_params(settings)
    if "estimator" not in params:
        return DecisionTreeRegressor(**params)
    if settings.column_sample < 1:
        raise ConfigError("column_sample applies to the back end's own trees, not to `estimator`")
    return params["estimator"]


def _is_regressor(model: Any) -> bool:
    is_instance = hasattr(model, "__sklearn_tags__") and not isinstance(model, type)
    return is_instance and model.__sklearn_tags__().estimator_type == "regressor"


@dataclass(frozen=True)
class _Unbinned(Binned):
    rows: Rowset

    def grower(self, width: int, settings: TreeSettings) -> Grower:
        return _Grower(self.rows, width, settings)


class Sklearn(Backend):
    """Takes DecisionTreeRegressor's parameters, or `estimator`: a regressor to use in its place."""

    name = "sklearn"
    reserved = frozenset({"random_state"})
    target_powers: ClassVar = {"min_impurity_decrease": 2, "ccp_alpha": 2}

    def aliases(self) -> Mapping[str, str]:
        return {name: name for name in (*DecisionTreeRegressor().get_params(), "estimator")}

    def canonical(self, params: Params) -> dict[str, Any]:
        if "estimator" in params and len(params) > 1:
            raise ConfigError("with `estimator`, set the other parameters on the estimator itself")
        if "estimator" in params and not _is_regressor(model := params["estimator"]):
            raise ConfigError(f"`estimator` must be a scikit-learn regressor, not {model!r}")
        return super().canonical(params)

    def bin(self, rows: Rowset, params: Params, threads: int = 1) -> Binned:
        return _Unbinned(rows) if rows.train.shape[1] else Unsplittable(rows)

    def restore(self, dumped: Mapping[str, Any]) -> Forest:
        by_round = [
            [_PlainTree(**{name: np.array(v) for name, v in tree.items()}) for tree in trees]
            for trees in dumped["by_round"]
        ]
        return _Forest(by_round, dumped["shrinkage"])


BACKEND = Sklearn()
