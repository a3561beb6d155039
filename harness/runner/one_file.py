"""A data file with no configuration: the protocol that its size allows, and the advice."""

import math
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from harness.analysis.comparisons import ALL_BACKENDS, AT_FLOOR
from harness.config.plan import Plan, Request
from harness.data.dataset import Dataset
from harness.data.loading import load_datasets
from harness.errors import ConfigError, DataError
from harness.methods.user_code import UserCode
from harness.records import Results
from harness.report.findings import Findings
from harness.report.sections.settings import winner_code
from harness.runner.preparing import Work
from harness.runner.sweeping import Observer
from harness.runner.workspace import Job
from harness.sweep.cost import estimate_seconds

BASELINE, BACKEND = "gb", "lightgbm"
CPU_SECONDS = 540
"""Five minutes on two cores, less the time to read the data and draw the report."""
CLEAN_DATA, SLOW_TREES = 4.0, 1.3
"""How many times its estimate a search may take: as it is, and if every fit reaches its cap."""
FEWEST_ROWS = 1000
FULL_SEARCH: dict[str, Any] = {"trials": 20, "shrinkage": [0.04, 1.0], "max_rounds": 1500}
LEAN_SEARCH = FULL_SEARCH | {"trials": 12, "lightgbm": {"max_bin": 63}}
HASTY_SEARCH = LEAN_SEARCH | {"trials": 2, "shrinkage": [0.1, 1.0], "max_rounds": 500}
"""The standard settings at two shrinkages. A handful of scouts would add more noise than skill."""


def sized(plan: Plan, observer: Observer) -> Plan:
    """With the fullest protocol that fits the budget. That hangs on the data's shape alone."""
    try:
        [(name, dataset)] = load_datasets(plan.entries)
    except ConfigError as error:
        if "target" in plan.request.entry:
            raise
        raise ConfigError(f"{error}\nWith no configuration, that is --target y.") from None
    if isinstance(dataset, DataError):
        return plan  # preparing it will say why
    # With one output a fresh beta is a change of sign, so it has nothing to add.
    methods = (BASELINE, "wb", "wb-fresh") if dataset.outputs > 1 else (BASELINE, "wb")
    always = {"backends": (BACKEND,), "methods": methods, "curves": {"shrinkage": ()}}
    for protocol, search in _fullest_first(len(dataset.targets)):
        keys = always | {"protocol": protocol, "search": search}
        chosen = replace(plan, experiment=plan.experiment.updated(keys, plan.where))
        usual, capped = (_estimate(chosen, dataset, early_stopping=on) for on in (True, False))
        if min(CLEAN_DATA * usual, SLOW_TREES * capped) <= CPU_SECONDS:
            break
    splitting = chosen.splitting(name)
    observer.notice(
        f"{name}: {len(dataset.targets):,} rows x {len(dataset.columns):,} features, "
        f"{dataset.task}; {splitting.outer_folds} folds x {splitting.repeats} repeat(s), "
        f"{chosen.cell(name, BACKEND, BASELINE).search.trials} trials",
        "detail",
    )
    return chosen


def _fullest_first(rows: int) -> Iterator[tuple[dict[str, int], dict[str, Any]]]:
    """[protocol] and [search] tables. Rows go last, since a gain on few need not hold on all."""
    yield {"repeats": 3}, FULL_SEARCH
    yield {}, FULL_SEARCH
    yield {"inner_folds": 1}, LEAN_SEARCH
    yield {"inner_folds": 1}, HASTY_SEARCH
    while (rows := rows * 4 // 5) >= FEWEST_ROWS:
        yield {"inner_folds": 1, "max_rows": rows}, HASTY_SEARCH


def _estimate(plan: Plan, dataset: Dataset, *, early_stopping: bool) -> float:
    """The command line's changes are left out, so that they do not move the splits."""
    search = plan.experiment.search.updated({"early_stopping": early_stopping}, plan.where)
    experiment = plan.experiment.model_copy(update={"search": search})
    plan = replace(plan, experiment=experiment, request=Request())
    work = Work(plan, UserCode(plan.folder))
    try:
        work.add(dataset, check_memory=False)
    except DataError:  # a leaner protocol may still split it
        return math.inf
    return sum(map(estimate_seconds, work.studies))


def advice(results: Results, job: Job) -> str:
    """Whether to use wide boosting on the one dataset, and the code for what to use."""
    [(name, record)] = results.manifest.datasets.items()
    table = results.comparisons
    rows = table[
        (table["backend"] == ALL_BACKENDS)
        & (table["metric"] == record.headline)
        & (table["baseline"] == BASELINE)
        & table["method"].isin(["wb", "wb-fresh"])
        & table["gain"].notna()
    ]
    if rows.empty:
        return ""
    better = rows[rows["verdict"] == "better"]
    best = (rows if better.empty else better).sort_values("gain").iloc[-1]
    method = BASELINE if better.empty else best["method"]
    cells = (each.cell for each in results.manifest.cells if not each.failure)
    cell = next(cell for cell in cells if cell.method == method)
    metric = results.manifest.metrics[record.headline].label
    lines = [f"Should you use wide boosting on {name}? {_answer(best, metric, results)}"]
    if record.rows_used < record.rows:
        lines += [f"That is on {record.rows_used:,} of its {record.rows:,} rows."]
    if cell.search.max_rounds == HASTY_SEARCH["max_rounds"]:
        lines += [
            "For speed the methods were hardly tuned. A full search, from `harness init`, may "
            "improve each of them and change the gap."
        ]
    refit = ["harness", "refit", str(job.experiment), "--method", method]
    refit += ["--out", str(job.out)] if job.out != Path() else []
    source = [repr(str(job.experiment))]
    source += [f"out={str(job.out)!r}"] if job.out != Path() else []
    source += [f"name={job.request.name!r}"] if job.request.name else []
    return "\n".join(
        [
            *lines,
            "",
            "To search on all the rows, and save a model that reads the file as this run did:",
            f"  {shlex.join([*refit, '--save', f'{name}.json.gz'])}",
            f"Or paste this winner of {method}:",
            "",
            "import harness",
            str(winner_code(Findings(results).cells[cell.name])),
            f"data = harness.load_data({', '.join(source)})  # the columns as this run read them",
            "model.fit(data.X, data.y, sample_weight=data.weights)",
        ]
    )


def _answer(row: Any, metric: str, results: Results) -> str:
    gain = f"{row['method']} gains {row['gain']:.1%} in {metric} over plain boosting ({BASELINE})"
    if pd.notna(row["gain_low"]):
        gain += f", with a 95% interval of {row['gain_low']:.1%} to {row['gain_high']:.1%}"
    if pd.notna(row["not_pooled"]) and row["not_pooled"] == AT_FLOOR:
        return "No: no method clearly beats predicting a constant, so there is nothing to gain."
    margin = f"{100 * results.manifest.report.margin:g}%"
    opening = {
        "better": "Yes:",
        "worse": "No, it does worse:",
        "equivalent": f"No, the two are within {margin} of each other:",
    }
    return f"{opening.get(row['verdict'], 'Not on this evidence:')} {gain}."
