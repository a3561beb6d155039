"""Metrics of raw scores Z against encoded targets Y, both (n, d)."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from harness.boosting.losses import LOSS_FOR_TASK, Array
from harness.data.dataset import Task
from harness.methods.base import Method

Metric = Callable[[Task, Array, Array], float]


def error(task: Task, scores: Array, y: Array) -> float:
    """The share of wrong rows; with several labels, of wrong labels."""
    if task == "multiclass":
        return float(np.mean(scores.argmax(axis=1) != y.argmax(axis=1)))
    return float(np.mean((scores > 0) != y))


def log_loss(task: Task, scores: Array, y: Array) -> float:
    return LOSS_FOR_TASK[task].mean(scores, y)


def auc(task: Task, scores: Array, y: Array) -> float:
    """One class or label against the rest, averaged over those with rows on both sides."""
    ranked = LOSS_FOR_TASK[task].link(scores) if task == "multiclass" else scores
    areas = []
    for column, positive in zip(ranked.T, y.T == 1, strict=True):
        ahead, behind = column[positive], np.sort(column[~positive])
        if len(ahead) and len(behind):
            beaten = behind.searchsorted(ahead, "left") + behind.searchsorted(ahead, "right")
            areas.append(beaten.mean() / (2 * len(behind)))
    return float(np.mean(areas)) if areas else np.nan


def rmse(task: Task, scores: Array, y: Array) -> float:
    return float(np.sqrt(np.square(scores - y).mean()))


def mae(task: Task, scores: Array, y: Array) -> float:
    return float(np.abs(scores - y).mean())


METRICS: dict[str, Metric] = {f.__name__: f for f in (error, log_loss, auc, rmse, mae)}


def metrics_for(method: Method) -> tuple[str, ...]:
    if method.task == "regression":
        return ("rmse", "mae")
    return ("error", "log_loss", "auc") if method.gives_probabilities else ("error",)


def loss_metric(task: Task) -> str:
    return "rmse" if task == "regression" else "log_loss"


def to_minimise(metric: str, task: Task, scores: Array, y: Array) -> float:
    value = METRICS[metric](task, scores, y)
    if metric != "auc":
        return value
    # A fold with one class cannot rank settings; chance leaves the other folds to decide.
    return 0.5 if np.isnan(value) else 1 - value


def jackknife(
    metric: str, task: Task, scores: Array, y: Array, blocks: NDArray[np.intp]
) -> list[float]:
    """A pseudo-value per block of rows: their mean varies as the metric does on resampled rows."""
    count, measure = int(blocks.max()) + 1, METRICS[metric]
    without = [measure(task, scores[blocks != b], y[blocks != b]) for b in range(count)]
    return (count * measure(task, scores, y) - (count - 1) * np.array(without)).tolist()
