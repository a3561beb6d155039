"""From an estimator's parameters to checked settings for the boosting loop."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, get_args

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils import check_random_state

from harness.boosting.backends import BACKENDS, get_backend
from harness.boosting.backends.base import Backend, TreeSettings
from harness.boosting.beta import NORMALISED_KINDS, Beta, draw_beta
from harness.config.search import MAX_LEAVES, Start
from harness.data.dataset import Encoding
from harness.errors import ConfigError

Rule = tuple[str, Callable[[Any], bool]]
"""What a parameter must be, in words and as a test."""


def _is_real(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _is_whole(value: Any, least: float = -math.inf, most: float = math.inf) -> bool:
    return _is_real(value) and isinstance(value, Integral) and least <= int(value) <= most


def _one_of(*choices: str) -> Rule:
    return f"one of {', '.join(map(repr, choices))}", lambda v: isinstance(v, str) and v in choices


def _optional(wanted: str, holds: Callable[[Any], bool]) -> Rule:
    return f"None or {wanted}", lambda v: v is None or holds(v)


_COUNT: Rule = ("a whole number above 0", lambda v: _is_whole(v, 1))
_SHARE: Rule = ("above 0 and at most 1", lambda v: _is_real(v) and 0 < v <= 1)
_RULES: dict[str, Rule] = {
    "backend": _one_of(*BACKENDS),
    "shrinkage": ("a number above 0", lambda v: _is_real(v) and v > 0),
    "rounds": _COUNT,
    "leaves": (f"a whole number from 2 to {MAX_LEAVES}", lambda v: _is_whole(v, 2, MAX_LEAVES)),
    "extra_width": ("a whole number", _is_whole),
    "start": _one_of(*get_args(Start)),
    "backend_params": _optional("a dict", lambda v: isinstance(v, Mapping)),
    "random_state": _optional(
        "a RandomState or a whole number from 0 to 2**32 - 1",
        lambda v: isinstance(v, np.random.RandomState) or _is_whole(v, 0, 2**32 - 1),
    ),
    "row_sample": _SHARE,
    "column_sample": _SHARE,
    "beta_shrinkage": ("a number, 0 or more", lambda v: _is_real(v) and v >= 0),
    "early_stopping_rounds": _optional(*_COUNT),
    "n_jobs": _optional("a whole number other than 0", lambda v: _is_whole(v) and v != 0),
    "categories": _one_of(*get_args(Encoding)),
}


@dataclass(frozen=True, eq=False)
class Plan:
    """Everything that decides a fit, other than the data."""

    backend: Backend
    trees: TreeSettings
    beta: Beta
    beta_shrinkage: float
    start: Start
    rounds: int
    patience: int | None
    categories: Encoding

    @property
    def base_model(self) -> Any:
        """The user's regressor, or None where the back end grows its own trees."""
        return self.trees.params.get("estimator")


def plan_fit(params: Mapping[str, Any], outputs: int) -> Plan:
    for name, (wanted, holds) in _RULES.items():
        if not holds(params[name]):
            raise ConfigError(f"{name} must be {wanted}, not {params[name]!r}")
    backend = get_backend(params["backend"])
    library_params = backend.canonical(params["backend_params"] or {})
    if "estimator" in library_params:
        _check_base_model(library_params["estimator"], params["column_sample"])
    if isinstance(directions := library_params.get("monotone_constraints"), list):
        # XGBoost takes a tuple but no list, and a saved tuple is loaded as a list.
        library_params["monotone_constraints"] = tuple(directions)

    seed = _seed(params["random_state"])
    if isinstance(kind := params["beta"], str):
        beta = draw_beta(kind, _width(params["extra_width"], outputs), outputs, seed)
        # A normalised beta shrinks the hessian until the default penalties stop every split.
        penalty_scale = beta.mean_squared_row_norm if kind in NORMALISED_KINDS else 1.0
    else:
        beta, penalty_scale = _given_beta(params["beta"], outputs), 1.0

    # The library's own name for the shrinkage wins, and the checks on a fit need the one in force.
    own_name = {ours: theirs for theirs, ours in backend.own_settings.items()}.get("shrinkage", "")
    trees = TreeSettings(
        shrinkage=float(library_params.get(own_name, params["shrinkage"])),
        leaves=int(params["leaves"]),
        row_sample=float(params["row_sample"]),
        column_sample=float(params["column_sample"]),
        seed=seed,
        # At 0 the libraries leave the count to OpenMP, and so to OMP_NUM_THREADS.
        threads=0 if params["n_jobs"] is None else int(effective_n_jobs(params["n_jobs"])),
        params=library_params,
        penalty_scale=penalty_scale,
    )
    return Plan(
        backend,
        trees,
        beta,
        beta_shrinkage=float(params["beta_shrinkage"]),
        start=params["start"],
        rounds=int(params["rounds"]),
        patience=params["early_stopping_rounds"],
        categories=params["categories"],
    )


def _seed(random_state: Any) -> int:
    if _is_whole(random_state):
        return int(random_state)
    return int(check_random_state(random_state).randint(np.iinfo(np.int32).max))


def _width(extra_width: int, outputs: int) -> int:
    if outputs + extra_width < 1:
        raise ConfigError(
            f"extra_width = {extra_width} leaves no trees: the target has d = {outputs} outputs, "
            f"so it must be at least {1 - outputs}"
        )
    return int(outputs + extra_width)


def _given_beta(given: Any, outputs: int) -> Beta:
    wanted = f"beta must be a kind, or a finite array of shape (q, {outputs}) for this target"
    try:
        matrix = np.array(given, dtype=np.float64)
    except (TypeError, ValueError):
        raise ConfigError(f"{wanted}, not {given!r}") from None
    if matrix.ndim != 2 or matrix.shape[1] != outputs:
        raise ConfigError(f"{wanted}; its shape is {matrix.shape}")
    if not (np.isfinite(matrix).all() and matrix.any()):
        raise ConfigError(f"{wanted}; it holds NaN, an infinity or nothing but zeros")
    return Beta(matrix)


def _check_base_model(model: Any, column_sample: float) -> None:
    is_instance = hasattr(model, "__sklearn_tags__") and not isinstance(model, type)
    if not (is_instance and model.__sklearn_tags__().estimator_type == "regressor"):
        raise ConfigError(f"`estimator` must be a scikit-learn regressor, not {model!r}")
    if column_sample < 1:
        raise ConfigError("column_sample applies to the back end's own trees, not to `estimator`")
