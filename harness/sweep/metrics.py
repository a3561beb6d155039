"""Metrics: the built-in ones, and users' functions named by import path.

Raw scores Z and encoded targets Y are (n, d). Z holds log odds for classification, and values in
the target's own units for regression. A metric's function takes k weightings of the rows at once,
(k, n), and gives k values, so that leaving out each block of rows costs one pass and one sort.
"""

import inspect
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pkgutil import resolve_name
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax, xlogy

from harness.boosting.losses import Array, Loss
from harness.config.search import is_import_path
from harness.data.dataset import Task
from harness.errors import ConfigError, did_you_mean
from harness.methods.base import Method

Function = Callable[[Task, Array, Array, Array], Array]

CLASSIFICATION: tuple[Task, ...] = ("binary", "multiclass", "multilabel")
REGRESSION: tuple[Task, ...] = ("regression",)


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    """As it is written within a sentence."""
    tasks: tuple[Task, ...]
    function: Function
    needs_probabilities: bool = False
    higher_is_better: bool = False
    perfect: float | None = 0.0
    """The value of flawless predictions, from which gains are measured. None if it is unknown."""
    counts_rows: bool = False
    """It moves in steps of a row, so two methods can tie by chance."""
    always_recorded: bool = True
    """Otherwise it is recorded only where it is tuned on or heads the report."""

    def __call__(self, task: Task, scores: Array, y: Array, weights: Array | None = None) -> float:
        weighting = np.ones((1, len(y))) if weights is None else weights[np.newaxis]
        return float(self.under_each(task, scores, y, weighting)[0])

    def under_each(self, task: Task, scores: Array, y: Array, weightings: Array) -> Array:
        """The value under each row of `weightings`; NaN where it is undefined."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.function(task, scores, y, weightings)

    def to_minimise(
        self, task: Task, scores: Array, y: Array, weights: Array | None = None
    ) -> float:
        value = self(task, scores, y, weights)
        if not math.isnan(value):
            return (self.perfect or 0.0) - value if self.higher_is_better else value
        if self.perfect != 1:
            raise ValueError(f"{self.name} is undefined on a fold, so it cannot be tuned on")
        # A fold with one class cannot rank settings; a constant leaves the others to decide.
        return 0.5

    def applies_to(self, method: Method) -> bool:
        can_score = method.gives_probabilities or method.task == "regression"
        return method.task in self.tasks and (can_score or not self.needs_probabilities)


def predictions_of(task: Task, scores: Array) -> Array:
    """Probabilities or values, (n, d)."""
    if task == "regression":
        return scores
    return softmax(scores, axis=1) if task == "multiclass" else expit(scores)


def _totals(cells: NDArray[Any], weights: Array) -> Array:
    """Each column's weighted sum, (k, d). BLAS would make the last bits depend on its threads."""
    return np.einsum("kn,dn->kd", weights, np.ascontiguousarray(cells.T, dtype=np.float64))


def _mean(cells: NDArray[Any], weights: Array) -> Array:
    """Over rows and columns."""
    return _totals(cells.reshape(len(cells), -1), weights).mean(axis=1) / weights.sum(axis=1)


def _mean_of_defined(by_column: Array) -> Array:
    return np.nansum(by_column, axis=1) / (~np.isnan(by_column)).sum(axis=1)


def _decisions(task: Task, scores: Array) -> NDArray[np.bool_]:
    if task == "multiclass":
        return scores.argmax(axis=1)[:, np.newaxis] == np.arange(scores.shape[1])
    return scores > 0


def _error(task: Task, scores: Array, y: Array, weights: Array) -> Array:
    if task == "multiclass":
        return _mean(scores.argmax(axis=1) != y.argmax(axis=1), weights)
    return _mean((scores > 0) != y, weights)


def _log_loss(task: Task, scores: Array, y: Array, weights: Array) -> Array:
    if task == "multiclass":
        shifted = scores - scores.max(axis=1, keepdims=True)
        return _mean(np.log(np.exp(shifted).sum(axis=1)) - (y * shifted).sum(axis=1), weights)
    return _mean(np.maximum(scores, 0) - y * scores + np.log1p(np.exp(-np.abs(scores))), weights)


def _brier(task: Task, scores: Array, y: Array, weights: Array) -> Array:
    squares = np.square(predictions_of(task, scores) - y)
    return _mean(squares.sum(axis=1) if task == "multiclass" else squares, weights)


def _f1(task: Task, scores: Array, y: Array, weights: Array) -> Array:
    chosen = _decisions(task, scores)
    return _mean_of_defined(2 * _totals(chosen * y, weights) / _totals(chosen + y, weights))


def _balanced_accuracy(task: Task, scores: Array, y: Array, weights: Array) -> Array:
    chosen = _decisions(task, scores)
    if task != "multiclass":
        chosen, y = np.hstack([chosen, ~chosen]), np.hstack([y, 1 - y])
    return _mean_of_defined(_totals(chosen * y, weights) / _totals(y, weights))


