"""What the trials of a dataset's searches can fairly be used to show."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness.report.findings.index import Findings
from harness.report.findings.outcome import Outcome
from harness.report.names import metric_name

Floats = NDArray[np.float64]


def comparable_searches(findings: Findings, dataset: str) -> dict[str, list[Outcome]]:
    """By back end, the searches whose losses may share an axis: one metric, on the same rows.

    Where a dataset has several kinds, those on validation data are preferred.
    """
    searches = [
        outcome
        for outcome in findings.cells(dataset)
        if outcome.failure is None and not outcome.given
        if any(trial.trial > 0 for trial in outcome.trials)
    ]
    by_backend = defaultdict(list)
    if searches:
        model = min(searches, key=lambda outcome: outcome.on_test)
        for outcome in searches:
            if tuned_loss(findings, outcome) == tuned_loss(findings, model):
                by_backend[outcome.cell.backend].append(outcome)
    return dict(by_backend)


def default_loss(findings: Findings, dataset: str) -> str:
    return "RMSE" if findings.manifest.datasets[dataset].task == "regression" else "log loss"


def tuned_loss(findings: Findings, outcome: Outcome) -> str:
    """What a search minimised, such as "validation log loss"."""
    selection = outcome.cell.selection
    special = {"loss": default_loss(findings, outcome.cell.dataset), "auc": "1 − AUC"}
    return f"{selection.select_on} {special.get(selection.tune_on, metric_name(selection.tune_on))}"


def relative_losses(searches: Sequence[Outcome], setting: str) -> dict[str, tuple[Floats, Floats]]:
    """By method: each trial's `setting`, and its loss over that of the best trial on its split.

    The loss is the first fold's, the only one that pruned trials have. Descent trials are left
    out: they repeat the leader's settings at other shrinkages, which would flatter its setting.
    """
    trials = [
        trial
        for outcome in searches
        for trial in outcome.trials
        if trial.stage != "descent" and trial.state != "diverged"
        if math.isfinite(trial.first_fold_loss)
        if not pd.isna(value := getattr(trial, setting)) and value > 0
    ]
    best: dict[int, float] = defaultdict(lambda: math.inf)
    for trial in trials:
        best[trial.split] = min(best[trial.split], trial.first_fold_loss)
    points = defaultdict(list)
    for trial in trials:
        if best[trial.split] > 0:
            ratio = trial.first_fold_loss / best[trial.split]
            points[trial.method].append((getattr(trial, setting), ratio))
    return {method: _columns(pairs) for method, pairs in points.items()}


def best_so_far(outcome: Outcome, by_cpu: bool) -> tuple[Floats, Floats]:
    """Effort per split, and the mean over splits of the best complete trial within that effort.

    It starts once every split has a complete trial, so that the mean is always over all of them.
    """
    seconds = {(t.split, t.trial): t.cpu_seconds for t in outcome.timings if t.step == "trial"}
    by_split: dict[int, list[Any]] = defaultdict(list)
    for trial in outcome.trials:
        by_split[trial.split].append(trial)
    paths = []
    for trials in by_split.values():
        costs = [seconds.get((t.split, t.trial), math.nan) if by_cpu else 1.0 for t in trials]
        losses = [t.loss if t.state == "complete" else math.inf for t in trials]
        paths.append((np.cumsum(costs), np.minimum.accumulate([math.inf, *losses])))
    effort = np.unique(np.concatenate([spent for spent, _ in paths]))
    if np.isnan(effort).any():
        return np.empty(0), np.empty(0)
    mean = np.mean([best[np.searchsorted(spent, effort, "right")] for spent, best in paths], axis=0)
    return effort[np.isfinite(mean)], mean[np.isfinite(mean)]


def _columns(pairs: Sequence[tuple[float, float]]) -> tuple[Floats, Floats]:
    first, second = np.array(pairs, dtype=float).T
    return first, second
