"""From the user's X to the matrix that a back end sees, the same way in fit and in predict."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype, is_float, is_scalar
from scipy.sparse import issparse
from sklearn.utils import check_array

from harness.boosting.backends.base import Features, Forest
from harness.boosting.losses import Array
from harness.data.cells import is_dates, read_labels, read_like
from harness.data.dataset import Column, Dataset, Encoding, Rows
from harness.data.encoding import Encoder, Feature, Values, fit_encoder
from harness.data.notation import spell
from harness.data.table import column_to_arrow, is_text, match_column, with_usual_types
from harness.errors import ConfigError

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

type Inputs = pd.DataFrame | Values


def as_table(X: Any) -> Inputs:
    """A DataFrame or an Arrow table as a DataFrame, and anything else as a dense array."""
    if not isinstance(X, pd.DataFrame | pd.Series) and hasattr(X, "__arrow_c_stream__"):
        X = with_usual_types(pa.table(X)).to_pandas(types_mapper=pd.ArrowDtype)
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
class InputColumns:
    """The training columns."""

    columns: tuple[Column, ...]
    is_named: bool
    is_from_dataset: bool = False
    """If so, X is the dataset's raw table: it has other columns too, and its cells need reading."""

    @classmethod
    def of(cls, table: Inputs) -> InputColumns:
        if isinstance(table, pd.DataFrame):
            return cls(tuple(_describe(cells) for _, cells in table.items()), is_named=True)
        return cls(tuple(Column(f"x{i}", "numeric") for i in range(table.shape[1])), is_named=False)

    def select(self, table: Inputs) -> Inputs:
        """A dataset's features, out of its raw table. An array must hold just those, in order."""
        if not self.is_from_dataset:
            return table
        wanted = [column.name for column in self.columns]
        if not isinstance(table, pd.DataFrame):
            if table.shape[1] != len(wanted):
                raise ValueError(f"X has {table.shape[1]} columns, but the model reads {wanted}")
            return pd.DataFrame(table, columns=wanted)
        if self.columns[0].may_be_shifted and _looks_shifted(table):
            raise ValueError(
                "the file's rows end in a delimiter that its header lacks, so pandas shifts its "
                "columns; read it with index_col=False, and give X the default index and no empty "
                "last column"
            )
        # pandas turns a Parquet file's saved index back into an index.
        indexed = [name for name in table.index.names if name in wanted and name not in table]
        table = table.reset_index(indexed) if indexed else table
        names = [str(name) for name in table.columns]
        found = [match_column(name, names) for name in wanted]
        if absent := [name for name, match in zip(wanted, found, strict=True) if match is None]:
            raise ValueError(f"X lacks the columns {absent}; it has {names}")
        return table.iloc[:, [names.index(str(name)) for name in found]].set_axis(wanted, axis=1)

    def read(self, table: Inputs) -> Values:
        """(rows, columns), in the form of a dataset's values."""
        table = self.select(table)
        are_numbers = all(column.kind == "numeric" for column in self.columns)
        if not isinstance(table, pd.DataFrame):
            if not are_numbers:
                raise ValueError("X had labels or dates in fit, so it must be a DataFrame")
            return table
        # scikit-learn compares names only when they are strings.
        names, expected = [str(name) for name in table.columns], [c.name for c in self.columns]
        if self.is_named and names != expected:
            raise ValueError(f"X had the columns {expected} in fit, not {names}")
        if are_numbers and not self.is_from_dataset and _has_only_plain_numbers(table):
            return table.to_numpy(np.result_type(np.float32, *set(table.dtypes)))
        pairs = zip(table.items(), self.columns, strict=True)
        read = [read_like(_arrow_like(cells, column), column) for (_, cells), column in pairs]
        return np.array(read, dtype=np.float64).T


def _looks_shifted(table: pd.DataFrame) -> bool:
    """Whether the first column may have become the index, and left the last one empty."""
    is_counted = table.index.equals(pd.RangeIndex(len(table)))
    return not is_counted or bool(table.iloc[:, -1].isna().all())


def _arrow_like(series: pd.Series, column: Column) -> pa.ChunkedArray:
    if series.dtype == object and column.decimal == "," and not column.has_thousands_points:
        # In a sheet, real numbers may stand among those that were typed as text.
        series = series.map(lambda cell: _spell(cell).replace(".", ",") if is_float(cell) else cell)
    return _to_arrow(series, as_labels=bool(column.levels))


def _has_only_plain_numbers(table: pd.DataFrame) -> bool:
    return all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in set(table.dtypes))


