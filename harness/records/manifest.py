"""manifest.json: everything that produced the numbers beside it."""

from typing import Any, Literal

from pydantic import Field

from harness.config.cell import Cell
from harness.config.experiment import Presentation
from harness.config.reading import Table
from harness.config.splitting import Splitting

FORMAT_VERSION = 2
PREDICTIONS_FILE = r"[a-z0-9_-]+-[0-9a-f]{16}\.parquet"


class Environment(Table):
    harness: str
    numerics: int
    libraries: dict[str, str]
    python: str
    cpu: str
    system: str


class SplitRecord(Table):
    index: int
    repeat: int
    train_rows: int
    test_rows: int
    sha256: str


class DatasetRecord(Table):
    entry: dict[str, Any]
    """Its table in datasets.toml, with any path cut to a file name."""
    source: dict[str, Any]
    sha256: str
    task: Literal["binary", "multiclass", "multilabel", "regression"]
    rows: int
    rows_used: int
    """Fewer than `rows` under `max_rows`."""
    features: int
    outputs: int
    splitting: Splitting
    design: Literal["cross-validation", "holdout", "fixed"]
    splits: tuple[SplitRecord, ...]
    repeatable: bool = True
    """False where the folds are given, by time or by OpenML, so that `repeats` adds none."""
    blocks: int = 0
    """How many blocks its test rows are dealt into. 0 for results of format 1."""
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    """Reasons to doubt the scores, such as a column that seems to leak the target."""
    headline: str = ""
    """The metric that decides here: `[report] metric` where it applies, else the tuned one."""


class MetricRecord(Table):
    """What a reader needs of a metric, so that no user's function is imported to read results."""

    label: str
    higher_is_better: bool
    perfect: float | None
    counts_rows: bool


class CellRecord(Table):
    cell: Cell
    tuned_on: str = ""
    """The metric, with "loss" resolved."""
    failure: str | None = None
    """Why the cell has no scores."""
    predictions: str | None = Field(default=None, pattern=rf"^{PREDICTIONS_FILE}$")
    """The name of its file in predictions/."""
    other_cpu: str | None = None
    """The processor of the earlier run that it was kept from, unless that is the environment's."""


class Manifest(Table):
    format_version: int = FORMAT_VERSION
    name: str
    origin: dict[str, str] = Field(default_factory=dict)
    """Which experiment the folder belongs to."""
    report: Presentation
    """Its `comparisons` are always spelt out; the first is the headline."""
    environment: Environment
    datasets: dict[str, DatasetRecord]
    metrics: dict[str, MetricRecord] = Field(default_factory=dict)
    cells: tuple[CellRecord, ...]
    missing: dict[str, str]
    """Datasets that were asked for and have no results, each with the reason."""
