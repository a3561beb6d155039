"""A cell of the comparison table: one method on one back end and dataset, fully resolved."""

from pydantic import Field

from harness.config.reading import Table
from harness.config.search import Curves, Search, Selection
from harness.config.space import AnyDimension


class UserEstimator(Table):
    """A scikit-learn-compatible estimator named in an experiment file."""

    classifier: str | None = None
    regressor: str | None = None
    space: dict[str, AnyDimension] = Field(default_factory=dict)
    source_sha256: str = ""
    """Of the code behind those import paths, so that editing it retires its cached results."""


class Cell(Table):
    dataset: str
    backend: str
    method: str
    base: str
    """The built-in method that does the fitting, or "estimator"."""
    seed: int
    selection: Selection
    search: Search
    curves: Curves
    estimator: UserEstimator | None = None

    @property
    def name(self) -> tuple[str, str, str]:
        return (self.dataset, self.backend, self.method)

    def __str__(self) -> str:
        return " / ".join(self.name)
