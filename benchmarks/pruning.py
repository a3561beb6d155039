"""Does pruning favour GB or WB? Runs one experiment with and without it, on the same splits."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import harness

EXPERIMENT = """
methods = ["gb", "wb", "gb-unpruned", "wb-unpruned"]
method.gb-unpruned = { base = "gb", prune = false }
method.wb-unpruned = { base = "wb", prune = false }
protocol = { inner_folds = 3, max_rows = 600 }
search.trials = 20
curves.shrinkage = []

[dataset]
diabetes.builtin = "diabetes"
breast_cancer.builtin = "breast_cancer"
cmc.openml = 23
segment.openml = 36
jura.openml = 41479
credit_g.openml = 31
"""


def mean_ratio(logs: pd.Series) -> str:
    low, high = np.exp(stats.ttest_1samp(logs, 0).confidence_interval())
    return f"{np.exp(logs.mean()):.3f} ({low:.3f} to {high:.3f})"


def main() -> None:
    out = Path("build/pruning")
    out.mkdir(parents=True, exist_ok=True)
    (out / "pruning.toml").write_text(EXPERIMENT)
    command = [sys.executable, "-m", "harness", "run", out / "pruning.toml", "--out", out]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    results = harness.load_results(out / "results" / "pruning")

    scores = results.scores.query("metric in ['log_loss', 'rmse'] and method != 'constant'")
    logs = np.log(
        scores.pivot(index=["dataset", "backend", "split"], columns="method")["value"].astype(float)
    )
    pruned, unpruned = logs["wb"] - logs["gb"], logs["wb-unpruned"] - logs["gb-unpruned"]
    ratios = {"WB/GB pruned": pruned, "WB/GB unpruned": unpruned, "their ratio": pruned - unpruned}
    ratios |= {f"{m} pruned/unpruned": logs[m] - logs[f"{m}-unpruned"] for m in ("gb", "wb")}
    table = pd.DataFrame(ratios)
    print(table.groupby("dataset").agg(mean_ratio).to_string(), table.agg(mean_ratio), sep="\n")
    print(results.timings.groupby("method")["cpu_seconds"].sum())
    print(results.trials.groupby("method")["shrinkage"].agg(["min", "max"]))
    print(scores.groupby("method")["shrinkage"].describe())


if __name__ == "__main__":
    main()
