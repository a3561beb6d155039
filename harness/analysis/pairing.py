"""Which test two cells' scores allow, or the reason that they allow none."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from harness.analysis.estimate import Estimate, corrected_resampled, seeds_and_rows

MIN_SEEDS = 3
_ROUNDING = 1e-12  # Relative to the scores: less spread than this is floating-point error.


@dataclass(frozen=True)
class Design:
    """How a dataset was split, with the mean number of rows on each side."""

    kind: Literal["cross-validation", "holdout", "fixed"]
    train_rows: float
    test_rows: float


@dataclass(frozen=True, eq=False)
class Sample:
    """One cell's values of one metric."""

    splits: tuple[int, ...]
    values: NDArray[np.float64]
    """(splits,). NaN where the metric is undefined."""
    pseudo_values: NDArray[np.float64]
    """(splits, blocks), with no blocks unless the split is fixed."""
    failed: bool
    selected_on_test: bool


@dataclass(frozen=True)
class Pairing:
    test: str
    """The test's name or, when there is no estimate, the reason."""
    difference: float = math.nan
    estimate: Estimate | None = None


def pair(method: Sample, baseline: Sample, design: Design, metric: str) -> Pairing:
    if method.failed or baseline.failed:
        return Pairing("none: a cell failed")
    defined = np.isfinite(method.values)
    # Dropping a split that only one side lost would flatter that side.
    if method.splits != baseline.splits or (defined != np.isfinite(baseline.values)).any():
        return Pairing("none: not scored on the same splits")
    if not defined.any():
        return Pairing("none: the metric is undefined")

    differences = method.values[defined] - baseline.values[defined]
    difference = float(differences.mean())
    if method.selected_on_test or baseline.selected_on_test:
        return Pairing("none: selected on test", difference)

    # Error counts often tie by chance, and a spread of zero would read as certainty. So an error
    # rate is never taken to be steadier than one row of the largest test split.
    resolution = 1 / math.ceil(design.test_rows) if metric == "error" else 0.0
    if design.kind == "fixed":
        if len(differences) < MIN_SEEDS:
            return Pairing(f"none: fewer than {MIN_SEEDS} seeds", difference)
        if not (_has_blocks(method, defined) and _has_blocks(baseline, defined)):
            return Pairing("none: too few test rows", difference)
        by_block = (method.pseudo_values[defined] - baseline.pseudo_values[defined]).mean(axis=0)
        test = "bootstrap over seeds and rows"
        estimate = seeds_and_rows(differences, by_block, resolution)
    else:
        if len(differences) < 2:
            return Pairing("none: a single split", difference)
        test = "corrected resampled t"
        estimate = corrected_resampled(
            differences, design.test_rows / design.train_rows, resolution
        )

    if estimate.standard_error <= _ROUNDING * np.abs(baseline.values[defined]).max():
        reason = "the same difference" if differences.any() else "equal scores"
        return Pairing(f"none: {reason} on every split", difference)
    if not defined.all():
        test += f" on {defined.sum()} of {len(defined)} splits"
    return Pairing(test, difference, estimate)


def _has_blocks(sample: Sample, defined: NDArray[np.bool_]) -> bool:
    pseudo_values = sample.pseudo_values[defined]
    return pseudo_values.shape[1] >= 2 and bool(np.isfinite(pseudo_values).all())
