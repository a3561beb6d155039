"""From a cell's raw test scores to its metrics, its blocks and its file of predictions."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness.boosting.losses import LOSS_FOR_TASK, Array
from harness.config.cell import Cell
from harness.data.dataset import Dataset
from harness.errors import HarnessError
from harness.methods.base import Method
from harness.sweep.metrics import Metric, find_metric, predictions_of
from harness.sweep.problem import Problem

ScoresBySplit = Mapping[int, Array]
"""Raw scores of each split's test rows."""

_MOST_WEIGHTS = 4_000_000
"""In memory at once, as weightings x rows."""


def measure(
    problem: Problem, method: Method, split: int, scores: Array, names: Iterable[str]
) -> dict[str, float]:
    """Each named metric on a split's test rows. A name that is an import path is imported."""
    everything = np.array([-1])
    return {
        name: float(_without(everything, find_metric(name, method), problem, split, scores)[0])
        for name in names
    }


def jackknife(metric: Metric, problem: Problem, scores: ScoresBySplit) -> tuple[Array, Array]:
    """How each block of rows moves the metric's mean over splits, and what of that is passing.

    The first array holds centred pseudo-values: their mean varies as the metric does on newly
    drawn rows. The second contrasts even and odd repeats, scaled so that its variance is the part
    of the first's that more repeats would remove. It is empty for a single repeat.
    """
    blocks = np.arange(problem.block_count)
    without = np.array([_without(blocks, metric, problem, *each) for each in scores.items()])
    odd = np.array([problem.splits.outer[split].repeat % 2 == 1 for split in scores])
    if odd.all() or not odd.any():
        return _pseudo_values(without), np.empty(0)
    contrast = _pseudo_values(without[odd]) - _pseudo_values(without[~odd])
    return _pseudo_values(without), contrast * odd.std()


def _pseudo_values(without: Array) -> Array:
    """`without` is (splits, blocks). A split that a block leaves undefined goes out with it."""
    defined = np.isfinite(without)
    with np.errstate(invalid="ignore"):
        means = np.where(defined, without, 0).sum(axis=0) / defined.sum(axis=0)
    return (len(means) - 1) * (means.mean() - means)


def _without(
    blocks: NDArray[np.intp], metric: Metric, problem: Problem, split: int, scores: Array
) -> Array:
    """The metric on a split's test rows, with each of `blocks` left out in turn."""
    dataset, rows = problem.dataset, problem.splits.outer[split].fold.held_out
    y = LOSS_FOR_TASK[dataset.task].encode(dataset.targets[rows], dataset.outputs)
    weights = np.ones(len(rows)) if dataset.weights is None else dataset.weights[rows]
    block_of = problem.block_of_row[rows]
    batches = np.array_split(blocks, min(len(blocks), 1 + len(blocks) * len(y) // _MOST_WEIGHTS))
    weightings = (weights * (block_of != batch[:, np.newaxis]) for batch in batches)
    try:
        return np.concatenate([metric.under_each(dataset.task, scores, y, w) for w in weightings])
    except (Exception, SystemExit) as error:  # a user's function may raise anything
        raise HarnessError(
            f"the metric {metric.name} failed on {dataset.name}, split {split}: "
            f"{type(error).__name__}: {error}"
        ) from error


def predictions_file(cell: Cell, problem: Problem, scores: ScoresBySplit) -> tuple[str, bytes]:
    """Its name and its Parquet bytes.

    The name holds a hash of the predictions, so a file from another run is never taken for them.
    """
    dataset = problem.dataset
    by_split = [problem.splits.outer[split].fold.held_out for split in scores]
    rows, raw = np.concatenate(by_split), np.vstack(list(scores.values()))
    columns: dict[str, Any] = {"split": np.repeat(list(scores), list(map(len, by_split)))}
    columns["row"] = rows if dataset.source_rows is None else dataset.source_rows[rows]
    columns |= _targets_and_predictions(dataset, dataset.targets[rows], raw)
    if dataset.weights is not None:
        columns["weight"] = dataset.weights[rows]
    digest = hashlib.sha256(repr((cell.name, problem.key)).encode() + raw.tobytes()).hexdigest()
    stem = re.sub(r"[^a-z0-9_]+", "-", " ".join(cell.name).lower())[:80]
    return f"{stem}-{digest[:16]}.parquet", pd.DataFrame(columns).to_parquet(compression="zstd")


def _targets_and_predictions(dataset: Dataset, targets: Array, scores: Array) -> dict[str, Any]:
    def named(prefix: str, names: Sequence[str], values: Array) -> dict[str, Any]:
        return {f"{prefix}_{name}": column for name, column in zip(names, values.T, strict=True)}

    predicted = predictions_of(dataset.task, scores)
    if dataset.task in ("binary", "multiclass"):
        if dataset.task == "binary":
            predicted = np.hstack([predictions_of("binary", -scores), predicted])
        labels = np.array(dataset.classes, dtype=object)[targets[:, 0].astype(np.intp)]
        return {"target": labels} | named("p", dataset.classes, predicted)
    if dataset.task == "regression" and dataset.outputs == 1:
        return {"target": targets[:, 0], "prediction": predicted[:, 0]}
    prefix, names = "prediction" if dataset.task == "regression" else "p", dataset.target_names
    return named("target", names, targets) | named(prefix, names, predicted)
