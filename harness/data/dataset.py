"""A dataset as every later step sees it, whatever its source was."""

import hashlib
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from harness.identity import digest

Task = Literal["binary", "multiclass", "multilabel", "regression"]
Encoding = Literal["native", "one-hot", "codes"]
Transform = Literal["log1p", "log", "sqrt"]
Rows = NDArray[np.intp]
FixedSplits = tuple[tuple[Rows, Rows], ...]

TRANSFORMS = {"log1p": np.log1p, "log": np.log, "sqrt": np.sqrt}
INVERSE_TRANSFORMS = {"log1p": np.expm1, "log": np.exp, "sqrt": lambda y: np.maximum(y, 0) ** 2}


@dataclass(frozen=True)
class Column:
    """A feature, with every rule by which its cells were read.

    A saved model carries these as JSON values, so a new field needs a default.
    """

    name: str
    kind: Literal["numeric", "categorical", "date"]
    levels: tuple[str, ...] = ()
    missing_code: float | None = None
    """What a missing level becomes when levels are encoded as codes; None leaves it missing."""
    missing: tuple[str, ...] = ()
    """The entry's own markers for no value."""
    fill: float | None = None
    """What a missing number or date becomes."""
    decimal: str = "."
    date_format: str | None = None
    """Of dates written as text. None where the source had typed them."""
    origin: int = 0
    """What the numbers are counted from."""
    is_crowded: bool = False
    """Whether its integers are so long and so close that float64 merges many."""
    has_thousands_points: bool = False
    """Whether it holds whole numbers written as 1.234, which pandas takes for fractions."""
    from_text: bool = False
    """Whether its labels come from a file in which pandas would take `NA` for no value."""
    had_blanks: bool = False
    """Whether such a label stood beside missing ones, so that pandas leaves them all alike."""
    may_be_shifted: bool = False
    """Whether its file's rows are longer than the header, so that pandas misnames the columns."""


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    task: Task
    values: NDArray[np.floating]
    """(rows, columns). NaN is missing; a categorical cell is an index into its column's levels."""
    columns: tuple[Column, ...]
    targets: NDArray[np.float64]
    """(rows, targets). Binary and multi-class data have one column, of indices into `classes`."""
    target_names: tuple[str, ...]
    sha256: str
    """Of the data that can change a score; equal tables in any file format agree."""
    classes: tuple[str, ...] = ()
    """Of two classes, the second is the positive one."""
    encoding: Encoding = "native"
    transform: Transform | None = None
    """What was applied to the source's targets to give `targets`."""
    weights: NDArray[np.float64] | None = None
    """One for each row, all above 0, with a mean of 1. `sha256` is of those that were given."""
    groups: NDArray[np.intp] | None = None
    time: NDArray[np.float64] | None = None
    copies: NDArray[np.intp] | None = None
    """For each row, the first row that it repeats, or itself. None if splits may part them."""
    source_rows: Rows | None = None
    """Each row's place among the source's data rows, from 0. None if no row was dropped."""
    fixed_splits: FixedSplits = ()
    """(train, test) rows: one pair from `test_path` or `test_rows`, or an OpenML task's folds."""
    fixed_repeats: int = 1
    """How many equally long runs of folds `fixed_splits` holds, one after another."""
    source: dict[str, Any] = field(default_factory=dict)
    """Where the data came from, for the manifest: JSON values, and no absolute path."""
    notes: tuple[str, ...] = ()
    """Choices made while reading that a user should know of."""
    cautions: tuple[str, ...] = ()
    """Reasons to doubt any score on this dataset, short enough to stand beside one."""
    dropped: dict[str, str] = field(default_factory=dict)
    """Why each column that is neither a feature nor a target was left out."""

    @property
    def outputs(self) -> int:
        """d: how many raw scores a model gives per row."""
        return len(self.classes) if self.task == "multiclass" else self.targets.shape[1]


def fingerprint(dataset: Dataset) -> str:
    """The hash that results are keyed on, beside those of the splits.

    It leaves out the spelling of names and labels, which cannot change a score, and `copies`,
    which changes only the splits.
    """
    return digest(
        {
            "task": dataset.task,
            "classes": len(dataset.classes),
            "encoding": dataset.encoding,
            "columns": [
                [column.kind == "categorical", column.missing_code] for column in dataset.columns
            ],
            "values": _hash_array(dataset.values),
            "targets": _hash_array(dataset.targets),
            "groups": None if dataset.groups is None else _hash_array(dataset.groups),
            "time": None if dataset.time is None else _hash_array(dataset.time),
            "splits": [[_hash_array(side) for side in pair] for pair in dataset.fixed_splits],
            "repeats": dataset.fixed_repeats,
        }
        | ({} if dataset.weights is None else {"weights": _hash_array(dataset.weights)})
    )


def _hash_array(array: NDArray[Any]) -> str:
    cells = np.ascontiguousarray(array)
    return digest([cells.dtype.str, cells.shape, hashlib.sha256(cells.data).hexdigest()])