def _describe(series: pd.Series) -> Column:
    """A DataFrame declares its types: text is labels, and a categorical keeps its order."""
    name = str(series.name)
    if isinstance(series.dtype, pd.CategoricalDtype):
        levels = filter(None, map(_spell, series.cat.categories))
        return Column(name, "categorical", tuple(dict.fromkeys(levels)))
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf":
        return Column(name, "numeric")
    cells = _to_arrow(series)
    if is_text(cells) or pa.types.is_dictionary(cells.type):
        return Column(name, "categorical", read_labels(cells).levels)
    return Column(name, "date" if is_dates(cells) else "numeric")


def _to_arrow(series: pd.Series, as_labels: bool = False) -> pa.ChunkedArray:
    if isinstance(series.dtype, pd.CategoricalDtype):
        categories, codes = series.cat.categories.to_series(name=series.name), series.cat.codes
        if as_labels and categories.dtype.kind not in "biuf":
            categories = categories.astype(object).map(_spell)
        return _to_arrow(categories).take(pa.array(codes, mask=codes.to_numpy() < 0))
    if isinstance(series.dtype, pd.SparseDtype):
        series = series.sparse.to_dense()
    content = infer_dtype(series.dropna() if series.dtype == object else series)
    if content in ("complex", "bytes") or ("mixed" in content and not all(map(is_scalar, series))):
        raise ValueError(
            f"column {series.name!r} holds {content} values; convert it to numbers, dates or labels"
        )
    if content in ("mixed", "mixed-integer", "interval", "period"):
        series = series.astype(object).map(_spell, na_action="ignore")
    elif content == "date" and any(isinstance(cell, datetime) for cell in series.dropna()):
        series = pd.to_datetime(series, utc=True)  # Arrow would cut the times off.
    return with_usual_types(pa.table({"cells": column_to_arrow(series)}))["cells"]


def _spell(label: Any) -> str:
    """One spelling for 1, 1.0 and "1", since a missing cell is enough to change a column's type."""
    return spell(label.item() if isinstance(label, np.number | np.bool_) else label)


@dataclass(frozen=True)
class Reader:
    schema: InputColumns
    encoder: Encoder

    def features(self, table: Inputs) -> Features:
        return self.encoder.apply(self.schema.read(table))

    def thinned(self, forest: Forest) -> Reader:
        return Reader(self.schema, self.encoder.thinned(forest.cuts))

    def by_column(self, per_feature: Array, axis: int = 0) -> Array:
        """Sum over each input column's features: several if one-hot, and none if constant."""
        per_feature = np.moveaxis(per_feature, axis, 0)
        totals = np.zeros((len(self.schema.columns), *per_feature.shape[1:]))
        np.add.at(totals, np.array(self.encoder.sources, dtype=np.intp), per_feature)
        return np.moveaxis(totals, 0, axis)


def fit_reader(
    table: Inputs, rows: Rows, categories: Encoding, library_params: Collection[str]
) -> tuple[Reader, Features]:
    """Learn the encoding from the training `rows`, and return those rows encoded."""
    schema = InputColumns.of(table)
    values = schema.read(table)
    seen = values
    if "estimator" in library_params:
        # The encoder rescales a column that float32 coarsens, which only a tree does not mind.
        with np.errstate(over="ignore"):
            seen = values.astype(np.float32, copy=False)
    encoder = _fit_encoder(seen, schema, rows, categories, library_params)
    return Reader(schema, encoder), encoder.apply(values, rows)


def dataset_reader(
    dataset: Dataset, library_params: Collection[str] = ()
) -> tuple[Reader, Features]:
    """A reader of the dataset's raw table, and all its rows, encoded as in a benchmark."""
    rows = np.arange(len(dataset.values))
    schema = InputColumns(dataset.columns, is_named=True, is_from_dataset=True)
    encoder = _fit_encoder(dataset.values, schema, rows, dataset.encoding, library_params)
    return Reader(schema, encoder), encoder.apply(dataset.values, rows)


def _fit_encoder(
    values: Values, schema: InputColumns, rows: Rows, categories: Encoding, params: Collection[str]
) -> Encoder:
    # A model other than the back ends' trees would read native codes as quantities.
    encoding = "one-hot" if categories == "native" and "estimator" in params else categories
    encoder = fit_encoder(values, schema.columns, rows, encoding)
    if per_column := sorted(_PER_COLUMN_PARAMETERS.intersection(params)):
        return _keep_positions(encoder, len(schema.columns), per_column[0])
    return encoder


def _keep_positions(encoder: Encoder, columns: int, parameter: str) -> Encoder:
    """Put constant columns back, or `parameter` would be applied to their neighbours."""
    if any(feature.kind == "one-hot" for feature in encoder.features):
        raise ConfigError(f'{parameter} counts columns, so it cannot go with categories="one-hot"')
    varying = {feature.source: feature for feature in encoder.features}
    return Encoder(tuple(varying.get(index, Feature(index, "numeric")) for index in range(columns)))
