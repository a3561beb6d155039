"""XGBoost as a tree grower."""

import json
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any, ClassVar

import numpy as np
import xgboost as xgb

from harness.boosting.backends.base import (
    Backend,
    Binned,
    Cuts,
    Features,
    Forest,
    Grower,
    NativeRound,
    Outputs,
    Params,
    Rowset,
    TreeSettings,
    Unsplittable,
)
from harness.boosting.losses import Array

MOST_CELLS_UNBINNED = 2_000_000
"""A plain matrix is faster to build and to predict on, but keeps 8 bytes a cell beside the bins."""

_ALIASES = {
    "eta": "learning_rate",
    "lambda": "reg_lambda",
    "alpha": "reg_alpha",
    "min_split_loss": "gamma",
    "random_state": "seed",
    "n_jobs": "nthread",
}
_TREE_PARAMETERS = (
    "colsample_bylevel colsample_bynode colsample_bytree grow_policy interaction_constraints "
    "max_bin max_cached_hist_node max_cat_threshold max_cat_to_onehot max_delta_step max_depth "
    "max_leaves min_child_weight monotone_constraints multi_strategy "
    "sampling_method subsample tree_method verbosity"
)
_RESERVED = (
    "base_score booster device eval_metric num_class num_parallel_tree num_target objective "
    "scale_pos_weight"
)
_OBJECTIVES = {
    "squared": "reg:squarederror",
    "logistic": "binary:logistic",
    "softmax": "multi:softprob",
}


def _margin(booster: xgb.Booster, matrix: xgb.DMatrix) -> Outputs:
    """XGBoost caches predictions per matrix, so on a long-lived one this walks only new trees."""
    return booster.predict(matrix, output_margin=True, strict_shape=True, validate_features=False)


def _matrix_options(categorical: Sequence[bool]) -> dict[str, Any]:
    if not any(categorical):
        return {}
    kinds = ["c" if flag else "q" for flag in categorical]
    return {"feature_types": kinds, "enable_categorical": True}


def _predict(booster: xgb.Booster, features: Features, rounds: range) -> Outputs:
    span = (rounds.start, rounds.stop)
    return booster.inplace_predict(
        features, iteration_range=span, predict_type="margin", strict_shape=True
    )


def _cuts(booster: xgb.Booster) -> Cuts:
    trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
    children, features, thresholds = (
        np.concatenate([tree[key] for tree in trees])
        for key in ("left_children", "split_indices", "split_conditions")
    )
    is_split = children >= 0
    # JSON has only as many digits as tell one float32 from the next.
    return features[is_split], thresholds[is_split].astype(np.float32).astype(np.float64)


def _ubjson(value: str | Sequence[int]) -> bytes:
    """Text or integers after their count, as XGBoost's binary models hold them."""
    length = struct.pack(">cq", b"L", len(value))
    if isinstance(value, str):
        return length + value.encode()
    return length + b"".join(struct.pack(">cq", b"L", number) for number in value)


@dataclass(frozen=True)
class _Forest(Forest):
    booster: xgb.Booster
    categorical: tuple[bool, ...]
    threads: int = 0
    _unsummed: dict[range, xgb.Booster | None] = field(default_factory=dict)

    def outputs(self, features: Features, rounds: range) -> Outputs:
        return _predict(self.booster, features, rounds)

    def outputs_by_round(self, features: Features, rounds: range) -> Outputs:
        if rounds not in self._unsummed:
            self._unsummed[rounds] = self._with_an_output_per_tree(rounds)
        if (unsummed := self._unsummed[rounds]) is None:
            return super().outputs_by_round(features, rounds)
        return _predict(unsummed, features, range(1))

    def _with_an_output_per_tree(self, rounds: range) -> xgb.Booster | None:
        """Those rounds relabelled as one wide round, so that one pass over a row gives them all.

        None for `multi_output_tree`, whose trees have q outputs each.
        """
        model = bytes(self.booster[rounds.start : rounds.stop].save_raw("ubj"))
        shape = json.loads(self.booster.save_config())["learner"]["learner_model_param"]
        if (trees := model.count(_ubjson("tree_param"))) != len(rounds) * int(shape["num_target"]):
            return None
        changes: dict[str, str | Sequence[int]] = {
            "num_target": str(trees),
            "base_score": "0",
            "tree_info": range(trees),
            "iteration_indptr": [0, trees],
        }
        # Parsing the trees would cost more than predicting, so each old value is renamed in place.
        for key, value in changes.items():
            before, after = model.split(_ubjson(key))
            marker = b"S" if isinstance(value, str) else b"[#"
            model = before + _ubjson(key) + marker + _ubjson(value) + _ubjson(f"old_{key}") + after
        return xgb.Booster({"nthread": self.threads}, model_file=bytearray(model))

    def contributions(self, features: Features, rounds: range) -> Outputs:
        matrix = xgb.DMatrix(features, nthread=self.threads, **_matrix_options(self.categorical))
        booster = self.booster[rounds.start : rounds.stop]
        return booster.predict(matrix, pred_contribs=True, strict_shape=True).swapaxes(1, 2)

    def gains(self) -> Array:
        gains = self.booster.get_score(importance_type="total_gain")
        return np.array([gains.get(f"f{index}", 0.0) for index in range(len(self.categorical))])

    def cuts(self) -> Cuts:
        return _cuts(self.booster)

    def dump(self) -> dict[str, Any]:
        model = self.booster.save_raw("json").decode()
        return {"model": model, "categorical": list(self.categorical)}


