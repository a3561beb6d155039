"""Run the boosting loop to its last round, or to its best."""

from dataclasses import replace

import numpy as np

from harness.boosting.backends.base import Rowset, TreeSettings
from harness.boosting.loop import Boosting, DivergedError
from harness.boosting.losses import LARGEST_LOG_ODDS_STEP, Array, Loss, SquaredError
from harness.boosting.model import Model, Readout
from harness.estimators.diagnosis import check_progress, combined_step, remedy
from harness.estimators.parameters import Plan

ROUNDS_BETWEEN_CHECKS = 10
SAFE_FIRST_STEP = 5.0
"""In log odds."""


def common_unit(readout: Readout) -> float:
    """The geometric mean of the targets' deviations, and 1 for a classifier."""
    return float(np.exp(np.log(readout.scale).mean()))


def _training_error(fit: Boosting, loss: Loss, y: Array, weights: Array | None) -> float:
    """The weighted mean squared error, with targets counted alike; for classes, the Brier score."""
    with np.errstate(over="ignore", invalid="ignore"):
        errors = np.square((loss.link(fit.train_scores()) - y) / fit.readout.scale).mean(axis=1)
    return float(np.average(errors, weights=weights))


def _held_out_loss(fit: Boosting, loss: Loss, y: Array) -> float:
    scale = fit.readout.scale / common_unit(fit.readout)
    return loss.mean(fit.held_out_scores() / scale, y / scale)


def _safe_trees(plan: Plan, loss: Loss, y: Array, weights: Array | None) -> TreeSettings:
    """Bound the step where a rare class would throw LightGBM's unpenalised trees off course."""
    if plan.backend.name != "lightgbm" or plan.beta.is_identity or isinstance(loss, SquaredError):
        return plan.trees
    prior = np.average(y, axis=0, weights=weights)
    if combined_step(plan) <= SAFE_FIRST_STEP * np.minimum(prior, 1 - prior).min():
        return plan.trees
    largest_step = LARGEST_LOG_ODDS_STEP / plan.beta.mean_squared_row_norm**0.5
    return replace(plan.trees, largest_step=largest_step)


def train(
    plan: Plan, loss: Loss, rows: Rowset, y: Array, weights: Array | None, held_out_y: Array | None
) -> tuple[Model, Array]:
    """The model, and the held-out loss after each round that was grown."""
    binned = plan.backend.bin(rows, plan.trees.params, plan.trees.threads)
    fit = Boosting(
        binned,
        y,
        loss,
        plan.beta,
        _safe_trees(plan, loss, y, weights),
        start=plan.start,
        beta_shrinkage=plan.beta_shrinkage,
        weights=weights,
    )
    errors = [_training_error(fit, loss, y, weights)]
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
            losses.append(_held_out_loss(fit, loss, held_out_y))
        if plan.patience is None or not kept or losses[-1] < losses[kept - 1]:
            kept = fit.rounds
            if plan.patience or kept == plan.rounds or kept % ROUNDS_BETWEEN_CHECKS == 0:
                errors.append(_training_error(fit, loss, y, weights))
    if np.ptp(y, axis=0).any():  # a constant target leaves only rounding to compare
        check_progress(errors, plan, loss)
    return fit.model(kept), np.array(losses)
