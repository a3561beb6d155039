"""A fit that went wrong still predicts finite numbers, so it has to be found out."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from harness.boosting.loop import DivergedError
from harness.boosting.losses import Loss, SquaredError
from harness.estimators.parameters import Plan

TOLERATED_RISE = 0.1
"""Of the training error, as a share of the start's: sampled rows make it waver."""
LEAST_GAIN = 1e-6
"""A smaller share of the start's error is rounding."""
LARGEST_STEP = 1.5
"""A step s leaves 1 - s of what it corrects, so past this it overshoots by more than half."""


def check_progress(errors: list[float], plan: Plan, loss: Loss) -> None:
    """Raise or warn. `errors` runs from the start's training error to the kept round's."""
    first, last = errors[0], errors[-1]
    if not last <= first * (1 + TOLERATED_RISE):
        raise DivergedError(
            f"boosting diverged: the training error is {last / first:.3g} times that of the "
            f"constant it started from; {remedy(plan)}"
        )
    if last - min(errors) > first * TOLERATED_RISE:
        problem = f"the training error fell and then rose again; {remedy(plan)}"
    elif isinstance(loss, SquaredError) and (step := combined_step(plan)) > LARGEST_STEP:
        problem = f"each round overshoots, by up to {step:.3g} times the residual; {remedy(plan)}"
    elif last > first * (1 - LEAST_GAIN):
        problem = (
            "the model fits no better than a constant; the back end's limits on a leaf may allow "
            "no split, as with few rows, small weights or a small beta"
        )
    else:
        return
    warnings.warn(problem, ConvergenceWarning, stacklevel=4)


def remedy(plan: Plan) -> str:
    rates = "shrinkage, beta_shrinkage" if plan.beta_shrinkage else "shrinkage"
    return (
        f"a round adds up the steps of q = {plan.beta.width} trees, so lower {rates} or the "
        "width, or set an L2 penalty or max_delta_step in backend_params"
    )


def combined_step(plan: Plan) -> float:
    """The largest multiple of the residual that one round of exact, unpenalised trees removes.

    Each tree projects the residual onto its row of beta, so for one target this is q times the
    shrinkage.
    """
    rows = plan.beta.matrix[plan.beta.matrix.any(axis=1)]
    directions = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return plan.trees.shrinkage * float(np.linalg.norm(directions, ord=2)) ** 2
