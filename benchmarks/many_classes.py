"""The CPU time that fresh beta and the libraries need to reach the best library's loss.

    OMP_NUM_THREADS=1 python benchmarks/many_classes.py

Every model gets the same four settings, and stops early on the same held-out rows. The goal on a
dataset is the lowest held-out log loss of any library. A model's time is that of its cheapest plain
fit that gets there. Each dataset is added to benchmarks/many_classes.csv, and measured only once.
"""

import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import catboost
import lightgbm as lgb
import numpy as np
import pandas as pd
import xgboost as xgb
from defaults import load
from sklearn.model_selection import train_test_split

from harness import WideBoostingClassifier

RESULTS = Path(__file__).with_suffix(".csv")
DATASETS = {
    "led": "40496",
    "yeast": "181",
    "semeion": "1501",
    "texture": "40499",
    "optdigits": "28",
    "pendigits": "32",
}
SHRINKAGES, DEPTHS = (0.1, 0.3), (3, 5)
"""A tree has up to 2 ** depth leaves."""
SLACKS = (0.0, 0.05)
"""The last few percent come slowly, so a goal that is this much easier is timed too."""
ROWS, COLUMNS, BINS, L2 = 0.8, 0.5, 63, 0.1
MOST_ROUNDS, PATIENCE = 3000, 50

Model = Callable[[float, int, int, int | None], Any]
"""An estimator, from a shrinkage, a depth, the rounds and any patience."""


def fresh(backend: str, shrinkage: float, depth: int, rounds: int, patience: int | None) -> Any:
    return WideBoostingClassifier(
        backend,
        shrinkage,
        rounds,
        leaves=2**depth,
        beta="fresh",
        row_sample=ROWS,
        column_sample=COLUMNS,
        l2=L2,
        backend_params={"max_bin": BINS},
        early_stopping_rounds=patience,
        random_state=0,
    )


def lightgbm(shrinkage: float, depth: int, rounds: int, patience: int | None) -> Any:
    return lgb.LGBMClassifier(
        learning_rate=shrinkage,
        n_estimators=rounds,
        num_leaves=2**depth,
        subsample=ROWS,
        subsample_freq=1,
        colsample_bytree=COLUMNS,
        reg_lambda=L2,
        max_bin=BINS,
        early_stopping_round=patience or 0,
        random_state=0,
        n_jobs=1,
        verbosity=-1,
    )


def xgboost(strategy: str, shrinkage: float, depth: int, rounds: int, patience: int | None) -> Any:
    return xgb.XGBClassifier(
        multi_strategy=strategy,
        learning_rate=shrinkage,
        n_estimators=rounds,
        max_depth=depth,
        subsample=ROWS,
        colsample_bytree=COLUMNS,
        reg_lambda=L2,
        min_child_weight=0.25,
        max_bin=BINS,
        early_stopping_rounds=patience,
        random_state=0,
        n_jobs=1,
    )


def cat(shrinkage: float, depth: int, rounds: int, patience: int | None) -> Any:
    return catboost.CatBoostClassifier(
        learning_rate=shrinkage,
        iterations=rounds,
        depth=depth,
        bootstrap_type="Bernoulli",
        subsample=ROWS,
        rsm=COLUMNS,
        l2_leaf_reg=L2,
        border_count=BINS,
        early_stopping_rounds=patience,
        random_seed=0,
        thread_count=1,
        allow_writing_files=False,
        verbose=False,
    )


OURS: dict[str, Model] = {
    "fresh on LightGBM": partial(fresh, "lightgbm"),
    "fresh on XGBoost": partial(fresh, "xgboost"),
}
LIBRARIES: dict[str, Model] = {
    "LightGBM": lightgbm,
    "XGBoost": partial(xgboost, "one_output_per_tree"),
    "multi_output_tree": partial(xgboost, "multi_output_tree"),
    "CatBoost": cat,
}


def held_out_curve(model: Any, train: tuple[Any, Any], held_out: tuple[Any, Any]) -> np.ndarray:
    if isinstance(model, WideBoostingClassifier):
        return model.fit(*train, eval_set=held_out).validation_loss_
    if isinstance(model, xgb.XGBClassifier):
        results = model.fit(*train, eval_set=[held_out], verbose=False).evals_result()
    elif isinstance(model, lgb.LGBMClassifier):
        results = model.fit(*train, eval_X=held_out[0], eval_y=held_out[1]).evals_result_
    else:
        results = model.fit(*train, eval_set=[held_out]).evals_result_
    [curve] = list(results.values())[-1].values()
    return np.array(curve)


def seconds_to_fit(model: Any, train: tuple[Any, Any]) -> float:
    started = time.process_time()
    model.fit(*train)
    return time.process_time() - started


def measure(dataset: str) -> Iterator[dict[str, Any]]:
    _, table, labels = load("openml", DATASETS[dataset])
    x, x_held_out, y, y_held_out = train_test_split(
        table.to_numpy(np.float32), labels, test_size=0.3, stratify=labels, random_state=0
    )
    models, grid = OURS | LIBRARIES, list(product(SHRINKAGES, DEPTHS))
    curves = {
        (name, settings): held_out_curve(
            model(*settings, MOST_ROUNDS, PATIENCE), (x, y), (x_held_out, y_held_out)
        )
        for (name, model), settings in product(models.items(), grid)
    }
    lowest = {name: min(curves[name, settings].min() for settings in grid) for name in models}
    goal = min(lowest[name] for name in LIBRARIES)
    for name, slack in product(models, SLACKS):
        times = [
            seconds_to_fit(models[name](*settings, int(is_there.argmax()) + 1, None), (x, y))
            for settings in grid
            if (is_there := curves[name, settings] <= goal * (1 + slack)).any()
        ]
        row = {"dataset": dataset, "model": name, "slack": slack, "loss": round(lowest[name], 5)}
        yield row | {"seconds": round(min(times, default=math.inf), 3)}


def main() -> None:
    done = set(pd.read_csv(RESULTS)["dataset"]) if RESULTS.exists() else set()
    for dataset in (name for name in DATASETS if name not in done):
        rows = pd.DataFrame(measure(dataset))
        rows.to_csv(RESULTS, mode="a", header=not RESULTS.exists(), index=False)
    results = pd.read_csv(RESULTS)
    print(results.pivot_table("loss", "dataset", "model", sort=False).to_string())
    for slack, own in results.groupby("slack"):
        seconds = own.pivot_table("seconds", "dataset", "model", "min", sort=False)
        ratio = seconds[list(OURS)].min(axis=1) / seconds[list(LIBRARIES)].min(axis=1)
        print(f"\nCPU seconds to come within {slack:.0%} of the best library's loss")
        print(seconds.assign(**{"ours / theirs": ratio.round(2)}).to_string())


if __name__ == "__main__":
    main()
