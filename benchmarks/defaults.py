"""The estimators with no arguments, against each library's own estimator with no arguments.

    OMP_NUM_THREADS=1 python benchmarks/defaults.py design|openml

`design` is the data on which our defaults were chosen, and `openml` is the test of them. Each
result is added to benchmarks/defaults.csv as it comes, and is not measured again.
"""

import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import lightgbm as lgb
import numpy as np
import pandas as pd
import xgboost as xgb
from sklearn import datasets
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

from harness import WideBoostingClassifier, WideBoostingRegressor
from harness.config.datasets import parse_entries
from harness.data.dataset import Dataset
from harness.data.loading import load_datasets
from harness.estimators.frames import as_frames

RESULTS = Path(__file__).with_suffix(".csv")
COLUMNS = ["data", "dataset", "backend", "loss", "library_loss", "seconds", "library_seconds"]
MOST_ROWS = 3000
OPENML = (
    "3 23 28 30 31 32 36 38 181 188 534 1120 1459 1466 1468 1475 1497 1501 1590 40496 40498 40499 "
    "40588 40589 40945 40982 41478 41479 41487 41491 42712 44962 40597 41482 41483 41486 1491 "
    "40595 40590 40596 389"
)
"""The slowest come last."""

Problem = tuple[str, Any, np.ndarray]
"""The task, X and y."""


def classes(rows: int, count: int, **options: Any) -> tuple[np.ndarray, np.ndarray]:
    shape = {"n_informative": 8, "n_classes": count, "random_state": 0}
    return datasets.make_classification(rows, 12, **shape, **options)


def shared_targets(rows: int, count: int, noise: float) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, 6))
    y = np.tanh(x @ random.normal(size=(6, 8)) / 2) @ random.normal(size=(8, count))
    return x, y + noise * y.std(axis=0) * random.normal(size=y.shape)


def rule(rows: int) -> tuple[np.ndarray, np.ndarray]:
    x = np.random.default_rng(0).integers(2, size=(rows, 16))
    return x, np.where(x[:, 0], x[:, 1] ^ x[:, 2] & x[:, 3], x[:, 4:9].sum(axis=1) > 2)


DESIGN: dict[str, tuple[str, Callable[[], tuple[np.ndarray, np.ndarray]]]] = {
    "iris": ("multiclass", partial(datasets.load_iris, return_X_y=True)),
    "wine": ("multiclass", partial(datasets.load_wine, return_X_y=True)),
    "breast_cancer": ("binary", partial(datasets.load_breast_cancer, return_X_y=True)),
    "diabetes": ("regression", partial(datasets.load_diabetes, return_X_y=True)),
    "friedman": ("regression", partial(datasets.make_friedman1, 2000, 6, random_state=0)),
    "rule": ("binary", partial(rule, 2000)),
    "rare": ("binary", partial(classes, 3000, 2, weights=[0.95], flip_y=0)),
    "clean_classes": ("multiclass", partial(classes, 2000, 6, flip_y=0, class_sep=2.5)),
    "noisy_classes": ("multiclass", partial(classes, 1000, 4, flip_y=0.3)),
    "clean_targets": ("regression", partial(shared_targets, 1000, 8, 0.0)),
    "noisy_targets": ("regression", partial(shared_targets, 600, 3, 1.0)),
    "labels": ("multilabel", partial(datasets.make_multilabel_classification, 800, random_state=0)),
}


def load(data: str, name: str) -> Problem:
    if data == "design":
        task, make = DESIGN[name]
        return task, *make()
    entries = parse_entries({"it": {"openml": int(name)}}, Path(), "defaults.py")
    [(_, dataset)] = load_datasets(entries)
    if not isinstance(dataset, Dataset):
        raise dataset
    table = as_frames(dataset).X  # The libraries refuse some characters in a name.
    table = table.set_axis([f"x{place}" for place in range(table.shape[1])], axis="columns")
    y = dataset.targets.squeeze()
    return dataset.task, table, y if dataset.task == "regression" else y.astype(int)


def ours(backend: str, task: str, x: Any, y: np.ndarray, x_test: Any) -> np.ndarray:
    kind = WideBoostingRegressor if task == "regression" else WideBoostingClassifier
    model = kind(backend, random_state=0).fit(x, y)
    return model.predict(x_test) if task == "regression" else model.predict_proba(x_test)


def theirs(backend: str, task: str, x: Any, y: np.ndarray, x_test: Any) -> np.ndarray:
    if backend == "lightgbm" and y.ndim == 2:  # it takes one target at a time
        each = [theirs(backend, task, x, column, x_test) for column in y.T]
        return np.column_stack(each if task == "regression" else [p[:, 1] for p in each])
    if backend == "xgboost":
        kind = xgb.XGBRegressor if task == "regression" else xgb.XGBClassifier
        model = kind(enable_categorical=True, n_jobs=1).fit(x, y)
    else:
        kind = lgb.LGBMRegressor if task == "regression" else lgb.LGBMClassifier
        model = kind(verbosity=-1, n_jobs=1).fit(x, y)
    return model.predict(x_test) if task == "regression" else model.predict_proba(x_test)


def measure(backend: str, task: str, x: Any, y: np.ndarray) -> list[float]:
    """Test RMSE or log loss, then CPU seconds: ours and the library's. Half the rows train."""
    half = min(len(y), MOST_ROWS) // 2
    strata = y if task in ("binary", "multiclass") else None
    x, x_test, y, y_test = train_test_split(
        x, y, train_size=half, test_size=half, stratify=strata, random_state=0
    )
    losses, seconds = [], []
    for fit_and_predict in (ours, theirs):
        started = time.process_time()
        predicted = fit_and_predict(backend, task, x, y, x_test).astype(float)
        seconds.append(round(time.process_time() - started, 2))
        if task == "regression":
            losses.append(np.sqrt(np.mean(np.square(predicted - y_test))))
        elif task == "multilabel":
            losses.append(log_loss(y_test.ravel(), predicted.ravel()))
        else:
            losses.append(log_loss(y_test, predicted, labels=np.unique(y)))
    return [*(float(f"{loss:.5g}") for loss in losses), *seconds]


def main(data: str) -> None:
    if not RESULTS.exists():
        RESULTS.write_text(",".join(COLUMNS) + "\n")
    done = set(pd.read_csv(RESULTS, dtype=str)[COLUMNS[:3]].itertuples(index=False, name=None))
    for backend in ("lightgbm", "xgboost"):
        for name in {"design": list(DESIGN), "openml": OPENML.split()}[data]:
            if (data, name, backend) not in done:
                row = [data, name, backend, *measure(backend, *load(data, name))]
                with RESULTS.open("a") as file:
                    print(*row, sep=",", file=file)
    results = pd.read_csv(RESULTS).query("data == @data").eval("ratio = loss / library_loss")
    print(results.pivot(index="dataset", columns="backend", values="ratio").round(3).to_string())
    for backend, own in results.groupby("backend"):
        print(
            f"{backend}: {len(own)} datasets, geometric mean {np.exp(np.log(own.ratio).mean()):.3f}"
            f", median {own.ratio.median():.3f}, worst {own.ratio.max():.3f}, "
            f"CPU {own.seconds.sum() / own.library_seconds.sum():.1f} times the library's"
        )


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The y_prob values do not sum to one")  # XGBoost's float32
    main(sys.argv[1])
