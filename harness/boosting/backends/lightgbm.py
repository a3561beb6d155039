"""LightGBM as a tree grower."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, ClassVar

import lightgbm as lgb
import numpy as np
from lightgbm.basic import _ConfigAliases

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
from harness.errors import ConfigError

_BINNING = (
    "bin_construct_sample_cnt data_random_seed enable_bundle is_enable_sparse linear_tree max_bin "
    "max_bin_by_feature min_data_in_bin use_missing zero_as_missing"
)
_RESERVED = (
    "boost_from_average categorical_feature early_stopping_round feature_pre_filter is_unbalance "
    "metric num_class num_iterations objective scale_pos_weight "
    "device_type local_listen_port machine_list_filename machines num_machines tree_learner "
    "forcedbins_filename forcedsplits_filename parser_config_file"
)
_OBJECTIVES = {"squared": "regression", "logistic": "binary", "softmax": "multiclass"}
_DEFAULT_MIN_HESSIAN = 1e-3


@cache
def _aliases() -> Mapping[str, str]:
    table = _ConfigAliases._get_all_param_aliases()
    return {alias: name for name, aliases in table.items() for alias in aliases}


def _raw_scores(evaluate: Callable[..., object], width: int) -> Outputs:
    """LightGBM keeps running scores, and shows them only to an evaluation function."""
    shown: list[Outputs] = []

    def keep(scores: Outputs, _: lgb.Dataset) -> list[Any]:
        shown.append(scores)
        return []

    evaluate(keep)
    return shown[0].reshape(-1, width) if shown else np.zeros((0, width))


def _suits_rows(chosen: Params, settings: TreeSettings) -> bool:
    """Left to choose a layout, LightGBM times both at the start of every fit.

    On one thread they grow the same trees, and by rows is faster unless sampling forces copies.
    """
    if chosen.get("force_row_wise") or chosen.get("force_col_wise"):
        return bool(chosen.get("force_row_wise"))
    return settings.threads == 1 and chosen["bagging_fraction"] == chosen["feature_fraction"] == 1


def _cuts(booster: lgb.Booster) -> Cuts | None:
    if "\nis_linear=1" in (model := booster.model_to_string()):
        return None
    features, thresholds = (
        " ".join(re.findall(f"\n{key}=(.*)", model)).split()
        for key in ("split_feature", "threshold")
    )
    return np.array(features, np.intp), np.array(thresholds, np.float64)


@dataclass(frozen=True)
class _Forest(Forest):
    booster: lgb.Booster
    iterations: tuple[int, ...]
    """LightGBM's count before each round and after the last: it drops rounds with no split."""
    threads: int = 0
    _unsummed: dict[range, lgb.Booster] = field(default_factory=dict)

    def outputs(self, features: Features, rounds: range) -> Outputs:
        return self._predict(features, rounds, columns=1, raw_score=True)[:, :, 0]

    def outputs_by_round(self, features: Features, rounds: range) -> Outputs:
        has_trees = np.diff(self.iterations[rounds.start : rounds.stop + 1]) > 0
        if not has_trees.any():
            return np.tile(self.outputs(features, rounds), len(rounds))
        if rounds not in self._unsummed:
            self._unsummed[rounds] = self._with_an_output_per_tree(rounds)
        by_tree = self._unsummed[rounds].predict(features, raw_score=True, num_threads=self.threads)
        by_tree = np.reshape(by_tree, (len(features), -1))
        if has_trees.all():
            return by_tree
        is_grown = has_trees.repeat(self.booster.num_model_per_iteration())
        padded = np.zeros((len(features), len(is_grown)))
        padded[:, is_grown] = by_tree
        return padded

    def _with_an_output_per_tree(self, rounds: range) -> lgb.Booster:
        """Those rounds relabelled as one wide round, so that one pass over a row gives them all."""
        first, last = self.iterations[rounds.start], self.iterations[rounds.stop]
        trees = (last - first) * self.booster.num_model_per_iteration()
        model = self.booster.model_to_string(last - first, first)
        widths = r"\n(num_class|num_tree_per_iteration)=\d+"
        return lgb.Booster(model_str=re.sub(widths, rf"\n\1={trees}", model, count=2))

    def contributions(self, features: Features, rounds: range) -> Outputs:
        columns = features.shape[1] + 1
        return self._predict(features, rounds, columns, pred_contrib=True).swapaxes(1, 2)

    def _predict(self, features: Features, rounds: range, columns: int, **kind: Any) -> Outputs:
        first, last = self.iterations[rounds.start], self.iterations[rounds.stop]
        shape = (len(features), self.booster.num_model_per_iteration(), columns)
        if first == last:  # LightGBM reads a count of 0 as "all"
            return np.zeros(shape)
        flat = self.booster.predict(features, first, last - first, num_threads=self.threads, **kind)
        return np.asarray(flat).reshape(shape)

    def gains(self) -> Array:
        return np.asarray(self.booster.feature_importance("gain", self.iterations[-1]), np.float64)

    def cuts(self) -> Cuts | None:
        return _cuts(self.booster)

    def dump(self) -> dict[str, Any]:
        model = self.booster.model_to_string(self.iterations[-1])
        return {"model": model, "iterations": list(self.iterations)}


