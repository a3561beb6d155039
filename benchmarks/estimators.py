"""The estimators against the native libraries and wideboost: CPU time and agreement.

    OMP_NUM_THREADS=1 python benchmarks/estimators.py [native] [fresh] [wide] [agreement]

The last two need `pip install wideboost==0.4.2`.
"""

import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

import lightgbm as lgb
import numpy as np
import xgboost as xgb
from sklearn import datasets
from threadpoolctl import threadpool_limits

from harness import WideBoostingClassifier, WideBoostingRegressor
from harness.boosting.beta import draw_beta

SHRINKAGE, LEAVES, EXTRA_WIDTH = 0.1, 31, 8
OUTPUTS = {"regression": 1, "binary": 1, "multiclass": 3}
XGBOOST_TREES = {
    "learning_rate": SHRINKAGE,
    "max_leaves": LEAVES,
    "max_depth": 0,
    "grow_policy": "lossguide",
    "n_jobs": 1,
}
LIBRARY_PENALTIES = {
    "xgboost": {"min_child_weight": 1, "max_delta_step": 0},
    "lightgbm": {"max_delta_step": 0},
}
"""In place of ours, so that both sides grow the same trees."""
WIDEBOOST_OBJECTIVES = {
    "regression": "reg:squarederror",
    "binary": "binary:logistic",
    "multiclass": "multi:softmax",
}
REAL_DATA = {
    "regression": datasets.load_diabetes,
    "binary": datasets.load_breast_cancer,
    "multiclass": datasets.load_wine,
}


def synthetic(task: str, rows: int) -> tuple[np.ndarray, np.ndarray]:
    if task == "regression":
        return datasets.make_friedman1(rows, 20, noise=1.0, random_state=0)
    classes = max(2, OUTPUTS[task])
    return datasets.make_classification(
        rows, 20, n_informative=10, n_classes=classes, flip_y=0.05, random_state=0
    )


def ours(task: str, backend: str, rounds: int, **params: Any) -> Any:
    kind = WideBoostingRegressor if task == "regression" else WideBoostingClassifier
    params |= {"backend_params": LIBRARY_PENALTIES[backend], "random_state": 0, "n_jobs": 1}
    return kind(backend, SHRINKAGE, rounds, LEAVES, **params)


def native(task: str, backend: str, rounds: int) -> Any:
    if backend == "xgboost":
        kind = xgb.XGBRegressor if task == "regression" else xgb.XGBClassifier
        return kind(n_estimators=rounds, **XGBOOST_TREES)
    kind = lgb.LGBMRegressor if task == "regression" else lgb.LGBMClassifier
    shape = {"learning_rate": SHRINKAGE, "num_leaves": LEAVES, "force_col_wise": True}
    return kind(n_estimators=rounds, n_jobs=1, verbosity=-1, **shape)


def fit_wideboost(
    task: str,
    x: np.ndarray,
    y: np.ndarray,
    beta: np.ndarray,
    rounds: int,
    beta_shrinkage: float = 0,
) -> Any:
    from wideboost.wrappers import wxgb

    width, outputs = beta.shape
    params = XGBOOST_TREES | {
        "objective": WIDEBOOST_OBJECTIVES[task],
        "btype": "I",
        "extra_dims": width - outputs,
        "output_dim": outputs,
        "beta_eta": beta_shrinkage,
    }
    targets = np.eye(outputs)[y] if task == "multiclass" else y[:, None]
    # wideboost has no way to be given a beta.
    with patch.object(wxgb, "initialize_B", return_value=beta), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return wxgb.fit(x, targets, params, rounds, verbose_eval=False)


def side_by_side(first: Callable[[], object], second: Callable[[], object], repeats: int) -> str:
    """The least CPU time of each over alternating runs, and their ratio."""
    least = [np.inf, np.inf]
    for _ in range(repeats):
        for index, run in enumerate((first, second)):
            started = time.process_time()
            run()
            least[index] = min(least[index], time.process_time() - started)
    return f"{least[0]:.3f} | {least[1]:.3f} | {least[0] / least[1]:.2f}"


