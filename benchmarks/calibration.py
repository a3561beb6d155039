"""How often `compare` gives a verdict on two methods that are equally good.

    python benchmarks/calibration.py [--comparisons 1000]

Every simulated comparison draws a new dataset and really fits its models. The label depends alike
on two halves of the features, so there are two ways to be equally good:

- "seeds": one randomised tree learner against itself under other seeds;
- "twins": that learner on one half of the features against itself on the other half. This is
  harder, since one half is always luckier on the rows that were drawn.

"handicap" is a real difference, to show that the test can find one.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier

from harness.analysis.comparisons import LEVEL, Design, compare
from harness.records.tables import SCHEMAS

ROWS = 400
BLOCKS = 20
FIRST_HALF, SECOND_HALF = [0, 1, 2], [3, 4, 5]
FEATURES = {
    "seeds": (FIRST_HALF + SECOND_HALF, FIRST_HALF + SECOND_HALF),
    "twins": (FIRST_HALF, SECOND_HALF),
    "handicap": ([0, 3], [2, 5]),
}
WEIGHTS = np.array([1.5, 0.7, 0.2] * 2)

Array = NDArray[Any]
Split = tuple[Array, Array]


@dataclass(frozen=True)
class Scenario:
    name: str
    design: Design
    splits: int


SCENARIOS = (
    Scenario("5 folds", Design("cross-validation", 320, 80), 5),
    Scenario("5 folds, 3 repeats", Design("cross-validation", 320, 80), 15),
    Scenario("5 holdouts of 30%", Design("holdout", 280, 120), 5),
    Scenario("fixed split, 3 seeds", Design("fixed", 200, 200), 3),
    Scenario("fixed split, 10 seeds", Design("fixed", 200, 200), 10),
)


@dataclass(frozen=True)
class Rates:
    verdicts: float
    plain_t: float
    """Of a paired t-test over splits, which ignores what they share."""


def simulate(scenario: Scenario, rivals: str, comparisons: int) -> Rates:
    rng = np.random.default_rng(0)
    scores, blocks = [], []
    for dataset in map(str, range(comparisons)):
        x, y = _draw_dataset(rng, mirrored=scenario.design.kind == "fixed")
        for split, rows in enumerate(_splits(rng, scenario)):
            for method, features in zip("ab", FEATURES[rivals], strict=True):
                wrong = _mistakes(rng, x[:, features], y, rows)
                row = {"dataset": dataset, "backend": "tree", "method": method, "split": split}
                row |= {"metric": "error", "status": "ok", "selected_on": "validation"}
                scores.append(row | {"value": wrong.mean()})
                if scenario.design.kind == "fixed":
                    # For a mean over equal blocks, a block's pseudo-value is its own mean.
                    means = wrong.reshape(BLOCKS, -1).mean(axis=1)
                    blocks += [row | {"block": n, "value": mean} for n, mean in enumerate(means)]
    table = SCHEMAS["scores"].frame(scores)
    designs = dict.fromkeys(table.dataset, scenario.design)
    verdicts = compare(table, SCHEMAS["blocks"].frame(blocks), designs, [("a", "b")]).verdict
    return Rates(float((verdicts != "inconclusive").mean()), _plain_t_rate(table))


def _draw_dataset(rng: np.random.Generator, mirrored: bool) -> tuple[Array, Array]:
    x = rng.normal(size=(ROWS, len(WEIGHTS))).astype(np.float32)
    y = x @ WEIGHTS + rng.logistic(size=ROWS) > 0
    if mirrored:
        # A fixed split compares fits to these very training rows, so twins are only equally good
        # if the rows are symmetric too: the second quarter is the first with its halves swapped.
        quarter = ROWS // 4
        x[quarter : 2 * quarter] = x[:quarter, SECOND_HALF + FIRST_HALF]
        y[quarter : 2 * quarter] = y[:quarter]
    return x, y


def _splits(rng: np.random.Generator, scenario: Scenario) -> Iterator[Split]:
    kind, train_rows = scenario.design.kind, int(scenario.design.train_rows)
    folds = ROWS // (ROWS - train_rows)
    order = np.arange(ROWS)
    for split in range(scenario.splits):
        if kind == "holdout" or (kind == "cross-validation" and split % folds == 0):
            order = rng.permutation(ROWS)
        elif kind == "cross-validation":
            order = np.roll(order, ROWS - train_rows)
        yield order[:train_rows], order[train_rows:]


def _mistakes(rng: np.random.Generator, x: Array, y: Array, split: Split) -> Array:
    train, test = split
    tree = DecisionTreeClassifier(max_depth=3, max_features=2, random_state=rng.integers(2**31))
    with config_context(skip_parameter_validation=True):
        tree.fit(x[train], y[train], check_input=False)
        return tree.predict(np.ascontiguousarray(x[test]), check_input=False) != y[test]


def _plain_t_rate(scores: pd.DataFrame) -> float:
    errors = scores.pivot(index="dataset", columns=["method", "split"], values="value")
    differences = (errors["a"] - errors["b"]).to_numpy()
    varied = differences[np.ptp(differences, axis=1) > 1e-12]
    return float((stats.ttest_1samp(varied, 0, axis=1).pvalue < LEVEL).sum() / len(differences))


def main() -> None:
    parser = argparse.ArgumentParser(description="Calibrate the verdicts.")
    parser.add_argument("--comparisons", type=int, default=1000)
    comparisons = parser.parse_args().comparisons
    print(f"Verdicts in {comparisons} comparisons (a plain paired t-test in brackets)\n")
    print(f"| Design | {' | '.join(FEATURES)} |\n| :-- |{' --: |' * len(FEATURES)}")
    for scenario in SCENARIOS:
        rates = (simulate(scenario, rivals, comparisons) for rivals in FEATURES)
        cells = " | ".join(f"{each.verdicts:.1%} ({each.plain_t:.1%})" for each in rates)
        print(f"| {scenario.name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
