"""Losses, and their derivatives with respect to the trees' outputs.

Shapes: raw scores Z and targets Y are (n, d), the trees' outputs F are (n, q), and beta is (q, d),
with Z = start + F beta. Arrays are kept column-major, where sums over a row's few outputs are
several times faster.
"""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from harness.boosting.beta import Beta

Array = NDArray[np.float64]

SMALLEST_PRIOR = 1e-6
"""Keeps the start finite for a class that a training fold happens to lack."""
LARGEST_LOG_ODDS_STEP = 2.0
"""A Newton step is 1 / p for a rare class, and unbounded ones wreck a fit in its first round."""


class Loss(ABC):
    name: str

    def encode(self, targets: Array, outputs: int) -> Array:
        """Y, from targets as a dataset holds them."""
        return np.asfortranarray(targets, dtype=np.float64)

    @abstractmethod
    def start(self, mean: Array) -> Array:
        """The best constant raw scores, given the mean of Y."""

    @abstractmethod
    def link(self, scores: Array) -> Array:
        """Probabilities or values, from raw scores."""

    @abstractmethod
    def curvature(self, predictions: Array) -> Array:
        """The diagonal of each row's hessian H with respect to Z, (n, d)."""

    @abstractmethod
    def mean(self, scores: Array, y: Array) -> float:
        """The loss, averaged over rows (and over targets, where they are independent)."""

    def derivatives(self, scores: Array, y: Array, beta: Beta) -> tuple[Array, Array]:
        """G beta^T and the diagonal of beta H beta^T, both (n, q).

        Every link here is canonical, so G is the prediction less Y.
        """
        predictions = self.link(scores)
        return beta.pull_back(predictions - y), self._wide_curvature(predictions, beta)

    def _wide_curvature(self, predictions: Array, beta: Beta) -> Array:
        return beta.pull_back_squared(self.curvature(predictions))


class SquaredError(Loss):
    """(Z - Y)^2 / 2."""

    name = "squared"

    def start(self, mean: Array) -> Array:
        return mean

    def link(self, scores: Array) -> Array:
        return scores

    def curvature(self, predictions: Array) -> Array:
        return np.ones_like(predictions)

    def mean(self, scores: Array, y: Array) -> float:
        return float(np.square(scores - y).mean() / 2)


class Logistic(Loss):
    """log(1 + e^Z) - Y Z, for one label or several."""

    name = "logistic"

    def start(self, mean: Array) -> Array:
        return logit(mean.clip(SMALLEST_PRIOR, 1 - SMALLEST_PRIOR))

    def link(self, scores: Array) -> Array:
        return expit(scores)

    def curvature(self, predictions: Array) -> Array:
        return predictions * (1 - predictions)

    def mean(self, scores: Array, y: Array) -> float:
        softplus = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))
        return float((softplus - y * scores).mean())


class Softmax(Loss):
    """log sum(e^Z) - Y . Z, with the exact hessian H = diag(P) - P P^T.

    The libraries multiply theirs by 2 or d / (d - 1), and have changed that between releases.
    """

    name = "softmax"

    def encode(self, targets: Array, outputs: int) -> Array:
        return np.asfortranarray(targets == np.arange(outputs), dtype=np.float64)

    def start(self, mean: Array) -> Array:
        return np.log(np.maximum(mean, SMALLEST_PRIOR))

    def link(self, scores: Array) -> Array:
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        odds /= odds.sum(axis=1, keepdims=True)
        return odds

    def curvature(self, predictions: Array) -> Array:
        return predictions * (1 - predictions)

    def mean(self, scores: Array, y: Array) -> float:
        shifted = scores - scores.max(axis=1, keepdims=True)
        return float((np.log(np.exp(shifted).sum(axis=1)).sum() - (y * shifted).sum()) / len(y))

    def _wide_curvature(self, predictions: Array, beta: Beta) -> Array:
        if beta.is_identity:
            return self.curvature(predictions)
        return beta.pull_back_squared(predictions) - np.square(beta.pull_back(predictions))


LOSS_FOR_TASK: dict[str, Loss] = {
    "regression": SquaredError(),
    "binary": Logistic(),
    "multilabel": Logistic(),
    "multiclass": Softmax(),
}
