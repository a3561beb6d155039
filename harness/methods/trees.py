"""What every method that grows trees on a back end has in common."""

from dataclasses import dataclass
from typing import Any, Self

from harness.boosting.backends import BACKENDS, get_backend
from harness.boosting.backends.base import TreeSettings
from harness.config.cell import Cell
from harness.config.search import Search
from harness.config.space import Settings, Space
from harness.data.dataset import Task
from harness.errors import ConfigError, did_you_mean
from harness.methods.base import Method, Shape

TREE_SETTINGS = ("shrinkage", "leaves", "row_sample", "column_sample")
BETA_SETTINGS = ("extra_width", "beta", "beta_shrinkage", "copies")


@dataclass(frozen=True)
class TreeMethod(Method):
    backend: str

    @classmethod
    def of(cls, cell: Cell, task: Task, outputs: int) -> Self:
        return cls(task, outputs, cell.backend)

    def __post_init__(self) -> None:
        if self.backend not in BACKENDS:
            hint = did_you_mean(self.backend, BACKENDS)
            raise ConfigError(f"unknown back end {self.backend!r}; {hint}")

    def space(self, cell: Cell) -> Space:
        ours = {name: getattr(cell.search, name) for name in TREE_SETTINGS}
        return ours | self._library_space(cell.search)

    def _library_space(self, search: Search) -> Space:
        """A parameter that is one of our settings under another name takes that one's place."""
        if not (table := getattr(search, self.backend)):
            return {}
        backend = get_backend(self.backend)
        if "estimator" in table:
            raise ConfigError("[search.sklearn] cannot name an estimator; use [method.NAME]")
        canonical = backend.canonical(table)
        return {backend.own_settings.get(name, name): canonical[name] for name in sorted(canonical)}

    def shape(self, settings: Settings) -> Shape:
        given: dict[str, Any] = settings
        shrinkage = float(given["shrinkage"])
        # XGBoost's max_leaves = 0 means no limit.
        return Shape(shrinkage, shrinkage, given["leaves"] or None, self.outputs)

    def max_rounds(self, cell: Cell, settings: Settings) -> int:
        return cell.search.max_rounds

    def tree_settings(self, settings: Settings, seed: int) -> TreeSettings:
        given: dict[str, Any] = settings
        return TreeSettings(
            shrinkage=self.shape(settings).tree_shrinkage or 0.0,
            leaves=given["leaves"],
            row_sample=float(given["row_sample"]),
            column_sample=float(given["column_sample"]),
            seed=seed,
            params={k: v for k, v in given.items() if k not in TREE_SETTINGS + BETA_SETTINGS},
        )
