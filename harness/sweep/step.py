"""The pure function that workers run: one fit, scored on its held-out rows after every round."""

import base64
import io
import math
import pickle
import re
import time
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import PlainSerializer, PlainValidator

from harness.boosting.loop import DivergedError
from harness.boosting.losses import Array
from harness.config.space import Settings
from harness.data.dataset import Rows
from harness.data.encoding import Values
from harness.errors import HarnessError, without_folders
from harness.methods.base import Method, StagedFit
from harness.methods.fold import FoldData, fit_clock
from harness.sweep.metrics import find_metric
from harness.sweep.problem import Place, Problem
from harness.sweep.stopping import Bound, Patience

CURVE_ROUNDS = sorted({round(1.05**power) for power in range(284)})
"""The rounds at which a curve is kept, even on a log axis and the same for every fit."""
FEWEST_ROWS_OF_LOSS = 25
"""Where a few held-out rows are all classified well, their loss creeps towards 0 for ever. So a
gain is measured against no less than this many rows' worth of the first round's loss."""

Ending = Literal["turned", "capped", "hopeless", "diverged"]


def _to_text(array: Array) -> str:
    np.save(file := io.BytesIO(), array)
    return base64.b64encode(file.getvalue()).decode()


def _from_text(text: str) -> Array:
    return np.load(io.BytesIO(base64.b64decode(text)))


StoredArray = Annotated[Array, PlainValidator(_from_text), PlainSerializer(_to_text)]


@dataclass(frozen=True)
class Step:
    place: Place
    method: Method
    settings: Settings
    seed: int
    max_rounds: int
    tune_on: str | None = None
    """The metric whose best round is wanted. With none this is a refit: the held-out rows choose
    nothing, and their scores after the last round are returned."""
    patience: Patience | None = None
    bound: Bound | None = None
    most_rows: int | None = None
    """Use a subsample of this size of each side of the fold."""
    in_lockstep: tuple[Place, ...] = ()
    """Further folds that grow beside the first, so that all stop where their mean curve turns."""
    scores_training_rows: bool = False
    measures_model: bool = False
    keeps_scores: bool = False
    """Return the held-out scores of the best round, as a refit of that many rounds would."""

    @property
    def identity(self) -> dict[str, Any]:
        return vars(self) | {
            "place": self.place.identity,
            "in_lockstep": [place.identity for place in self.in_lockstep],
            "method": self.method.identity,
            "patience": self.patience and vars(self.patience),
            "bound": self.bound and vars(self.bound),
        }


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    loss: float
    """The tuned metric, lower being better, at its best round, `rounds`."""
    rounds: int
    rounds_grown: int
    trees_per_round: int | None = None
    curve: list[tuple[int, float]] = field(default_factory=list)
    """Rounds and their losses: CURVE_ROUNDS, the best and the last."""
    standard_errors: list[float] = field(default_factory=list)
    """Of each point of the curve, where it is a mean over folds."""
    training_losses: list[float] = field(default_factory=list)
    scores: StoredArray | None = None
    """The raw scores of the held-out rows, (n, d), from a refit or a step that keeps them."""
    cpu_seconds: float = 0.0
    tree_seconds: float = 0.0
    predict_seconds: float | None = None
    model_bytes: int | None = None

    @property
    def has_turned(self) -> bool:
        """A curve that reached the cap on rounds had turned if its best round was well before."""
        return self.ending != "capped" or self.rounds <= 0.9 * self.rounds_grown


class StepError(HarnessError):
    """A fit failed, and with it its cell."""


def run_step(step: Step, problem: Problem) -> Outcome:
    try:
        step.method.import_code()
        with np.errstate(over="ignore", invalid="ignore"):
            return _follow_curve(step, problem) if step.tune_on else _refit(step, problem)
    except MemoryError:
        raise
    except (Exception, SystemExit) as error:  # a user's model may raise anything, or call sys.exit
        raise StepError(_one_line(error)) from error


def _fold_data(step: Step, place: Place, problem: Problem) -> FoldData:
    return FoldData.of(problem.dataset, problem.fold(place), step.most_rows)


def _refit(step: Step, problem: Problem) -> Outcome:
    started, fold = fit_clock(with_binning=True), _fold_data(step, step.place, problem)
    fit, rounds = step.method.start(fold, step.settings, step.seed), 0
    try:
        while rounds < step.max_rounds and fit.grow_round():
            rounds += 1
        if not np.isfinite(scores := np.array(fit.held_out_scores(), dtype=np.float64)).all():
            raise DivergedError
    except DivergedError:
        return Outcome("diverged", math.inf, rounds, rounds)
    if scores.shape != (expected := (fold.held_out_rows, step.method.outputs)):
        raise ValueError(f"the held-out scores have the shape {scores.shape}, not {expected}")
    spent: dict[str, Any] = {
        "cpu_seconds": fit_clock(with_binning=True) - started,
        "tree_seconds": fit.tree_seconds,
    }
    if step.measures_model:
        spent |= _measure_model(fit, problem.dataset.values[fold.rows.held_out])
    return Outcome("capped", math.nan, rounds, rounds, fit.trees_per_round, scores=scores, **spent)


def _measure_model(fit: StagedFit, rows: Values) -> dict[str, Any]:
    if (predict := fit.predictor()) is None:
        return {}
    started = time.thread_time()
    predict(rows)
    measured: dict[str, Any] = {"predict_seconds": time.thread_time() - started}
    try:
        return measured | {"model_bytes": len(pickle.dumps(predict))}
    except pickle.PicklingError, AttributeError, TypeError:  # a user's model may hold a lambda
        return measured


