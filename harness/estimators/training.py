"""An estimator's fit: choose a shrinkage, run the loop, and find out if it went wrong."""

import math
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from harness.boosting.backends import BACKENDS, get_backend
from harness.boosting.backends.base import Rowset
from harness.boosting.loop import Boosting, DivergedError
from harness.boosting.losses import Array, SquaredError
from harness.boosting.model import Model, Readout
from harness.boosting.spec import FitSpec

ROUNDS_BETWEEN_CHECKS = 10
TOLERATED_RISE = 0.1
"""Of the training error, as a share of the start's: sampled rows make it waver."""
LEAST_GAIN = 1e-6
"""A smaller share of the start's error is rounding."""
LARGEST_STEP = 1.5
"""A step s leaves 1 - s of what it corrects, so past this it overshoots by more than half."""

PILOT_STEP = 0.3
SAFE_STEP = 0.75
"""Where beta makes some directions step further than others, none is to go past this."""
PILOT_PATIENCE = 10
PILOT_FOLDS = 5
PILOT_ROWS = 600
"""Only as many of the folds are fitted as it takes to hold out this many rows."""
PILOT_STRETCH = 1.5
"""The real fit has more rows and shorter steps than the pilot, and so bears more boosting."""
ROW_SAMPLE_AGAINST_NOISE = 0.7


def common_unit(readout: Readout) -> float:
    """The geometric mean of the targets' deviations, and 1 for a classifier."""
    return float(np.exp(np.log(readout.scale).mean()))


