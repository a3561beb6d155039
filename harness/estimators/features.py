"""From the user's X to the matrix that a back end sees, the same way in fit and in predict."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import check_array

from harness.boosting.backends.base import Features
from harness.boosting.losses import Array
from harness.data.dataset import Column, Rows
from harness.data.encoding import Encoder, Feature, Values, fit_encoder
from harness.errors import ConfigError
from harness.estimators.columns import describe_column, read_column
from harness.estimators.parameters import Plan

SAMPLED_ROWS = 4096
TOLERATED_MERGES = 0.01
"""The share of a sample's distinct values that rounding to float32 may cost."""
_PER_COLUMN_PARAMETERS = frozenset(
    {
        "cegb_penalty_feature_coupled",
        "cegb_penalty_feature_lazy",
        "feature_contri",
        "interaction_constraints",
        "max_bin_by_feature",
        "monotone_constraints",
        "monotonic_cst",
    }
)

Table: TypeAlias = pd.DataFrame | Values


def as_table(X: Any) -> Table:
    """A DataFrame as it is, and anything else as a dense array of floats."""
    if isinstance(X, pd.DataFrame):
        if X.empty:
            raise ValueError(f"X needs at least one row and one column; its shape is {X.shape}")
        return X
    # XGBoost reads a sparse matrix's zeros as missing, so its dense copy would predict otherwise.
    dense = X.toarray() if issparse(X) else X
    if isinstance(dense, np.ma.MaskedArray):
        dense = np.ma.filled(dense.astype(np.float64), np.nan)
    return check_array(dense, dtype=(np.float64, np.float32), ensure_all_finite=False)


@dataclass(frozen=True)
class Schema:
    """The training columns."""

    columns: tuple[Column, ...]
    is_named: bool

    @classmethod
    def of(cls, table: Table) -> "Schema":
        if isinstance(table, pd.DataFrame):
            return cls(tuple(describe_column(cells) for _, cells in table.items()), is_named=True)
        return cls(tuple(Column(f"x{i}", "numeric") for i in range(table.shape[1])), is_named=False)

    def read(self, table: Table) -> Values:
        """(rows, columns), in the form of a dataset's values."""
        if not isinstance(table, pd.DataFrame):
            if any(column.kind != "numeric" for column in self.columns):
                raise ValueError("X had labels or dates in fit, so it must be a DataFrame")
            return table
        # scikit-learn compares names only when they are strings.
        names, expected = [str(name) for name in table.columns], [c.name for c in self.columns]
        if self.is_named and names != expected:
            raise ValueError(f"X had the columns {expected} in fit, not {names}")
        if all(c.kind == "numeric" for c in self.columns) and _has_only_plain_numbers(table):
            return table.to_numpy(np.result_type(np.float32, *set(table.dtypes)))
        pairs = zip(table.items(), self.columns, strict=True)
        return np.array([read_column(cells, column) for (_, cells), column in pairs]).T


def _has_only_plain_numbers(table: pd.DataFrame) -> bool:
    return all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in set(table.dtypes))


@dataclass(frozen=True)
class Reader:
    schema: Schema
    encoder: Encoder

    def features(self, table: Table) -> Features:
        return self.encoder.apply(self.schema.read(table))

    def by_column(self, per_feature: Array, axis: int = 0) -> Array:
        """Sum over each input column's features: several if one-hot, and none if constant."""
        per_feature = np.moveaxis(per_feature, axis, 0)
        totals = np.zeros((len(self.schema.columns), *per_feature.shape[1:]))
        np.add.at(totals, np.array(self.encoder.sources, dtype=np.intp), per_feature)
        return np.moveaxis(totals, 0, axis)


def fit_reader(table: Table, rows: Rows, plan: Plan) -> tuple[Reader, Features]:
    """Learn the encoding from the training `rows`, and return those rows encoded."""
    schema = Schema.of(table)
    values = schema.read(table)
    for_trees = plan.base_model is None
    # Any other model would read native codes as quantities.
    encoding = "one-hot" if plan.categories == "native" and not for_trees else plan.categories
    encoder = fit_encoder(_rounded(values, rows, for_trees), schema.columns, rows, encoding)
    if per_column := sorted(_PER_COLUMN_PARAMETERS & plan.trees.params.keys()):
        encoder = _keep_positions(encoder, len(schema.columns), per_column[0])
    return Reader(schema, encoder), encoder.apply(values, rows)


def _rounded(values: Values, rows: Rows, for_trees: bool) -> Values:
    """Round to float32 every column that the encoder is to leave on its own scale.

    It rescales a column in which float32 merges any two values, as chance does in a long one.
    That moves LightGBM's bins away from the native library's, and changes the fit of any model
    but a tree, so it is kept for columns like timestamps, and for trees.
    """
    with np.errstate(over="ignore"):
        rounded = values.astype(np.float32, copy=False)
    if values.dtype == np.float32 or not for_trees:
        return rounded
    sample = values[rows[:: max(1, len(rows) // SAMPLED_ROWS)]]
    is_fine = _needs_float64(sample)
    return np.where(is_fine, values, rounded) if is_fine.any() else rounded


def _needs_float64(sample: Values) -> NDArray[np.bool_]:
    """Per column. A comparison with NaN is false, so missing cells are not counted."""
    exact = np.sort(sample, axis=0)
    with np.errstate(over="ignore"):
        gaps, gaps_left = ((c[1:] > c[:-1]).sum(axis=0) for c in (exact, exact.astype(np.float32)))
    return gaps_left < (1 - TOLERATED_MERGES) * gaps


def _keep_positions(encoder: Encoder, columns: int, parameter: str) -> Encoder:
    """Put constant columns back, or `parameter` would be applied to their neighbours."""
    if any(feature.kind == "one-hot" for feature in encoder.features):
        raise ConfigError(f'{parameter} counts columns, so it cannot go with categories="one-hot"')
    varying = {feature.source: feature for feature in encoder.features}
    return Encoder(tuple(varying.get(index, Feature(index, "numeric")) for index in range(columns)))
