"""The libraries that grow the trees. Each is imported only when a fit asks for it."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from harness.errors import check_known

if TYPE_CHECKING:
    from harness.boosting.backends.base import Backend

_OMP_PAUSE_SOFT = 1


@dataclass(frozen=True)
class Library:
    """A back end's names for our settings, each with the canonical name before its aliases."""

    same: Mapping[str, tuple[str, ...]]
    """Parameters that are one of our settings under another name."""
    penalties: Mapping[str, tuple[str, ...]]
    """The parameters that `leaf_rows` and `l2` set, and which supersede them if given."""
    weighs_leaves: bool = False
    """Whether a leaf's size is its sum of hessians, and not its count of rows."""
    longest_step: float = 0.2
    """The most that an estimator chooses for itself. It takes an L2 penalty to bear more."""
    counts_levels: bool = False
    """Whether a split on a categorical column needs a fixed count of a tree's sampled rows."""

    @property
    def synonyms(self) -> dict[str, str]:
        """Our setting, by each of the library's names for it."""
        return {name: ours for ours, names in self.same.items() for name in names}

    @property
    def supersedes(self) -> dict[str, str]:
        """`leaf_rows` or `l2`, by each parameter that leaves it with no effect."""
        return {name: ours for ours, names in self.penalties.items() for name in names}


BACKENDS = {
    "xgboost": Library(
        same={
            "shrinkage": ("learning_rate", "eta"),
            "leaves": ("max_leaves",),
            "row_sample": ("subsample",),
            "column_sample": ("colsample_bytree",),
        },
        penalties={"leaf_rows": ("min_child_weight",), "l2": ("reg_lambda", "lambda")},
        weighs_leaves=True,
        longest_step=0.3,
    ),
    "lightgbm": Library(
        same={
            "shrinkage": ("learning_rate", "eta", "shrinkage_rate"),
            "leaves": ("num_leaves", "num_leaf", "max_leaves", "max_leaf", "max_leaf_nodes"),
            "row_sample": ("bagging_fraction", "bagging", "sub_row", "subsample"),
            "column_sample": ("feature_fraction", "sub_feature", "colsample_bytree"),
        },
        penalties={
            "leaf_rows": (
                "min_data_in_leaf",
                "min_data_per_leaf",
                "min_data",
                "min_child_samples",
                "min_samples_leaf",
            ),
            "l2": ("lambda_l2", "reg_lambda", "lambda", "l2_regularization"),
        },
        counts_levels=True,
    ),
    "sklearn": Library(
        same={"leaves": ("max_leaf_nodes",), "column_sample": ("max_features",)},
        penalties={"leaf_rows": ("min_samples_leaf",)},
    ),
}
"""By the name of the module in this folder that defines the back end."""


def get_backend(name: str) -> Backend:
    check_known([name], BACKENDS, "unknown back end")
    return import_module(f"{__name__}.{name}").BACKEND


def _release_openmp_threads() -> None:
    """A forked child inherits OpenMP's pool without its threads, and waits for them for ever.

    Once they are released, each process starts its own when it next needs them.
    """
    from threadpoolctl import ThreadpoolController

    for runtime in ThreadpoolController().select(user_api="openmp").lib_controllers:
        if hasattr(runtime.dynlib, "omp_pause_resource_all"):  # since OpenMP 5
            runtime.dynlib.omp_pause_resource_all(_OMP_PAUSE_SOFT)


if sys.platform != "win32":
    os.register_at_fork(before=_release_openmp_threads)