def _rankings(
    task: Task, scores: Array, y: Array, weights: Array
) -> Iterator[tuple[Array, Array, NDArray[np.intp], NDArray[np.intp]]]:
    """Each class's rows, from the highest score down.

    It gives the positive rows' weights, the running weight of the negative rows, and for each
    positive row the places where the rows with its score begin and end.
    """
    ranked = predictions_of(task, scores) if task == "multiclass" else scores
    for column, labels in zip(-ranked.T, y.T, strict=True):
        order = column.argsort()
        column, positive, ordered = column[order], labels[order] == 1, weights.take(order, axis=1)
        negatives = np.zeros((len(weights), len(order) + 1))
        np.cumsum(ordered * ~positive, axis=1, out=negatives[:, 1:])
        own = column.compress(positive)
        ties = column.searchsorted(own, "left"), column.searchsorted(own, "right")
        yield ordered.compress(positive, axis=1), negatives, *ties


def _auc(task: Task, scores: Array, y: Array, weights: Array) -> Array:
    areas = []
    for hits, negatives, begin, end in _rankings(task, scores, y, weights):
        ahead = (negatives.take(begin, axis=1) + negatives.take(end, axis=1)) / 2
        areas.append(1 - (hits * ahead).sum(axis=1) / (hits.sum(axis=1) * negatives[:, -1]))
    return _mean_of_defined(np.transpose(areas))


def _average_precision(task: Task, scores: Array, y: Array, weights: Array) -> Array:
    areas = []
    for hits, negatives, _, end in _rankings(task, scores, y, weights):
        found = hits.cumsum(axis=1).take(end.searchsorted(end, "right") - 1, axis=1)
        precision = found / (found + negatives.take(end, axis=1))
        areas.append(np.nansum(hits * precision, axis=1) / hits.sum(axis=1))
    return _mean_of_defined(np.transpose(areas))


def _rmse(task: Task, scores: Array, y: Array, weights: Array) -> Array:
    return np.sqrt(_mean(np.square(scores - y), weights))


def _mae(task: Task, scores: Array, y: Array, weights: Array) -> Array:
    return _mean(np.abs(scores - y), weights)


def _r2(task: Task, scores: Array, y: Array, weights: Array) -> Array:
    centred = y - y[0]
    squares = _totals(np.square(centred), weights)
    spread = squares - np.square(_totals(centred, weights)) / weights.sum(axis=1, keepdims=True)
    spread[spread <= 1e-12 * squares] = np.nan  # a constant target, to within rounding
    return _mean_of_defined(1 - _totals(np.square(scores - y), weights) / spread)


def _poisson_deviance(task: Task, scores: Array, y: Array, weights: Array) -> Array:
    rates = np.maximum(scores, 1e-15)  # a fit under another loss may predict below zero
    return _mean(2 * (xlogy(y, y) - y * np.log(rates) - y + rates), weights)


def _huber(task: Task, scores: Array, y: Array, weights: Array, at: float = 1.0) -> Array:
    distance = np.abs(scores - y)
    near = np.minimum(distance, at)
    return _mean(near * (distance - near / 2), weights)


def _pinball(task: Task, scores: Array, y: Array, weights: Array, at: float = 0.5) -> Array:
    return _mean(np.maximum(at * (y - scores), (1 - at) * (scores - y)), weights)


_score = partial(Metric, higher_is_better=True, perfect=1.0)
_on_request = partial(Metric, always_recorded=False)

METRICS = {
    metric.name: metric
    for metric in (
        Metric("error", "error rate", CLASSIFICATION, _error, counts_rows=True),
        Metric("log_loss", "log loss", CLASSIFICATION, _log_loss, needs_probabilities=True),
        _score("auc", "AUC", CLASSIFICATION, _auc, needs_probabilities=True),
        Metric("brier", "Brier score", CLASSIFICATION, _brier, needs_probabilities=True),
        _score(
            "average_precision",
            "average precision",
            CLASSIFICATION,
            _average_precision,
            needs_probabilities=True,
        ),
        _score("f1", "F1", CLASSIFICATION, _f1, counts_rows=True),
        _score(
            "balanced_accuracy",
            "balanced accuracy",
            CLASSIFICATION,
            _balanced_accuracy,
            counts_rows=True,
        ),
        Metric("rmse", "RMSE", REGRESSION, _rmse),
        Metric("mae", "MAE", REGRESSION, _mae),
        _score("r2", "R²", REGRESSION, _r2),
        _on_request("poisson_deviance", "Poisson deviance", REGRESSION, _poisson_deviance),
        _on_request("huber", "Huber loss", REGRESSION, _huber),
        _on_request("pinball", "pinball loss", REGRESSION, _pinball),
    )
}
_PARAMETER_BELOW = {"huber": math.inf, "pinball": 1.0}
"""The metrics that take a number above 0, as in `pinball@0.9`, and its upper limit."""


