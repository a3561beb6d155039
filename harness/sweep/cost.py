"""What a study will take, before it starts: roughly in time, and with a margin in memory."""

import psutil

from harness.config.space import Choice, Dimension, Value, is_number
from harness.errors import DataError
from harness.sweep.study import Study

MAX_WIDTH = 1000
WORKER_BYTES = 400e6
ARRAYS_PER_ROUND = 12
"""Of (rows, q) float64: scores, gradients and hessians, and the library's copies of them."""

# Round figures for the machine of docs/speed.md. They ignore tree size, so deep trees take longer.
SECONDS_PER_TREE = 1e-4
SECONDS_PER_CELL = 2.5e-9
FOLDS_PER_PRUNED_TRIAL = 2.0
ROUNDS_BEFORE_STOPPING = {True: 45, False: 200}
"""With and without pruning, which keeps most trials at a large shrinkage."""


def estimate_seconds(study: Study) -> float:
    """CPU time; it can be off by a factor of 3, since curves turn when they please."""
    typical = {name: _middle(dimension) for name, dimension in study.space.items()}
    width, search = study.method.shape(typical).width, study.cell.search
    if width is None:
        return 0.0
    rounds = study.method.max_rounds(study.cell, typical)
    if search.early_stopping:
        rounds = min(rounds, ROUNDS_BEFORE_STOPPING[search.prune])
    folds = min(len(study.places), FOLDS_PER_PRUNED_TRIAL) if search.prune else len(study.places)
    curves = sum(min(study.cell.curves.max_rounds, 10 / rate) for rate in study.curve_shrinkages)
    cells = len(study.problem.fold(study.places[0]).train) * len(study.problem.dataset.columns)
    return (
        (study.trials * folds * rounds + curves)
        * width
        * (SECONDS_PER_TREE + SECONDS_PER_CELL * cells)
    )


def workers_that_fit(study: Study) -> int:
    """How many such fits this machine's memory holds at once; with none, an error."""
    widest = {name: _largest(dimension) for name, dimension in study.space.items()}
    dataset, rows = study.problem.dataset, study.problem.splits.rows
    width = study.method.shape(widest).width or dataset.outputs
    needed = WORKER_BYTES + rows * (8 * ARRAYS_PER_ROUND * width + 12 * len(dataset.columns))
    available = psutil.virtual_memory().available
    size = f"{rows:,} rows x {width:,} trees a round need about {needed / 2**30:,.1f} GiB of memory"
    if width > MAX_WIDTH:
        raise DataError(
            f"{size}, and the limit is {MAX_WIDTH:,} trees a round; lower extra_width, or if the "
            'target is a quantity set task = "regression"'
        )
    if needed > available:
        raise DataError(f"{size}, and {available / 2**30:,.1f} GiB is free; set max_rows")
    return int(available // needed)


def _middle(dimension: Dimension) -> Value:
    if isinstance(dimension, Choice):
        return dimension.choices[len(dimension.choices) // 2]
    return round((dimension.low + dimension.high) / 2) if dimension.whole else dimension.high


def _largest(dimension: Dimension) -> Value:
    return max(filter(is_number, dimension.extremes), default=dimension.extremes[0])
