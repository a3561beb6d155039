"""The specification of a fit. The estimators and the sweep's methods both fit from one."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from harness.boosting.backends import BACKENDS, get_backend
from harness.boosting.backends.base import Binned, Params, TreeSettings
from harness.boosting.beta import (
    BETA_KINDS,
    NORMALISED_KINDS,
    Beta,
    BetaFunction,
    checked_beta,
    draw_beta,
    fresh_betas,
    match_identity_scale,
)
from harness.boosting.loop import Boosting, FreshBetaBoosting, Start
from harness.boosting.losses import LOSS_FOR_TASK, LOSSES, Array, Loss
from harness.errors import ConfigError, check_known

MAX_LEAVES = 131_072  # LightGBM's own limit
DEFAULT_EXTRA_WIDTH = 8
DEFAULT_STEP = 0.1
"""Of a whole round, where `shrinkage` is not given and an estimator does not choose one."""


@dataclass(frozen=True, eq=False)
class FitSpec:
    """All that decides a fit besides the data, checked when it is made.

    The fields are the estimators' parameters, and `WideBoosting` describes them. Making one
    imports no library, so `backend_params` are checked only when a fit reads `library_params`.
    """

    backend: str = "xgboost"
    shrinkage: float | None = None
    rounds: int = 100
    leaves: int = 31
    extra_width: int | None = None
    beta: str | BetaFunction | ArrayLike | None = None
    rescale_beta: bool = False
    beta_shrinkage: float = 0.0
    start: Start = "prior"
    row_sample: float | None = None
    column_sample: float = 1.0
    leaf_rows: int | None = None
    l2: float | None = None
    loss: str | Loss | None = None
    backend_params: Params = field(default_factory=dict)
    seed: int = 0

    def __post_init__(self) -> None:
        check_rules(_RULES, vars(self))
        if self.leaves == 0 and self.backend != "xgboost":
            raise ConfigError("only the xgboost back end takes leaves = 0, for no limit")
        if isinstance(self.beta, str):
            check_known([self.beta], [*BETA_KINDS, "fresh"], "unknown beta kind")
        if isinstance(self.loss, str):
            check_known([self.loss], LOSSES, "unknown loss")
        if self.beta_shrinkage and self.is_fresh:
            raise ConfigError("a fresh beta serves one round, so beta_shrinkage cannot move it")

    @property
    def is_fresh(self) -> bool:
        return self._kind == "fresh"

    @property
    def _kind(self) -> str | None:
        """None for a function or a matrix. Unless told, beta is fresh wherever that can serve."""
        if self.beta is not None:
            return self.beta if isinstance(self.beta, str) else None
        is_fixed = self.extra_width is not None or self.beta_shrinkage or self._is_monotone
        return "I" if is_fixed else "fresh"

    @property
    def _is_monotone(self) -> bool:
        return bool({"monotone_constraints", "monotonic_cst"} & set(self.library_params))

    @cached_property
    def library_params(self) -> Params:
        """`backend_params`, checked and under the library's canonical names."""
        return get_backend(self.backend).canonical(self.backend_params)

    def width(self, outputs: int) -> int:
        """q, for a target with d outputs."""
        if not (self._kind or callable(self.beta)):
            return checked_beta(self.beta, outputs).width
        if self.extra_width is None:
            return outputs + (0 if self.is_fresh else DEFAULT_EXTRA_WIDTH)
        if outputs + self.extra_width < 1:
            raise ConfigError(
                f"extra_width = {self.extra_width} leaves no trees: the target has d = {outputs} "
                f"outputs, so it must be at least {1 - outputs}"
            )
        return int(outputs + self.extra_width)

    def trees_per_round(self, outputs: int) -> int:
        """q, unless one tree serves all q outputs."""
        is_shared = self.backend_params.get("multi_strategy") == "multi_output_tree"
        return 1 if is_shared else self.width(outputs)

    def given(self, setting: Literal["shrinkage", "row_sample"]) -> float | None:
        """That field, unless the library's own name for it is among `backend_params`."""
        names, ours = BACKENDS[self.backend].same.get(setting, ()), getattr(self, setting)
        return next((v for k, v in self.backend_params.items() if k in names), ours)

    def tree_shrinkage(self, outputs: int) -> float:
        if (given := self.given("shrinkage")) is None:
            return DEFAULT_STEP * outputs / self.width(outputs)
        return float(given)

    def loss_for(self, task: str) -> Loss:
        if self.loss is None:
            return LOSS_FOR_TASK[task]
        loss = LOSSES[self.loss]() if isinstance(self.loss, str) else self.loss
        if task not in loss.tasks:
            serves = " and ".join(loss.tasks)
            raise ConfigError(f"the loss {type(loss).__name__} is for {serves}, not for {task}")
        if task != "regression" and type(loss).link is Loss.link:
            raise ConfigError(
                f"the loss {type(loss).__name__} needs a `link` that gives probabilities; define "
                "one, or subclass Logistic or Softmax"
            )
        return loss

    def first_beta(self, task: str, outputs: int) -> Beta:
        """The beta of the first round, and of every round unless it is fresh or learned."""
        if self.is_fresh and outputs > 1:
            return next(self._fresh_betas(task, outputs))
        kind = "stacked" if self.is_fresh else self._kind  # one output leaves nothing to mix
        if draw := self.beta if callable(self.beta) else kind:
            beta = draw_beta(draw, self.width(outputs), outputs, self.seed)
        else:
            beta = checked_beta(self.beta, outputs)
        if self.rescale_beta and self._kind != "stacked":
            return match_identity_scale(beta, shift_invariant=task == "multiclass")
        return beta

    def _fresh_betas(self, task: str, outputs: int) -> Iterator[Beta]:
        width, is_softmax = self.width(outputs), task == "multiclass"
        if not is_softmax and self._is_monotone:
            raise ConfigError(
                "a fresh beta for several targets or labels has negative entries, "
                "so monotone constraints would not bind the predictions"
            )
        return fresh_betas(width, outputs, self.seed, shift_invariant=is_softmax)

    def tree_settings(self, task: str, outputs: int, rows: int, threads: int = 1) -> TreeSettings:
        """For a fit on `rows` training rows. With 0 threads, OpenMP chooses their number."""
        loss = self.loss_for(task)
        trees = TreeSettings(
            shrinkage=self.tree_shrinkage(outputs),
            leaves=int(self.leaves),
            row_sample=float(self.row_sample or 1.0),
            column_sample=float(self.column_sample),
            seed=int(self.seed),
            threads=threads,
            row_hessian=loss.largest_row_hessian,
            # Under LightGBM's own limit of 20, a fit on fewer than 40 rows could never split.
            leaf_rows=min(max(rows // 10, 1), TreeSettings.leaf_rows),
            largest_step=loss.largest_step,
        )
        if self._kind in NORMALISED_KINDS and not self.rescale_beta:
            # Such a beta shrinks the hessian until the usual penalties stop every split.
            trees = trees.for_hessian_scale(self.first_beta(task, outputs).mean_squared_row_norm)
        penalties = self._penalties(loss, trees.penalty_scale)
        return replace(trees, params={**penalties, **self.library_params})

    def _penalties(self, loss: Loss, hessian_scale: float) -> dict[str, float]:
        """`leaf_rows` and `l2`, if given, in the library's names and units."""
        library, given = BACKENDS[self.backend], dict[str, float]()
        if self.leaf_rows is not None:
            unit = loss.row_hessian * hessian_scale if library.weighs_leaves else 1
            given["leaf_rows"] = int(self.leaf_rows) * unit
        if self.l2 is not None:
            given["l2"] = float(self.l2) * hessian_scale
        return {names[0]: given[ours] for ours, names in library.penalties.items() if ours in given}

    def begin(
        self, binned: Binned, y: Array, task: str, weights: Array | None = None, threads: int = 1
    ) -> Boosting:
        """A fit with no round grown yet. `y` is (n, d), as the loss encodes it."""
        rows, outputs = y.shape
        loss, trees = self.loss_for(task), self.tree_settings(task, outputs, rows, threads)
        options: dict[str, Any] = {"start": self.start, "weights": weights}
        if self.is_fresh and outputs > 1:
            return FreshBetaBoosting(
                binned, y, loss, self._fresh_betas(task, outputs), trees, **options
            )
        beta = self.first_beta(task, outputs)
        return Boosting(binned, y, loss, beta, trees, beta_shrinkage=self.beta_shrinkage, **options)

    def estimator_params(self) -> dict[str, Any]:
        """The arguments with which an estimator makes this very fit."""
        params = {each.name: getattr(self, each.name) for each in fields(self)}
        params["random_state"] = params.pop("seed")
        return params | {"backend_params": dict(self.backend_params) or None}


_ALWAYS_SHOWN = ("backend", "shrinkage", "rounds", "leaves", "extra_width", "beta", "random_state")


def constructor_call(spec: FitSpec, task: str, categories: str = "native") -> str:
    """Python source, imports included, that sets `model` to the estimator which fits `spec`."""
    kind = "WideBoostingRegressor" if task == "regression" else "WideBoostingClassifier"
    imports: set[str] = set()
    defaults = FitSpec().estimator_params() | {"categories": "native"}
    arguments = [
        f"    {name}={_source(value, imports)},"
        for name, value in (spec.estimator_params() | {"categories": categories}).items()
        if name in _ALWAYS_SHOWN or value != defaults[name]
    ]
    header = [*sorted(imports), f"from harness import {kind}", ""]
    return "\n".join([*header, f"model = {kind}(", *arguments, ")"])


def _source(value: Any, imports: set[str]) -> str:
    """An expression for `value`, with every digit. What it needs is added to `imports`."""
    match value:
        case np.ndarray() | np.generic():
            return _source(value.tolist(), imports)
        case Mapping():
            pairs = (f"{name!r}: {_source(item, imports)}" for name, item in value.items())
            return f"{{{', '.join(pairs)}}}"
        case list() | tuple():
            return f"[{', '.join(_source(item, imports) for item in value)}]"
        case float() if not math.isfinite(value):
            return f"float('{value}')"
        case None | str() | int() | float():
            return repr(value)
        case Loss():
            # A loss keeps its constructor's arguments under their own names, as a dataclass does.
            options = (f"{name}={_source(item, imports)}" for name, item in vars(value).items())
            return f"{_source(type(value), imports)}({', '.join(options)})"
    if "<" in getattr(value, "__qualname__", "<"):
        raise ConfigError(f"{value!r} has no import path, so it cannot be written as source")
    imports.add(f"import {value.__module__}")
    return f"{value.__module__}.{value.__qualname__}"


Rule = tuple[str, Callable[[Any], bool]]
"""What a parameter must be, in words and as a test."""


def check_rules(rules: Mapping[str, Rule], values: Mapping[str, Any]) -> None:
    for name, (wanted, holds) in rules.items():
        if not holds(values[name]):
            raise ConfigError(f"{name} must be {wanted}, not {values[name]!r}")


def is_real(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def is_whole(value: Any, least: float = -math.inf, most: float = math.inf) -> bool:
    return is_real(value) and isinstance(value, Integral) and least <= int(value) <= most


def one_of(*choices: str) -> Rule:
    return f"one of {', '.join(map(repr, choices))}", lambda v: isinstance(v, str) and v in choices


def optional(wanted: str, holds: Callable[[Any], bool]) -> Rule:
    return f"None or {wanted}", lambda v: v is None or holds(v)


COUNT: Rule = ("a whole number above 0", lambda v: is_whole(v, 1))
_SHARE: Rule = ("above 0 and at most 1", lambda v: is_real(v) and 0 < v <= 1)
_NOT_NEGATIVE: Rule = ("a number, 0 or more", lambda v: is_real(v) and v >= 0)
_RULES: dict[str, Rule] = {
    "backend": one_of(*BACKENDS),
    "shrinkage": optional("a number above 0", lambda v: is_real(v) and v > 0),
    "rounds": COUNT,
    "leaves": (
        f"a whole number from 2 to {MAX_LEAVES}",
        lambda v: is_whole(v, 0, MAX_LEAVES) and v != 1,
    ),
    "extra_width": optional("a whole number", is_whole),
    "rescale_beta": ("True or False", lambda v: isinstance(v, bool | np.bool_)),
    "beta_shrinkage": _NOT_NEGATIVE,
    "start": one_of(*get_args(Start)),
    "row_sample": optional(*_SHARE),
    "column_sample": _SHARE,
    "leaf_rows": optional(*COUNT),
    "l2": optional(*_NOT_NEGATIVE),
    "loss": optional("a name or a Loss object", lambda v: isinstance(v, str | Loss)),
    "backend_params": ("a dict", lambda v: isinstance(v, Mapping)),
}