def built_in_metric(name: str) -> Metric:
    """It imports nothing, so `name` may come from a stranger's results."""
    base, at, text = name.partition("@")
    if base not in METRICS:
        raise ConfigError(
            f"unknown metric {name!r}; {did_you_mean(base, METRICS)} "
            "(your own is named as module:function)"
        )
    metric = METRICS[base]
    if not at:
        return metric
    if base not in _PARAMETER_BELOW:
        raise ConfigError(f"metric {name!r}: {base} takes no number")
    limit = _PARAMETER_BELOW[base]
    if not (text.replace(".", "", 1).isdecimal() and 0 < float(text) < limit):
        raise ConfigError(f"metric {name!r}: the number must lie between 0 and {limit:g}")
    function: Callable[..., Array] = metric.function
    label = f"{metric.label} at {text}"
    return replace(metric, name=name, label=label, function=partial(function, at=float(text)))


def find_metric(name: str, method: Method) -> Metric:
    """A built-in metric, or a user's function, which this imports. See also `applies_to`."""
    if is_import_path(name):
        return _users_metric(name, method.task, method.outputs)
    return built_in_metric(name)


def recorded_metrics(method: Method, requested: Iterable[str] = ()) -> list[Metric]:
    names = [*(name for name, metric in METRICS.items() if metric.always_recorded), *requested]
    metrics = (find_metric(name, method) for name in dict.fromkeys(names))
    return [metric for metric in metrics if metric.applies_to(method)]


def _users_metric(path: str, task: Task, outputs: int) -> Metric:
    """A Loss, or a function whose direction is found by trial, on flawless and poor predictions."""
    label = path.replace(":", ".").rpartition(".")[2]
    try:
        found = resolve_name(path)
        if isinstance(found, type) and issubclass(found, Loss):
            found = found()
        if isinstance(found, Loss):
            return Metric(
                path, label, (task,), partial(_mean_loss, found), needs_probabilities=True
            )
        metric = Metric(path, label, (task,), partial(_call_users, found))
        y, flawless, poor = _trial_predictions(task, outputs)
        best, worse = metric(task, flawless, y), metric(task, poor, y)
        has_steps = metric(task, poor * (1 + 1e-9), y) == worse
    except (Exception, SystemExit) as error:  # the user's module may raise anything
        raise ConfigError(
            f"cannot use the metric {path!r} on {task} data: {type(error).__name__}: {error}"
        ) from error
    if not (best < worse or best > worse):
        raise ConfigError(
            f"the metric {path!r} gives {best} for flawless predictions and {worse} for poor "
            "ones, so it cannot rank methods"
        )
    perfect = next((value for value in (0.0, 1.0) if abs(best - value) < 1e-6), None)
    return replace(metric, higher_is_better=best > worse, perfect=perfect, counts_rows=has_steps)


def _mean_loss(loss: Loss, task: Task, scores: Array, y: Array, weights: Array) -> Array:
    return _mean(loss.per_row(scores, y), weights)


def _call_users(
    function: Callable[..., float], task: Task, scores: Array, y: Array, weightings: Array
) -> Array:
    """In scikit-learn's shapes: class numbers, and no second axis where it would have length 1."""
    truth: NDArray[Any] = y if task == "regression" else y.astype(np.intp)
    truth = y.argmax(axis=1) if task == "multiclass" else truth
    predicted = predictions_of(task, scores)
    if y.shape[1] == 1:
        truth, predicted = truth[:, 0], predicted[:, 0]
    values = []
    for weights in weightings:
        kept = weights > 0
        keywords = {} if (weights[kept] == 1).all() else {"sample_weight": weights[kept]}
        if keywords:
            _check_takes_weights(function)
        value = function(truth[kept], predicted[kept], **keywords) if kept.any() else math.nan
        values.append(float(value))
    return np.array(values)


def _check_takes_weights(function: Callable[..., float]) -> None:
    try:
        inspect.signature(function).bind(None, None, sample_weight=None)
    except TypeError:
        name = getattr(function, "__name__", function)
        raise ConfigError(f"the rows have weights, so {name} must take `sample_weight`") from None


def _trial_predictions(task: Task, outputs: int) -> tuple[Array, Array, Array]:
    """Made-up targets, with flawless raw scores for them and with scores that know nothing."""
    random = np.random.default_rng(0)
    shape = (max(200, 2 * outputs), outputs)
    if task == "regression":
        y = random.uniform(1, 10, shape)
        return y, y, y * random.lognormal(sigma=4, size=shape)  # off by amounts of every size
    if task == "multiclass":
        y = np.eye(outputs)[np.arange(shape[0]) % outputs]
    else:
        y = random.integers(2, size=shape).astype(np.float64)
    return y, 60 * y - 30, random.normal(scale=4, size=shape)
