"""What every method that grows trees on a back end has in common."""

from dataclasses import dataclass
from typing import Any, Self

from harness.boosting.backends import get_backend
from harness.boosting.backends.base import TreeSettings
from harness.boosting.losses import LARGEST_LOG_ODDS_STEP
from harness.config.cell import Cell
from harness.config.search import Search
from harness.config.space import Settings, Space
from harness.data.dataset import Task
from harness.errors import ConfigError
from harness.methods.base import Method, Shape

TREE_SETTINGS = ("shrinkage", "leaves", "row_sample", "column_sample")
BETA_SETTINGS = ("extra_width", "beta", "beta_shrinkage", "copies")

# XGBoost's default min_child_weight means one row under squared error, where a row's hessian is 1.
LOG_LOSS_ROW_HESSIAN = 0.25


@dataclass(frozen=True)
class TreeMethod(Method):
    backend: str

    @classmethod
    def of(cls, cell: Cell, task: Task, outputs: int) -> Self:
        return cls(task, outputs, cell.backend)

    def import_code(self) -> None:
        get_backend(self.backend)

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
        for name, dimension in table.items():
            for value in dimension.extremes:
                backend.canonical({name: value})
        names = backend.canonical(
            {name: dimension.extremes[0] for name, dimension in table.items()}
        )
        canonical = dict(zip(names, table.values(), strict=True))
        return {backend.own_settings.get(name, name): canonical[name] for name in sorted(canonical)}

    def shape(self, settings: Settings) -> Shape:
        given: dict[str, Any] = settings
        shrinkage = float(given["shrinkage"])
        # XGBoost's max_leaves = 0 means no limit.
        return Shape(shrinkage, shrinkage, given["leaves"] or None, self.outputs)

    def samples(self, settings: Settings) -> bool:
        return settings["row_sample"] != 1 or settings["column_sample"] != 1

    def max_rounds(self, cell: Cell, settings: Settings) -> int:
        return cell.search.max_rounds

    def tree_settings(self, settings: Settings, seed: int, rows: int) -> TreeSettings:
        given: dict[str, Any] = settings
        classifies = self.task != "regression"
        return TreeSettings(
            shrinkage=self.shape(settings).tree_shrinkage or 0.0,
            leaves=given["leaves"],
            row_sample=float(given["row_sample"]),
            column_sample=float(given["column_sample"]),
            seed=seed,
            row_hessian=LOG_LOSS_ROW_HESSIAN if classifies else 1.0,
            # Under LightGBM's own limit of 20, a fit on fewer than 40 rows could never split.
            leaf_rows=min(max(rows // 10, 1), TreeSettings.leaf_rows),
            largest_step=LARGEST_LOG_ODDS_STEP if classifies else 0.0,
            params={k: v for k, v in given.items() if k not in TREE_SETTINGS + BETA_SETTINGS},
        )