class _Binned(Binned):
    def __init__(self, rows: Rowset, params: Params, threads: int, labels: Array | None = None):
        # A Booster does not pass these on. The pre-filter would drop features for good, on the
        # strength of one trial's min_data_in_leaf.
        frozen = {name: params[name] for name in BACKEND.binning & params.keys()}
        frozen |= {"feature_pre_filter": False, "num_threads": threads, "verbosity": -1}
        categorical = [index for index, flag in enumerate(rows.categorical) if flag]
        self.train = lgb.Dataset(
            rows.train, labels, params=frozen, categorical_feature=categorical
        ).construct()
        self.held_out = (
            None if rows.held_out is None else self.train.create_valid(rows.held_out, params=frozen)
        )

    @property
    def splittable(self) -> bool:
        return any(self.train.feature_num_bin(i) > 1 for i in range(self.train.num_feature()))

    def booster(self, objective: Params, settings: TreeSettings) -> lgb.Booster:
        chosen = BACKEND.library_params(settings)
        defaults = {
            "bagging_freq": int(chosen["bagging_fraction"] < 1),  # at 0 the fraction is ignored
            "seed": settings.seed,
            "deterministic": True,
            "force_row_wise" if _suits_rows(chosen, settings) else "force_col_wise": True,
            "num_threads": settings.threads,
            "metric": "none",
            "verbosity": -1,
        }
        booster = lgb.Booster(defaults | chosen | dict(objective), self.train)
        if self.held_out is not None:
            booster.add_valid(self.held_out, "held out")
        return booster

    def grower(self, width: int, settings: TreeSettings) -> Grower:
        booster = self.booster({"objective": "none", "num_class": width}, settings)
        return _Grower(booster, width, settings.threads)


class _Grower(Grower):
    def __init__(self, booster: lgb.Booster, width: int, threads: int) -> None:
        self.booster, self.width, self.threads = booster, width, threads
        self.iterations = [0]

    def _grow(self, gradient: Array, hessian: Array) -> None:
        # True from update() means "no split this round"; with sampling, later rounds may split.
        self.booster.update(fobj=lambda *_: (gradient.ravel("F"), hessian.ravel("F")))
        self.iterations.append(self.booster.current_iteration())

    def train_outputs(self) -> Outputs:
        return _raw_scores(self.booster.eval_train, self.width)

    def held_out_outputs(self) -> Outputs:
        return _raw_scores(self.booster.eval_valid, self.width)

    def forest(self, rounds: int) -> Forest:
        # The live booster holds the data, and even its pickle has a score for every training row.
        iterations = tuple(self.iterations[: rounds + 1])
        trees = lgb.Booster(model_str=self.booster.model_to_string(iterations[-1]))
        return _Forest(trees, iterations, self.threads)


class LightGBM(Backend):
    name = "lightgbm"
    reserved = frozenset(_RESERVED.split())
    binning = frozenset(_BINNING.split())
    target_powers: ClassVar = {"lambda_l1": 1, "max_delta_step": 1, "min_gain_to_split": 2}

    def aliases(self) -> Mapping[str, str]:
        return _aliases()

    def canonical(self, params: Params) -> dict[str, Any]:
        renamed = super().canonical(params)
        if renamed.get("boosting", "gbdt") not in ("gbdt", "gbrt", "goss"):
            # dart and rf rewrite earlier trees, so round B's model cannot be read off later.
            raise ConfigError(f"lightgbm's boosting = {renamed['boosting']!r} is not supported")
        return renamed

    def default_penalties(self, settings: TreeSettings) -> dict[str, Any]:
        return {
            "min_sum_hessian_in_leaf": _DEFAULT_MIN_HESSIAN * settings.penalty_scale,
            "min_data_in_leaf": settings.leaf_rows,
            "max_delta_step": settings.largest_step,
        }

    def bin(self, rows: Rowset, params: Params, threads: int = 1) -> Binned:
        if rows.train.shape[1] and (binned := _Binned(rows, params, threads)).splittable:
            return binned
        return Unsplittable(rows)

    def restore(self, dumped: Mapping[str, Any]) -> Forest:
        return _Forest(lgb.Booster(model_str=dumped["model"]), tuple(dumped["iterations"]))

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
        binned.train.set_weight(weights)
        booster = binned.booster({"objective": _OBJECTIVES[loss], "num_class": outputs}, settings)
        predict = partial(booster.predict, raw_score=True, num_threads=settings.threads)
        while True:
            booster.update()
            # An evaluation function would be shown probabilities, not raw scores.
            scores = _unlink(_raw_scores(booster.eval_valid, outputs), loss)
            yield NativeRound(scores, predict, partial(_cuts, booster))


def _unlink(predictions: Outputs, loss: str) -> Outputs:
    if loss == "squared":
        return predictions
    tiny = np.finfo(np.float64).eps
    logs = np.log(np.maximum(predictions, tiny))
    return logs if loss == "softmax" else logs - np.log(np.maximum(1 - predictions, tiny))


BACKEND = LightGBM()