class _Binned(Binned):
    def __init__(self, rows: Rowset, params: Params, threads: int, labels: Array | None = None):
        options = _matrix_options(rows.categorical) | {"nthread": threads}
        self.categorical = tuple(rows.categorical)
        uses_bins = params.get("tree_method", "hist") in ("hist", "auto")
        if uses_bins and rows.train.size > MOST_CELLS_UNBINNED:
            make = partial(xgb.QuantileDMatrix, max_bin=params.get("max_bin"), **options)
            self.train: xgb.DMatrix = make(rows.train, labels)
            # Without `ref` the held-out rows would get bins of their own, and wrong predictions.
            make_held_out: Callable[[Features], xgb.DMatrix] = partial(make, ref=self.train)
        else:
            self.train = xgb.DMatrix(rows.train, labels, **options)
            make_held_out = partial(xgb.DMatrix, **options)
        self.held_out = None if rows.held_out is None else make_held_out(rows.held_out)

    def booster(self, objective: Params, settings: TreeSettings) -> xgb.Booster:
        defaults = {
            # Under the default depth limit, asking for 60 leaves can give 52.
            "max_depth": 0,
            "grow_policy": "lossguide",
            "seed": settings.seed,
            # Boosters in one thread otherwise share a random stream.
            "seed_per_iteration": True,
            "nthread": settings.threads,
        }
        params = defaults | BACKEND.library_params(settings) | dict(objective)
        return xgb.Booster(params, [m for m in (self.train, self.held_out) if m is not None])

    def grower(self, width: int, settings: TreeSettings) -> Grower:
        booster = self.booster({"num_target": width, "base_score": 0}, settings)
        return _Grower(self, booster, width, settings.threads)


@dataclass
class _Grower(Grower):
    binned: _Binned
    booster: xgb.Booster
    width: int
    threads: int
    rounds: int = 0

    def _grow(self, gradient: Array, hessian: Array) -> None:
        self.booster.boost(self.binned.train, self.rounds, grad=gradient, hess=hessian)
        self.rounds += 1

    def train_outputs(self) -> Outputs:
        return self._outputs(self.binned.train)

    def held_out_outputs(self) -> Outputs:
        return self._outputs(self.binned.held_out)

    def _outputs(self, matrix: xgb.DMatrix | None) -> Outputs:
        if matrix is None:
            return np.zeros((0, self.width))
        if not self.rounds:  # XGBoost refuses to predict before its first round
            return np.zeros((matrix.num_row(), self.width), np.float32)
        return _margin(self.booster, matrix)

    def forest(self, rounds: int) -> Forest:
        return _Forest(self.booster[:rounds], self.binned.categorical, self.threads)


class XGBoost(Backend):
    name = "xgboost"
    reserved = frozenset(_RESERVED.split())
    binning = frozenset({"max_bin", "tree_method"})
    target_powers: ClassVar = {"reg_alpha": 1, "max_delta_step": 1, "gamma": 2}

    def aliases(self) -> Mapping[str, str]:
        canonical = (*_TREE_PARAMETERS.split(), *_ALIASES.values(), *self.reserved)
        return {name: name for name in canonical} | _ALIASES

    def canonical(self, params: Params) -> dict[str, Any]:
        renamed = super().canonical(params)
        if isinstance(directions := renamed.get("monotone_constraints"), list):
            # XGBoost takes a tuple but no list, and a saved tuple is loaded as a list.
            renamed["monotone_constraints"] = tuple(directions)
        return renamed

    def can_share_bins(self, params: Params) -> bool:
        return params.get("tree_method") != "approx"  # it keeps bins weighted by its hessians

    def default_penalties(self, settings: TreeSettings) -> dict[str, Any]:
        return {
            "min_child_weight": settings.row_hessian * settings.penalty_scale,
            "reg_lambda": settings.penalty_scale,
            "max_delta_step": settings.largest_step,
        }

    def bin(self, rows: Rowset, params: Params, threads: int = 1) -> Binned:
        return _Binned(rows, params, threads) if rows.train.shape[1] else Unsplittable(rows)

    def restore(self, dumped: Mapping[str, Any]) -> Forest:
        booster = xgb.Booster(model_file=bytearray(dumped["model"].encode()))
        return _Forest(booster, tuple(dumped["categorical"]))

    def native(
        self,
        rows: Rowset,
        labels: Array,
        loss: str,
        outputs: int,
        settings: TreeSettings,
        weights: Array | None = None,
    ) -> Iterator[NativeRound]:
        binned = _Binned(rows, settings.params, settings.threads, labels)
        binned.train.set_info(weight=weights)
        assert binned.held_out is not None
        classes = {"num_class": outputs} if loss == "softmax" else {}
        booster = binned.booster({"objective": _OBJECTIVES[loss]} | classes, settings)
        predict = partial(booster.inplace_predict, predict_type="margin")
        for index in count():
            booster.update(binned.train, index)
            yield NativeRound(_margin(booster, binned.held_out), predict, partial(_cuts, booster))


BACKEND = XGBoost()