@dataclass(frozen=True, eq=False)
class Training:
    """A specification and the rows to fit it on."""

    spec: FitSpec
    task: str
    rows: Rowset
    y: Array
    weights: Array | None
    threads: int

    @property
    def shrinkage(self) -> float:
        return self.spec.tree_shrinkage(self.y.shape[1])

    @property
    def choices(self) -> dict[str, float]:
        """The settings in force, of those that may be left to the estimator."""
        return {"shrinkage": self.shrinkage, "row_sample": self.spec.given("row_sample") or 1.0}

    def with_defaults_chosen(self) -> Training:
        """If none was given, the shrinkage with which the last round is about the best.

        The best number of rounds is roughly inverse to the shrinkage, so a short pilot fit with
        long steps finds their product by cross-validation. If the pilot overfits, the real fit
        also samples rows, which helps against noise and hurts where there is none.
        """
        spec, (rows, outputs) = self.spec, self.y.shape
        if spec.given("shrinkage") is not None or rows < 2 * PILOT_FOLDS:
            return self
        # With one output, width only lengthens the step, and one tree a round can stand for q.
        pilot = self._with(beta="I", extra_width=0) if outputs == 1 else self
        pilot = pilot._with(shrinkage=pilot._shrinkage_for(PILOT_STEP))
        limit = BACKENDS[spec.backend].longest_step
        # So many of the pilot's rounds go as far as the real fit would at the limit.
        enough = spec.rounds * pilot._shrinkage_for(limit) / pilot.shrinkage / PILOT_STRETCH
        order = np.random.default_rng(spec.seed).permutation(rows)
        folds = np.array_split(order, PILOT_FOLDS)[: math.ceil(PILOT_ROWS * PILOT_FOLDS / rows)]
        best = pilot._with(rounds=math.ceil(enough))._best_round(folds)
        chosen = self._with(shrinkage=self._shrinkage_for(limit) * min(1.0, best / enough))
        if best < enough and self._may_sample_rows():
            return chosen._with(row_sample=ROW_SAMPLE_AGAINST_NOISE)
        return chosen

    def run(
        self, held_out_y: Array | None = None, patience: int | None = None
    ) -> tuple[Model, Array]:
        """The model, and the held-out loss after each round that was grown."""
        fit, rounds = self._begin(), self.spec.rounds
        errors = [self._training_error(fit)]
        losses: list[float] = []
        kept = 0
        while fit.rounds < rounds and (patience is None or fit.rounds - kept < patience):
            try:
                fit.grow_round()
            except DivergedError as error:
                if kept == fit.rounds:
                    raise DivergedError(f"boosting overflowed; {self._remedy()}") from error
                break  # the best round came before the trouble
            if held_out_y is not None:
                losses.append(self._held_out_losses(fit, held_out_y).mean())
            if patience is None or not kept or losses[-1] < losses[kept - 1]:
                kept = fit.rounds
                if patience or kept == rounds or kept % ROUNDS_BETWEEN_CHECKS == 0:
                    errors.append(self._training_error(fit))
        if np.ptp(self.y, axis=0).any():  # a constant target leaves only rounding to compare
            self.check_progress(errors)
        return fit.model(kept), np.array(losses)

    def check_progress(self, errors: list[float]) -> None:
        """Raise or warn, since a fit that went wrong still predicts finite numbers.

        `errors` runs from the start's training error to the kept round's.
        """
        first, last = errors[0], errors[-1]
        size, remedy = abs(first), self._remedy()  # a user's loss may be negative
        step = self.shrinkage * self._overlaps().max()
        is_squared = isinstance(self.spec.loss_for(self.task), SquaredError)
        if not last - first <= size * TOLERATED_RISE:
            raise DivergedError(
                f"boosting diverged: the training error is {last:.3g}, against {first:.3g} for "
                f"the constant it started from; {remedy}"
            )
        if last - min(errors) > size * TOLERATED_RISE:
            problem = f"the training error fell and then rose again; {remedy}"
        elif is_squared and step > LARGEST_STEP:
            problem = f"each round overshoots, by up to {step:.3g} times the residual; {remedy}"
        elif first - last < size * LEAST_GAIN:
            problem = (
                "the model fits no better than a constant; the back end's limits on a leaf may "
                "allow no split, as with few rows, small weights or a small beta"
            )
        else:
            return
        warnings.warn(problem, ConvergenceWarning, stacklevel=4)

    def _may_sample_rows(self) -> bool:
        """Not if the user chose how, nor where it could hide a categorical column."""
        spec = self.spec
        is_chosen = spec.given("row_sample") is not None or "goss" in map(
            spec.library_params.get, ("boosting", "data_sample_strategy")
        )
        could_hide_a_column = BACKENDS[spec.backend].counts_levels and any(self.rows.categorical)
        return not (is_chosen or could_hide_a_column)

    def _best_round(self, folds: list[NDArray[np.int64]]) -> int:
        """By the loss on those sets of rows, each held out of a fit of its own."""
        fits = [self._without(fold)._begin() for fold in folds]
        weights = None if self.weights is None else self.weights[np.concatenate(folds)]
        held_out_y = [np.asfortranarray(self.y[fold]) for fold in folds]
        best, least = 1, math.inf
        with suppress(DivergedError), np.errstate(over="ignore", invalid="ignore"):
            for rounds in range(1, self.spec.rounds + 1):
                for fit in fits:
                    fit.grow_round()
                losses = np.concatenate(
                    list(map(self._held_out_losses, fits, held_out_y, strict=True))
                )
                if (loss := float(np.average(losses, weights=weights))) < least:
                    best, least = rounds, loss
                elif rounds - best >= PILOT_PATIENCE:
                    break
        return best

    def _with(self, **changes: Any) -> Training:
        return replace(self, spec=replace(self.spec, **changes))

    def _without(self, held_out: NDArray[np.int64]) -> Training:
        features, kept = self.rows.train, np.delete(np.arange(len(self.y)), held_out)
        return replace(
            self,
            rows=Rowset(features[kept], self.rows.categorical, features[held_out]),
            y=np.asfortranarray(self.y[kept]),
            weights=None if self.weights is None else self.weights[kept],
        )

    def _begin(self) -> Boosting:
        spec = self.spec
        binned = get_backend(spec.backend).bin(self.rows, spec.library_params, self.threads)
        return spec.begin(binned, self.y, self.task, self.weights, self.threads)

    def _training_error(self, fit: Boosting) -> float:
        """The loss, with targets counted alike. For classes, the Brier score, which is bounded."""
        loss, scale = self.spec.loss_for(self.task), fit.readout.scale
        with np.errstate(over="ignore", invalid="ignore"):
            scores = fit.train_scores()
            if self.task != "regression":
                return 2 * SquaredError().mean(loss.link(scores), self.y, self.weights)
            return loss.in_units(scale).mean(scores / scale, self.y / scale, self.weights)

    def _held_out_losses(self, fit: Boosting, y: Array) -> Array:
        scale = fit.readout.scale / common_unit(fit.readout)
        loss = self.spec.loss_for(self.task).in_units(scale)
        return loss.per_row(fit.held_out_scores() / scale, y / scale)

    def _remedy(self) -> str:
        rates = "shrinkage, beta_shrinkage" if self.spec.beta_shrinkage else "shrinkage"
        return (
            f"a round adds up the steps of q = {self.spec.width(self.y.shape[1])} trees, so lower "
            f"{rates} or the width, or raise l2"
        )

    def _shrinkage_for(self, step: float) -> float:
        """The shrinkage with which a round takes at least that step in every direction, if safe."""
        overlaps = self._overlaps()
        # A direction that one fresh beta neglects gets its share from the others.
        slowest = overlaps.mean() if self.spec.is_fresh else overlaps.min()
        return float(min(step / slowest, SAFE_STEP / overlaps.max()))

    def _overlaps(self) -> Array:
        """The multiples of the residual that a round of exact trees removes, before shrinkage.

        Each tree projects the residual onto its row of beta. There is a multiple for each
        direction that the rows span, and for one target it is q.
        """
        matrix = self.spec.first_beta(self.task, self.y.shape[1]).matrix
        if self.task == "multiclass" and np.ptp(matrix, axis=1).any():
            matrix = matrix - matrix.mean(axis=1, keepdims=True)  # softmax ignores the mean
        rows = matrix[matrix.any(axis=1)]
        directions = rows / np.linalg.norm(rows, axis=1, keepdims=True)
        singular = np.linalg.svd(directions, compute_uv=False)
        return np.square(singular[: np.linalg.matrix_rank(directions)])
