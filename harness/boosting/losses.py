"""Losses, and their derivatives with respect to the trees' outputs.

Shapes: raw scores Z and targets Y are (n, d), the trees' outputs F are (n, q), and beta is (q, d),
with Z = start + F beta. Arrays are kept column-major, where sums over a row's few outputs are
several times faster.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy.special import expit, logit, xlogy

from harness.boosting.beta import Array as Array
from harness.boosting.beta import Beta
from harness.errors import ConfigError

SMALLEST_PRIOR = 1e-6
"""Keeps the start finite for a class that a training fold happens to lack."""
LARGEST_LOG_ODDS_STEP = 2.0
"""A Newton step is 1 / p for a rare class, and unbounded ones wreck a fit in its first round."""


class Loss(ABC):
    """What boosting lowers. A new one defines `per_row` and `derivatives`, and may change the rest.

    Every round, the loop hands `link(scores)` of the training rows to `derivatives`. `per_row`
    scores held-out rows, and `best_constant` is called once, before the first round.
    """

    name: ClassVar[str] = "custom"
    tasks: ClassVar[tuple[str, ...]] = ("regression",)
    """Which of "regression", "binary", "multiclass" and "multilabel" it serves."""
    row_hessian: ClassVar[float] = 1.0
    """What a typical row weighs during a fit, where a library sizes a leaf by its hessians."""
    largest_row_hessian: ClassVar[float] = 1.0
    largest_step: ClassVar[float] = 0.0
    """A bound on a leaf's value before shrinkage, or 0 for none."""

    @abstractmethod
    def per_row(self, scores: Array, y: Array) -> Array:
        """Each row's loss, (n,), averaged over its targets where they are independent."""

    @abstractmethod
    def derivatives(self, predictions: Array, y: Array) -> tuple[Array, Array]:
        """The gradient G and the diagonal of the hessian H with respect to Z, both (n, d).

        Any positive curvature will do for H, and both may be multiplied by one positive number.
        """

    def link(self, scores: Array) -> Array:
        """Predictions, which are probabilities or values, from raw scores."""
        return scores

    def encode(self, targets: Array, outputs: int) -> Array:
        """Y, from targets as a dataset holds them. A column of class indices becomes one-hot."""
        is_class_index = targets.shape[1] < outputs
        y = targets == np.arange(outputs) if is_class_index else targets
        return np.asfortranarray(y, dtype=np.float64)

    def best_constant(self, y: Array, weights: Array | None = None) -> Array:
        """The raw scores, (d,), that have the least loss if every row gets them."""
        from scipy.optimize import minimize  # slow to import, and most losses have a formula

        def loss_at(scores: Array) -> float:
            return self.mean(np.broadcast_to(scores, y.shape), y, weights)

        with np.errstate(all="ignore"):
            return minimize(loss_at, np.zeros(y.shape[1]), method="Powell", tol=1e-10).x

    def units(self, y: Array, weights: Array | None) -> Array:
        """What Y and Z are divided by for the fit, (d,), if Z is in the units of Y.

        The libraries stop splitting on targets as small as 1e-4, and several must count alike.
        """
        return np.ones(y.shape[1])

    def in_units(self, units: Array) -> Loss:
        """The same loss for targets that were divided by `units`, (d,)."""
        return self

    def mean(self, scores: Array, y: Array, weights: Array | None = None) -> float:
        return float(np.average(self.per_row(scores, y), weights=weights))

    def tree_derivatives(self, predictions: Array, y: Array, beta: Beta) -> tuple[Array, Array]:
        """G beta^T and the diagonal of beta H beta^T, both (n, q), for a diagonal H."""
        gradient, hessian = self.derivatives(predictions, y)
        if not np.shape(gradient) == np.shape(hessian) == y.shape:
            raise ConfigError(
                f"{type(self).__name__}.derivatives must give two arrays of shape {y.shape}, "
                f"not {np.shape(gradient)} and {np.shape(hessian)}"
            )
        return beta.pull_back(gradient), beta.pull_back_squared(hessian)