class _ScoredFit:
    """A fit on one fold, beside the targets that the method is never shown."""

    def __init__(self, step: Step, place: Place, problem: Problem) -> None:
        fold = _fold_data(step, place, problem)
        self._method, self._dataset = step.method, problem.dataset
        self._held_out = self._truth(fold.rows.held_out)
        self._train = self._truth(fold.rows.train) if step.scores_training_rows else None
        self._loss = find_metric(step.method.loss_metric, step.method)
        self._tuned = find_metric(str(step.tune_on), step.method)
        self.rows = fold.held_out_rows
        self.fit = step.method.start(fold, step.settings, step.seed)

    def losses(self) -> tuple[float, float]:
        """The loss being fitted, and the tuned metric."""
        scored = (self._method.task, self.fit.held_out_scores(), *self._held_out)
        if scored[1].shape != scored[2].shape:
            raise ValueError(
                f"the held-out scores have the shape {scored[1].shape}, not {scored[2].shape}"
            )
        if not math.isfinite(loss := self._loss(*scored)):
            raise DivergedError
        is_tuned = self._tuned.name == self._loss.name
        return loss, loss if is_tuned else self._tuned.to_minimise(*scored)

    def training_loss(self) -> float:
        assert self._train is not None
        return self._loss(self._method.task, self.fit.train_scores(), *self._train)

    def _truth(self, rows: Rows) -> tuple[Array, Array | None]:
        targets, weights = self._dataset.targets, self._dataset.weights
        return self._method.encode(targets[rows]), None if weights is None else weights[rows]


class _Watch:
    """Follows the held-out curve of one fit, or the mean curve of several."""

    def __init__(self, step: Step, held_out_rows: int) -> None:
        self._step, self._rows, self._to_beat = step, held_out_rows, math.inf
        self._least_scale = 0.0
        self._tolerance = step.patience.tolerance if step.patience else 0.0
        self.by_fold: list[tuple[float, ...]] = []
        self.training: list[float] = []
        self.best_so_far: list[float] = []
        self.best, self.best_round, self.last_gain = math.inf, 0, 0

    @property
    def rounds(self) -> int:
        return len(self.by_fold)

    def record(self, fits: list[_ScoredFit]) -> None:
        losses, values = zip(*(fit.losses() for fit in fits), strict=True)
        loss, value = fmean(losses), fmean(values)
        if not self.by_fold:
            self._least_scale = loss * min(FEWEST_ROWS_OF_LOSS / self._rows, 1)
        self.by_fold.append(values)
        if self._step.scores_training_rows:
            self.training.append(fmean(fit.training_loss() for fit in fits))
        if value < self.best:
            self.best, self.best_round = value, self.rounds
            self.last_gain = self.last_gain if value == loss else self.rounds
        # A count of errors stands still for long stretches, so the loss keeps such a fit going.
        if loss < self._to_beat:
            self._to_beat = loss - self._tolerance * max(loss, self._least_scale)
            self.last_gain = self.rounds
        self.best_so_far.append(self.best)

    def ending(self) -> Ending | None:
        step = self._step
        if step.patience and step.patience.has_run_out(self.rounds, self.last_gain):
            return "turned"
        if step.bound and step.bound.is_out_of_reach(self.best_so_far, step.max_rounds):
            return "hopeless"
        return "capped" if self.rounds == step.max_rounds else None

    def outcome(self, ending: Ending) -> Outcome:
        wanted = {*CURVE_ROUNDS, self.best_round, self.rounds}
        kept = sorted(number for number in wanted if 0 < number <= self.rounds)
        points = [self.by_fold[number - 1] for number in kept]
        return Outcome(
            ending,
            self.best,
            self.best_round,
            self.rounds,
            curve=list(zip(kept, map(fmean, points), strict=True)),
            standard_errors=[
                float(np.std(point, ddof=1) / math.sqrt(len(point)))
                for point in points
                if len(point) > 1
            ],
            training_losses=[self.training[number - 1] for number in kept if self.training],
        )


def _follow_curve(step: Step, problem: Problem) -> Outcome:
    started = fit_clock(with_binning=False)
    scored = [_ScoredFit(step, place, problem) for place in (step.place, *step.in_lockstep)]
    fits, watch, ending = [each.fit for each in scored], _Watch(step, scored[0].rows), None
    best_scores = None
    try:
        while ending is None and all(fit.grow_round() for fit in fits):
            watch.record(scored)
            if step.keeps_scores and watch.best_round == watch.rounds:
                best_scores = np.array(fits[0].held_out_scores(), dtype=np.float64)
            ending = watch.ending()
    except DivergedError:
        ending = "diverged"
    if ending is None and not watch.rounds:
        raise ValueError("grow_round never returned True, so there is no round to score")
    return replace(
        watch.outcome(ending or "capped"),
        trees_per_round=fits[0].trees_per_round,
        scores=best_scores,
        cpu_seconds=fit_clock(with_binning=False) - started,
        tree_seconds=sum(fit.tree_seconds for fit in fits),
    )


def _one_line(error: BaseException) -> str:
    """It goes into the manifest, so folders and XGBoost's time of day are cut."""
    line = next(iter(str(error).strip().splitlines()), "")
    line = without_folders(re.sub(r"^\[[\d:]+\] ", "", line))
    return f"{type(error).__name__}: {line}"[:300]
