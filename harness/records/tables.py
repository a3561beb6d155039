"""The columns of each CSV file in results/, and the order of its rows."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

CELL = {"dataset": "str", "backend": "str", "method": "str"}
_SPLIT = CELL | {"split": "Int64"}
_MODEL = {
    "rounds": "Int64",
    "trees": "Int64",  # rounds x width
    "shrinkage": "float64",  # as searched: the effective step under equal_step
    "leaves": "Int64",
    "width": "Int64",
    "beta": "str",
    "tree_shrinkage": "float64",  # what each tree is multiplied by
}
_PAIR = {"metric": "str", "method": "str", "baseline": "str"}
_GAIN = {"gain": "float64", "gain_low": "float64", "gain_high": "float64"}


@dataclass(frozen=True)
class Schema:
    key: dict[str, str]
    values: dict[str, str]
    has_settings: bool = False
    """Any further column is a setting, of whatever type its values have."""

    @property
    def dtypes(self) -> dict[str, str]:
        return {**self.key, **self.values}

    def without(self, columns: Collection[str]) -> Schema:
        key, values = (
            {k: v for k, v in part.items() if k not in columns} for part in (self.key, self.values)
        )
        return Schema(key, values)

    def settings(self, frame: pd.DataFrame) -> list[str]:
        return sorted(set(frame.columns) - set(self.dtypes)) if self.has_settings else []

    def frame(self, rows: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
        return self.arrange(pd.DataFrame(list(rows), dtype=object))

    def arrange(self, frame: pd.DataFrame) -> pd.DataFrame:
        """With exactly this table's columns, in order; one that `frame` lacks is left empty."""
        settings = [name for name in self.settings(frame) if frame[name].notna().any()]
        typed = frame.reindex(columns=list(self.dtypes)).astype(self.dtypes)
        typed[settings] = frame[settings].convert_dtypes()
        return typed.sort_values(list(self.key), kind="stable", ignore_index=True)

    def to_bytes(self, frame: pd.DataFrame) -> bytes:
        return self.arrange(frame).to_csv(index=False, lineterminator="\n").encode()

    def read(self, source: Path) -> pd.DataFrame:
        # Only an empty field is missing, since a dataset may well be called "NA".
        frame = pd.read_csv(source, dtype=self.dtypes, keep_default_na=False, na_values=[""])
        if missing := [name for name in self.dtypes if name not in frame]:
            raise ValueError(f"it has no column {missing[0]!r}")
        return self.arrange(frame)


def pack(numbers: NDArray[np.float64], digits: int = 6) -> str | None:
    """Many numbers in one field, since a row for each would make the file several times larger."""
    return " ".join(f"{number:.{digits}g}" for number in numbers) or None


def unpack(text: str) -> NDArray[np.float64]:
    return np.array(text.split(), dtype=np.float64)


def settings_key(settings: Mapping[str, Any]) -> str:
    """Names a combination of a grid, alike before and after a trip through a CSV file."""

    def spell(value: Any) -> str:
        try:
            return f"{float(str(value)):.15g}"
        except ValueError:
            return str(value)

    given = {name: value for name, value in settings.items() if pd.isna(value) is not True}
    return " ".join(f"{name}={spell(given[name])}" for name in sorted(given)) or "-"


def of_cells(table: pd.DataFrame, cells: Collection[tuple[str, str, str]]) -> pd.DataFrame:
    return table[pd.MultiIndex.from_frame(table[list(CELL)]).isin(cells)]


SCHEMAS = {
    # A failed cell keeps its rows, with status "failed" and no values.
    "scores": Schema(
        _SPLIT | {"metric": "str"},
        {"value": "float64"}
        | _MODEL
        | {
            "trial": "Int64",  # the winner's number in trials.csv
            "selected_on": "str",  # validation or test
            "at_limit": "str",  # settings on a search limit, such as "leaves=high rounds=high"
            "status": "str",  # ok or failed
        },
    ),
    "trials": Schema(
        _SPLIT | {"trial": "Int64"},
        {
            "state": "str",  # complete, pruned or diverged
            "stage": "str",  # given, search, scout, descent or repeat
            "folds": "Int64",  # how many inner folds it ran on
            "loss": "float64",  # the tuned metric (1 - AUC for auc), averaged over those folds
            "first_fold_loss": "float64",  # the same on fold 0, which every trial runs
        }
        | _MODEL
        | {
            "trees_grown": "Int64",  # over all its folds, past the best round too
            "seed": "Int64",  # of beta and of row and column sampling
            "settings": "str",  # JSON
        },
    ),
    # The loss (log loss or RMSE) after each round, thinned; the best round is kept.
    "curves": Schema(
        CELL | {"leaves": "Int64", "shrinkage": "float64", "rounds": "Int64"},
        {
            "trees": "Int64",
            "loss": "float64",  # on validation rows, averaged over folds
            "loss_low": "float64",
            "loss_high": "float64",
            "train_loss": "float64",
            "folds": "Int64",
            "best": "boolean",  # this row is its curve's minimum
            "turned": "boolean",  # false on every row of a curve still falling at the cap
        },
    ),
    "grid": Schema(
        _SPLIT | {"metric": "str"},
        {"value": "float64", "rounds": "Int64", "trees": "Int64"},
        has_settings=True,
    ),
    # All cells of a dataset share the blocks of test rows, so their pseudo-values are paired.
    "blocks": Schema(
        CELL | {"metric": "str", "settings": "str"},  # of a grid's combination; empty for a winner
        {"pseudo_values": "str", "repeat_noise": "str"},  # a number per block, between spaces
    ),
    "comparisons": Schema(
        {"dataset": "str", "backend": "str"} | _PAIR,  # the back end may be "all"
        {
            "difference": "float64",  # method - baseline
            "low": "float64",
            "high": "float64",
            "p_adjusted": "float64",
            "verdict": "str",  # better, worse, equivalent or inconclusive
            "p": "float64",
            "detectable": "float64",  # the smallest difference that the test could have found
            "test": "str",  # which test ran, or why none could
        }
        | _GAIN
        | {
            "settled_by": "str",  # for an inconclusive test: repeats or rows
            "not_pooled": "str",  # why the dataset is left out of pooled.csv; empty if it is in
        },
    ),
    "pooled": Schema(
        {"group": "str", "scope": "str"} | _PAIR,
        {"datasets": "Int64"} | _GAIN | {"verdict": "str"},
    ),
    "timings": Schema(
        _SPLIT | {"step": "str", "trial": "Int64"},  # step: trial, refit or curves
        {
            "cpu_seconds": "float64",
            "tree_seconds": "float64",  # the part inside the library
            "predict_seconds": "float64",  # of a refit, for all its test rows
            "model_bytes": "Int64",  # of a refit
        },
    ),
}
