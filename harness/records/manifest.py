"""manifest.json: everything that produced the numbers beside it."""

from typing import Any, Literal

from harness.config.cell import Cell
from harness.config.experiment import Presentation
from harness.config.reading import Table
from harness.config.splitting import Splitting

FORMAT_VERSION = 1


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
    notes: tuple[str, ...] = ()


class CellRecord(Table):
    cell: Cell
    failure: str | None = None
    """Why the cell has no scores."""


class Manifest(Table):
    format_version: int = FORMAT_VERSION
    name: str
    report: Presentation
    """Its `comparisons` are always spelt out; the first is the headline."""
    environment: Environment
    datasets: dict[str, DatasetRecord]
    cells: tuple[CellRecord, ...]
    missing: dict[str, str]
    """Datasets that were asked for and have no results, each with the reason."""
