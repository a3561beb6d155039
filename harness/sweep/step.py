"""The pure function that workers run: one fit on one fold, scored after every round."""

import math
import re
import time
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import numpy as np

from harness.boosting.loop import DivergedError
from harness.boosting.losses import Array
from harness.config.space import Settings
from harness.errors import HarnessError, without_folders
from harness.methods.base import Method, StagedFit
from harness.methods.fold import FoldData
from harness.sweep.metrics import METRICS, jackknife, loss_metric, metrics_for, to_minimise
from harness.sweep.problem import Place, Problem
from harness.sweep.stopping import Bound, Patience

CURVE_POINTS = 120

Ending = Literal["turned", "capped", "hopeless", "diverged"]
Returns = Literal["loss", "curve", "metrics", "metrics and blocks"]


@dataclass(frozen=True)
class Step:
    place: Place
    method: Method
    settings: Settings
    seed: int
    max_rounds: int
    tune_on: str | None = None
    """The metric whose best round is wanted. With none, the held-out rows choose nothing."""
    patience: Patience | None = None
    bound: Bound | None = None
    returns: Returns = "loss"

    @property
    def identity(self) -> dict[str, Any]:
        return asdict(self) | {"place": self.place.identity, "method": self.method.identity}


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    loss: float
    """The tuned metric at its best round, `rounds`."""
    rounds: int
    rounds_grown: int
    curve: list[tuple[int, float]] = field(default_factory=list)
    metrics: dict[str, float] = field(default_factory=dict)
    blocks: dict[str, list[float]] = field(default_factory=dict)
    cpu_seconds: float = 0.0
    tree_seconds: float = 0.0


class StepError(HarnessError):
    """A fit failed, and with it its cell."""


def run_step(step: Step, problem: Problem) -> Outcome:
    try:
        return _fit_and_score(step, problem)
    except MemoryError:
        raise
    except Exception as error:  # a library or a user's estimator may raise anything
        raise StepError(_one_line(error)) from error


def _fit_and_score(step: Step, problem: Problem) -> Outcome:
    step.method.import_code()
    started = time.thread_time()
    method, fold = step.method, problem.fold(step.place)
    y = method.loss.encode(problem.dataset.targets[fold.held_out], method.outputs)
    fit = method.start(FoldData(problem.dataset, fold), step.settings, step.seed)
    watch = _Watch(step, y)
    with np.errstate(over="ignore", invalid="ignore"):
        ending = _grow(fit, watch, step)
    outcome = Outcome(ending, watch.best, watch.best_round, watch.rounds)

    if step.returns == "curve":
        outcome = replace(outcome, curve=_thin(watch.curve, watch.best_round))
    elif step.returns != "loss" and ending != "diverged":
        names = metrics_for(method)
        scored = (method.task, watch.best_scores, y)
        outcome = replace(outcome, metrics={name: METRICS[name](*scored) for name in names})
        if step.returns == "metrics and blocks":
            blocks = problem.blocks(fold)
            outcome = replace(outcome, blocks={m: jackknife(m, *scored, blocks) for m in names})
    return replace(outcome, cpu_seconds=time.thread_time() - started, tree_seconds=fit.tree_seconds)


class _Watch:
    """Follows the held-out curve of one fit."""

    def __init__(self, step: Step, y: Array) -> None:
        self._task, self._y = step.method.task, y
        self._tuned = step.tune_on or loss_metric(self._task)
        self._tolerance = step.patience.tolerance if step.patience else 0.0
        self._to_beat = math.inf
        self.curve: list[float] = []
        self.best_so_far: list[float] = []
        self.best, self.best_round, self.best_scores = math.inf, 0, y
        self.rounds = self.last_gain = 0

    def record(self, scores: Array) -> None:
        loss = to_minimise(loss_metric(self._task), self._task, scores, self._y)
        if not math.isfinite(loss):
            raise DivergedError
        is_loss = self._tuned == loss_metric(self._task)
        value = loss if is_loss else to_minimise(self._tuned, self._task, scores, self._y)
        if value < self.best:
            self.best, self.best_round, self.best_scores = value, self.rounds, scores.copy("K")
            self.last_gain = self.last_gain if is_loss else self.rounds
        # A count of errors stands still for long stretches, so the loss keeps such a fit going.
        if loss < self._to_beat:
            self._to_beat, self.last_gain = loss * (1 - self._tolerance), self.rounds
        self.curve.append(value)
        self.best_so_far.append(self.best)


def _grow(fit: StagedFit, watch: _Watch, step: Step) -> Ending:
    try:
        while watch.rounds < step.max_rounds:
            fit.grow_round()
            watch.rounds += 1
            if step.tune_on or watch.rounds == step.max_rounds:
                watch.record(fit.held_out_scores())
            if step.patience and step.patience.has_run_out(watch.rounds, watch.last_gain):
                return "turned"
            if step.bound and step.bound.is_out_of_reach(watch.best_so_far, step.max_rounds):
                return "hopeless"
    except DivergedError:
        return "diverged"
    return "capped"


def _thin(curve: list[float], best_round: int) -> list[tuple[int, float]]:
    """Evenly on a log axis, and always with the best round."""
    if not curve:
        return []
    rounds = {best_round, *np.geomspace(1, len(curve), CURVE_POINTS).round().astype(int).tolist()}
    return [(number, curve[number - 1]) for number in sorted(rounds)]


def _one_line(error: Exception) -> str:
    """It goes into the manifest, so folders and XGBoost's time of day are cut."""
    line = next(iter(str(error).strip().splitlines()), "")
    line = without_folders(re.sub(r"^\[[\d:]+\] ", "", line))
    return f"{type(error).__name__}: {line}"[:300]