def time_against_native() -> None:
    print("| Back end | Task | Fit | Native | Ratio | Predict | Native | Ratio |")
    for backend in ("xgboost", "lightgbm"):
        for task in OUTPUTS:
            x, y = synthetic(task, 50_000)
            pair = ours(task, backend, 100, extra_width=0), native(task, backend, 100)
            method = "predict" if task == "regression" else "predict_proba"
            fit = side_by_side(*(partial(model.fit, x, y) for model in pair), repeats=3)
            predict = side_by_side(*(partial(getattr(m, method), x) for m in pair), repeats=3)
            print(f"| {backend} | {task} | {fit} | {predict} |", flush=True)


def time_fresh_beta() -> None:
    """Fitting against GB on our loop; predicting against the library on the very same trees."""
    print("| Back end | Rows | Classes | Fit | GB | Ratio | Predict | Library | Ratio | First |")
    for backend in ("xgboost", "lightgbm"):
        for rows, classes, rounds in ((20_000, 3, 100), (20_000, 10, 30), (2_000, 10, 100)):
            x, y = datasets.make_classification(
                rows, 20, n_informative=10, n_classes=classes, flip_y=0.05, random_state=0
            )
            fresh, plain = (
                ours("multiclass", backend, rounds, beta=beta, extra_width=0)
                for beta in ("fresh", "I")
            )
            fit = side_by_side(partial(fresh.fit, x, y), partial(plain.fit, x, y), repeats=3)
            # Raw columns would not follow the trees' splits, which are on encoded ones.
            forest, features = fresh._fitted.model.forest, fresh._features(x)
            library = partial(forest.outputs, features, range(rounds))
            # The first call also relabels the trees.
            first, predict = (
                side_by_side(partial(fresh.decision_function, x), library, n) for n in (1, 3)
            )
            predict += f" | {first.split()[-1]}"
            print(f"| {backend} | {rows:,} | {classes} | {fit} | {predict} |", flush=True)


def time_against_wideboost() -> None:
    print("| Task | Rows | Rounds | Fit | wideboost | Ratio |")
    for rows, rounds, repeats in ((200, 1, 9), (200, 30, 5), (50_000, 10, 2), (50_000, 50, 1)):
        for task, outputs in OUTPUTS.items():
            x, y = synthetic(task, rows)
            beta = draw_beta("I", outputs + EXTRA_WIDTH, outputs, seed=0).matrix
            fit = partial(ours(task, "xgboost", rounds, beta=beta, start="zero").fit, x, y)
            times = side_by_side(fit, partial(fit_wideboost, task, x, y, beta, rounds), repeats)
            print(f"| {task} | {rows:,} | {rounds} | {times} |", flush=True)


def measure_agreement() -> None:
    print("| Data | Beta | Largest raw score | Largest difference |")
    for task, outputs in OUTPUTS.items():
        x, y = REAL_DATA[task](return_X_y=True)
        beta = draw_beta("I", outputs + EXTRA_WIDTH, outputs, seed=0).matrix
        for rate in (0.0, 0.01):
            model = ours(task, "xgboost", 20, beta=beta, start="zero", beta_shrinkage=rate).fit(
                x, y
            )
            scores = model.predict(x) if task == "regression" else model.decision_function(x)
            theirs = fit_wideboost(task, x, y, beta, 20, rate).predict(xgb.DMatrix(x))
            gap = np.abs(scores.reshape(theirs.shape) - theirs).max()
            name, kind = (
                REAL_DATA[task].__name__.removeprefix("load_"),
                "learned" if rate else "fixed",
            )
            print(f"| {name} | {kind} | {np.abs(theirs).max():.3g} | {gap:.1e} |")


PARTS = {
    "native": time_against_native,
    "fresh": time_fresh_beta,
    "wide": time_against_wideboost,
    "agreement": measure_agreement,
}

if __name__ == "__main__":
    with threadpool_limits(1):
        for part in sys.argv[1:] or PARTS:
            PARTS[part]()
