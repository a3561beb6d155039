"""The boosting loop. GB is the case in which beta is the identity."""

from dataclasses import replace

import numpy as np

from harness.boosting.backends.base import Binned, TreeSettings
from harness.boosting.beta import Beta, learn_beta
from harness.boosting.losses import Array, Loss, SquaredError
from harness.boosting.model import Model, Readout
from harness.config.search import Start

HESSIAN_FLOOR = 1e-16
"""The softmax diagonal can round below zero, and a zero hessian silently kills a tree."""
NEWTON_FLOOR = 1e-4
LARGEST_GRADIENT = 1e15
"""The libraries square sums of gradients in float32."""


class DivergedError(ArithmeticError):
    """The scores overflowed. The libraries would go on, growing empty trees."""


class Boosting:
    """A fit in progress. Each round grows q trees on the gradient of the loss of start + F beta."""

    def __init__(
        self,
        binned: Binned,
        y: Array,
        loss: Loss,
        beta: Beta,
        trees: TreeSettings,
        *,
        start: Start = "prior",
        beta_shrinkage: float = 0.0,
        weights: Array | None = None,
    ) -> None:
        mean = np.average(y, axis=0, weights=weights)
        offset = loss.start(mean) if start == "prior" else np.zeros_like(mean)
        # The libraries stop splitting on targets as small as 1e-4, so they see unit variance.
        scale = _spread(y, mean, weights) if isinstance(loss, SquaredError) else np.ones_like(mean)
        trees = replace(trees, target_scale=float(np.exp(np.log(scale).mean())))

        self.readout = Readout(offset, scale)
        self._scaled_y, self._scaled_offset = y / scale, offset / scale
        self._loss, self._weights = loss, weights
        self._beta, self._beta_shrinkage = beta, beta_shrinkage
        self._beta_by_round: list[Beta] = []
        self._grower = binned.grower(beta.width, trees)

    @property
    def rounds(self) -> int:
        return len(self._beta_by_round)

    @property
    def tree_seconds(self) -> float:
        return self._grower.cpu_seconds

    def grow_round(self) -> None:
        tree_outputs = self._grower.train_outputs()
        with np.errstate(over="ignore", invalid="ignore"):
            scores = self._scaled_offset + self._beta.mix(tree_outputs)
            gradient, hessian = self._loss.derivatives(scores, self._scaled_y, self._beta)
        if not (np.abs(gradient).max() < LARGEST_GRADIENT and np.isfinite(hessian.max())):
            raise DivergedError(f"boosting diverged in round {self.rounds}; lower the shrinkage")
        if self._beta_shrinkage:
            step = self._newton_step(scores)
            self._beta = learn_beta(self._beta, tree_outputs, step, self._beta_shrinkage)
        self._grower.grow(gradient, np.maximum(hessian, HESSIAN_FLOOR, out=hessian), self._weights)
        self._beta_by_round.append(self._beta)

    def train_scores(self) -> Array:
        return self.readout.scores(self._grower.train_outputs(), self._beta)

    def held_out_scores(self) -> Array:
        """Raw scores of the rows binned as held out, at a cost that does not grow with B."""
        return self.readout.scores(self._grower.held_out_outputs(), self._beta)

    def model(self, rounds: int | None = None) -> Model:
        """The model as it stood after `rounds` rounds, with that round's beta."""
        betas = tuple(self._beta_by_round[:rounds])
        return Model(self._grower.forest(len(betas)), betas, self.readout)

    def _newton_step(self, scores: Array) -> Array:
        predictions = self._loss.link(scores)
        curvature = np.maximum(self._loss.curvature(predictions), NEWTON_FLOOR)
        return (self._scaled_y - predictions) / curvature


def _spread(y: Array, mean: Array, weights: Array | None) -> Array:
    deviation = np.sqrt(np.average(np.square(y - mean), axis=0, weights=weights))
    # Rounding gives a constant target a tiny deviation, which must not become the unit.
    return np.where(np.ptp(y, axis=0) * deviation > 0, deviation, 1.0)
