"""`make speed`: CPU time and held-out log loss of `harness run` against a baseline script.

The script takes `TRAIN TEST --target --learner --seed --prune` and prints a JSON line with
`cpu_seconds` and `test_log_loss`. docs/speed.md has the method and the current figures.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from speed_cases import CASES, LEARNERS, SEEDS, run_baseline, write_files

import harness

EXPERIMENT = """
backends = ["{backend}"]
methods = ["{method}"]
seed = {seed}
[protocol]
equal_trees = false
[search]
row_sample = 1.0
column_sample = 1.0
extra_width = [0, 15]
beta = ["I", "In", "R"]
[curves]
shrinkage = []
"""
ENTRY = "[dataset.{name}]\npath = '{train}'\ntest_path = '{test}'\ntarget = 'label'\n"


def write_experiment(learner: str, seed: int, data: Path, out: Path) -> Path:
    method, backend = learner.split("-")
    text = EXPERIMENT.format(backend=backend, method=method, seed=seed)
    for case in CASES:
        train, test = write_files(case, seed, data)
        text += ENTRY.format(name=case.name, train=train.resolve(), test=test.resolve())
    (out / "speed.toml").write_text(text)
    return out / "speed.toml"


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_harness(learner: str, seed: int, data: Path) -> pd.DataFrame:
    """One cold run over every case. What is not a fit is charged to the cases in equal parts."""
    with tempfile.TemporaryDirectory() as out:
        experiment = write_experiment(learner, seed, data, Path(out))
        command = [sys.executable, "-m", "harness", "run", experiment, "--out", out, "--jobs", "1"]
        before = children_cpu_seconds()
        environment = os.environ | {"HARNESS_CACHE_DIR": f"{out}/cache"}
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=environment)
        whole_run = children_cpu_seconds() - before
        results = harness.load_results(Path(out, "results", "speed"))
    fits = results.timings.groupby("dataset")["cpu_seconds"].sum()
    scores = results.scores.query("metric == 'log_loss' and method != 'constant'")
    loss = scores.set_index("dataset")["value"]
    return pd.DataFrame({"cpu": fits + (whole_run - fits.sum()) / len(fits), "loss": loss})


def measure(script: Path, data: Path) -> pd.DataFrame:
    rows = []
    for seed in SEEDS:
        for learner in LEARNERS:
            theirs = {case: run_baseline(script, case, learner, seed, data) for case in CASES}
            ours = run_harness(learner, seed, data)
            rows += [
                {"learner": learner, "seed": seed, "case": case.name, "aside": case.held_aside}
                | {"their_cpu": run["cpu_seconds"], "their_loss": run["test_log_loss"]}
                | ours.loc[case.name].to_dict()
                for case, run in theirs.items()
            ]
    return pd.DataFrame(rows)


def summarise(runs: pd.DataFrame) -> pd.Series:
    totals = runs.groupby(["learner", "seed"])[["their_cpu", "cpu"]].sum()
    log_ratio = np.log(runs["loss"] / runs["their_loss"])
    low, high = np.exp(stats.ttest_1samp(log_ratio, 0).confidence_interval())
    return pd.Series(
        {
            "less CPU, whole runs": stats.gmean(totals["their_cpu"] / totals["cpu"]),
            "less CPU, per dataset": stats.gmean(runs["their_cpu"] / runs["cpu"]),
            "loss ratio": np.exp(log_ratio.mean()),
            "low": low,
            "high": high,
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline", type=Path)
    parser.add_argument("--work", type=Path, default=Path("build/speed"))
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    runs = measure(arguments.baseline, arguments.work)
    runs.to_csv(arguments.work / "runs.csv", index=False)
    groups = {"all": runs, "held aside": runs[runs["aside"]]}
    groups |= {name: group for key in ("learner", "case") for name, group in runs.groupby(key)}
    print(
        pd.DataFrame({name: summarise(group) for name, group in groups.items()})
        .T.round(3)
        .to_string()
    )


if __name__ == "__main__":
    main()