@dataclass(frozen=True)
class SquaredError(Loss):
    """(Z - Y)^2 / 2, for any real Y, (n, d). Z predicts the mean."""

    name = "squared"

    def per_row(self, scores: Array, y: Array) -> Array:
        return np.square(scores - y).mean(axis=1) / 2

    def derivatives(self, predictions: Array, y: Array) -> tuple[Array, Array]:
        return predictions - y, np.ones_like(predictions)

    def best_constant(self, y: Array, weights: Array | None = None) -> Array:
        return np.average(y, axis=0, weights=weights)

    def units(self, y: Array, weights: Array | None) -> Array:
        squares = np.square(y - np.average(y, axis=0, weights=weights))
        deviation = np.sqrt(np.average(squares, axis=0, weights=weights))
        # Rounding gives a constant target a tiny deviation, which must not become the unit.
        return np.where(np.ptp(y, axis=0) * deviation > 0, deviation, 1.0)


class _LogLoss(Loss):
    row_hessian = 0.02  # p (1 - p), for a row that is given 98%
    largest_row_hessian = 0.25
    largest_step = LARGEST_LOG_ODDS_STEP

    def derivatives(self, predictions: Array, y: Array) -> tuple[Array, Array]:
        return predictions - y, predictions * (1 - predictions)


@dataclass(frozen=True)
class Logistic(_LogLoss):
    """log(1 + e^Z) - Y Z, for Y of 0 and 1, (n, labels). Z is the log odds of each label."""

    name = "logistic"
    tasks = ("binary", "multilabel")

    def per_row(self, scores: Array, y: Array) -> Array:
        softplus = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))
        return (softplus - y * scores).mean(axis=1)

    def link(self, scores: Array) -> Array:
        return expit(scores)

    def best_constant(self, y: Array, weights: Array | None = None) -> Array:
        prior = np.average(y, axis=0, weights=weights)
        return logit(prior.clip(SMALLEST_PRIOR, 1 - SMALLEST_PRIOR))


@dataclass(frozen=True)
class Softmax(_LogLoss):
    """log sum(e^Z) - Y . Z, for one-hot Y, (n, classes), with the exact H = diag(P) - P P^T.

    The libraries scale or replace theirs, and have changed how between releases.
    """

    name = "softmax"
    tasks = ("multiclass",)

    def per_row(self, scores: Array, y: Array) -> Array:
        shifted = scores - scores.max(axis=1, keepdims=True)
        return np.log(np.exp(shifted).sum(axis=1)) - (y * shifted).sum(axis=1)

    def link(self, scores: Array) -> Array:
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        odds /= odds.sum(axis=1, keepdims=True)
        return odds

    def best_constant(self, y: Array, weights: Array | None = None) -> Array:
        return np.log(np.maximum(np.average(y, axis=0, weights=weights), SMALLEST_PRIOR))

    def tree_derivatives(self, predictions: Array, y: Array, beta: Beta) -> tuple[Array, Array]:
        # A subclass with derivatives of its own has another H, of which we know only the diagonal.
        if beta.is_identity or type(self).derivatives is not Softmax.derivatives:
            return super().tree_derivatives(predictions, y, beta)
        hessian = beta.pull_back_squared(predictions) - np.square(beta.pull_back(predictions))
        return beta.pull_back(predictions - y), hessian


@dataclass(frozen=True)
class Poisson(Loss):
    """e^Z - Y Z + Y log Y - Y, half the deviance, for Y >= 0, (n, d). e^Z predicts the mean."""

    name = "poisson"
    largest_step = LARGEST_LOG_ODDS_STEP

    def per_row(self, scores: Array, y: Array) -> Array:
        return (np.exp(scores) - y * scores + xlogy(y, y) - y).mean(axis=1)

    def derivatives(self, predictions: Array, y: Array) -> tuple[Array, Array]:
        return _with_unit_curvature(predictions - y, predictions)

    def link(self, scores: Array) -> Array:
        return np.exp(scores)

    def encode(self, targets: Array, outputs: int) -> Array:
        if (targets < 0).any():
            raise ConfigError(f"the poisson loss needs targets of 0 or more, not {targets.min():g}")
        return super().encode(targets, outputs)

    def best_constant(self, y: Array, weights: Array | None = None) -> Array:
        mean = np.average(y, axis=0, weights=weights)
        return np.log(np.where(mean > 0, mean, SMALLEST_PRIOR))


