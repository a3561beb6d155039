"""Run the boosting loop to its last round, or to its best."""

import numpy as np

from harness.boosting.backends.base import Rowset
from harness.boosting.loop import Boosting, DivergedError
from harness.boosting.losses import Array, Loss
from harness.boosting.model import Model, Readout
from harness.estimators.diagnosis import check_progress, remedy
from harness.estimators.parameters import Plan

ROUNDS_BETWEEN_CHECKS = 10


def common_unit(readout: Readout) -> float:
    """The geometric mean of the targets' deviations, and 1 for a classifier."""
    return float(np.exp(np.log(readout.scale).mean()))


class _WatchedBoosting(Boosting):
    """A fit that can say how well it is doing, with several targets counted alike."""

    def training_error(self) -> float:
        """The weighted mean squared error of the predictions; for classes, the Brier score."""
        scores = self._scaled_offset + self._beta.mix(self._grower.train_outputs())
        with np.errstate(over="ignore", invalid="ignore"):
            errors = np.square(self._loss.link(scores) - self._scaled_y).mean(axis=1)
        return float(np.average(errors, weights=self._weights))

    def held_out_loss(self, y: Array) -> float:
        scale = self._readout.scale / common_unit(self._readout)
        return self._loss.mean(self.held_out_scores() / scale, y / scale)


def train(
    plan: Plan, loss: Loss, rows: Rowset, y: Array, weights: Array | None, held_out_y: Array | None
) -> tuple[Model, Array]:
    """The model, and the held-out loss after each round that was grown."""
    binned = plan.backend.bin(rows, plan.trees.params, plan.trees.threads)
    fit = _WatchedBoosting(
        binned,
        y,
        loss,
        plan.beta,
        plan.trees,
        start=plan.start,
        beta_shrinkage=plan.beta_shrinkage,
        weights=weights,
    )
    errors = [fit.training_error()]
    losses: list[float] = []
    kept = 0
    while fit.rounds < plan.rounds and (plan.patience is None or fit.rounds - kept < plan.patience):
        try:
            fit.grow_round()
        except DivergedError as error:
            if kept == fit.rounds:
                raise DivergedError(f"boosting overflowed; {remedy(plan)}") from error
            break  # the best round came before the trouble
        if held_out_y is not None:
            losses.append(fit.held_out_loss(held_out_y))
        if plan.patience is None or not kept or losses[-1] < losses[kept - 1]:
            kept = fit.rounds
            if plan.patience or kept == plan.rounds or kept % ROUNDS_BETWEEN_CHECKS == 0:
                errors.append(fit.training_error())
    if np.ptp(y, axis=0).any():  # a constant target leaves only rounding to compare
        check_progress(errors, plan, loss)
    return fit.model(kept), np.array(losses)
