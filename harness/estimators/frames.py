"""A dataset as the tables that an estimator's `fit` takes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.boosting.spec import FitSpec
from harness.data.dataset import Dataset
from harness.estimators.targets import describe_dataset


@dataclass(frozen=True, eq=False)
class Frames:
    """Each is indexed by the rows' places among the source's data rows."""

    X: pd.DataFrame
    """Numbers, dates in seconds, and labels as categoricals."""
    y: pd.Series | pd.DataFrame
    """After any `transform`."""
    weights: pd.Series | None
    """Divided by their mean."""


def as_frames(dataset: Dataset) -> Frames:
    rows = dataset.source_rows
    X = pd.DataFrame(dataset.values, rows, [column.name for column in dataset.columns], copy=True)
    for column in dataset.columns:
        if column.kind == "categorical":
            codes = X[column.name].fillna(-1).astype(int)
            X[column.name] = pd.Categorical.from_codes(codes, pd.Index(column.levels))
    targets = np.array(dataset.targets, float if dataset.task == "regression" else int)
    if dataset.task in ("binary", "multiclass"):
        targets = describe_dataset(dataset, FitSpec()).classes[targets]
    y = pd.DataFrame(targets, rows, list(dataset.target_names))
    weights = None if dataset.weights is None else pd.Series(dataset.weights, rows)
    return Frames(X, y if y.shape[1] > 1 else y.iloc[:, 0], weights)