class _RobustLoss(Loss):
    def units(self, y: Array, weights: Array | None) -> Array:
        return _typical(np.abs(y - np.median(y, axis=0)))


@dataclass(frozen=True)
class Huber(_RobustLoss):
    """r^2 / 2 up to |r| = delta, then delta (|r| - delta / 2), for r = Z - Y and real Y, (n, d).

    `delta` is in the target's units. The true hessian is 0 beyond it, so H is the slope over the
    distance from the target, with which a leaf of far rows steps all the way there. No row counts
    as much nearer than is typical, or it would pin its leaf.
    """

    delta: float | Array = 1.0

    name = "huber"

    def __post_init__(self) -> None:
        if not np.all(np.isfinite(self.delta) & np.greater(self.delta, 0)):
            raise ConfigError(f"the huber loss needs a delta above 0, not {self.delta!r}")

    def per_row(self, scores: Array, y: Array) -> Array:
        distance = np.abs(scores - y)
        inner = np.minimum(distance, self.delta)
        return (inner * (distance - inner / 2)).mean(axis=1)

    def derivatives(self, predictions: Array, y: Array) -> tuple[Array, Array]:
        residual = predictions - y
        slope, distance = residual.clip(-self.delta, self.delta), np.abs(residual)
        reach = np.maximum(distance, np.maximum(self.delta, _typical(distance) / 2))
        return _with_unit_curvature(slope, self.delta / reach)

    def in_units(self, units: Array) -> Loss:
        return replace(self, delta=self.delta / units)


@dataclass(frozen=True)
class Quantile(_RobustLoss):
    """max(level (Y - Z), (1 - level) (Z - Y)), for real Y, (n, d). Z predicts that quantile.

    The true hessian is 0, so H is the mean size of the slope over the distance from the target.
    A typical loss is added to that distance, or the nearest row would pin its leaf.
    """

    level: float = 0.5

    name = "quantile"

    def __post_init__(self) -> None:
        if not 0 < self.level < 1:
            raise ConfigError(f"the quantile loss needs a level between 0 and 1, not {self.level}")

    def per_row(self, scores: Array, y: Array) -> Array:
        return ((scores - y) * ((scores > y) - self.level)).mean(axis=1)

    def derivatives(self, predictions: Array, y: Array) -> tuple[Array, Array]:
        residual = predictions - y
        slope = np.where(residual == 0, 0, (residual > 0) - self.level)
        reach = np.abs(residual) + _typical(residual * slope)
        return _with_unit_curvature(slope, 2 * self.level * (1 - self.level) / reach)

    def best_constant(self, y: Array, weights: Array | None = None) -> Array:
        return np.quantile(y, self.level, axis=0, weights=weights, method="inverted_cdf")


def _typical(sizes: Array) -> Array:
    """Each column's mean or, where outliers inflate that, the upper quartile of those above 0."""
    return np.array(
        [min(c.mean(), np.quantile(c[c > 0], 0.75)) if c.any() else 1.0 for c in sizes.T]
    )


def _with_unit_curvature(gradient: Array, curvature: Array) -> tuple[Array, Array]:
    """Scaled so that a row of each target weighs 1 on average, as the leaf's penalties assume."""
    typical = curvature.mean(axis=0)
    return gradient / typical, curvature / typical


LOSSES: dict[str, type[Loss]] = {
    kind.name: kind for kind in (SquaredError, Logistic, Softmax, Poisson, Huber, Quantile)
}
"""Each is a dataclass, whose fields are its options."""

LOSS_FOR_TASK: dict[str, Loss] = {
    "regression": SquaredError(),
    "binary": Logistic(),
    "multilabel": Logistic(),
    "multiclass": Softmax(),
}
