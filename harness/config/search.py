"""The keys that say how a method is tuned: [search], [curves] and part of [protocol]."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, PlainValidator, StrictBool, StrictInt, ValidationInfo, field_validator

from harness.config.reading import Table
from harness.config.space import (
    AS_TABLE,
    AnyDimension,
    Choice,
    Dimension,
    Range,
    Settings,
    dimension_of,
    fixed,
    is_number,
    parse_dimension,
)

BetaKind = Literal["I", "In", "R", "Rn"]
Start = Literal["prior", "zero"]
MAX_ROUNDS = 1_000_000
MAX_LEAVES = 131_072  # LightGBM's own limit


def _is_whole(value: Any) -> bool:
    return is_number(value) and isinstance(value, int)


_shrinkage = dimension_of("a number above 0", lambda v: is_number(v) and v > 0, log=True, real=True)
_leaves = dimension_of(
    f"a whole number from 2 to {MAX_LEAVES}",
    lambda v: _is_whole(v) and 2 <= v <= MAX_LEAVES,
    log=True,
)
_width = dimension_of("a whole number", _is_whole)
_beta = dimension_of("I, In, R or Rn", lambda v: v in get_args(BetaKind))
_rate = dimension_of("0 or more", lambda v: is_number(v) and v >= 0, log=True, real=True)
_share = dimension_of("above 0 and at most 1", lambda v: is_number(v) and 0 < v <= 1, real=True)


_PARSERS = {
    "shrinkage": _shrinkage,
    "leaves": _leaves,
    "row_sample": _share,
    "column_sample": _share,
}
SYNONYMS = {
    "xgboost": {
        **dict.fromkeys(("eta", "learning_rate"), "shrinkage"),
        "max_leaves": "leaves",
        "subsample": "row_sample",
        "colsample_bytree": "column_sample",
    },
    "lightgbm": {
        **dict.fromkeys(("eta", "learning_rate", "shrinkage_rate"), "shrinkage"),
        **dict.fromkeys(
            ("max_leaf", "max_leaf_nodes", "max_leaves", "num_leaf", "num_leaves"), "leaves"
        ),
        **dict.fromkeys(("bagging", "bagging_fraction", "sub_row", "subsample"), "row_sample"),
        **dict.fromkeys(("colsample_bytree", "feature_fraction", "sub_feature"), "column_sample"),
    },
    "sklearn": {"max_leaf_nodes": "leaves", "max_features": "column_sample"},
}
"""Each library's names for our own settings, known here without importing the library."""


class Selection(Table):
    """The protocol keys that may differ between methods on the same splits."""

    select_on: Literal["validation", "test"] = "validation"
    tune_on: Literal["loss", "error", "log_loss", "auc", "rmse", "mae"] = "loss"
    start: Start = "prior"
    equal_trees: StrictBool = True
    equal_step: StrictBool = True


class Search(Table):
    trials: StrictInt = Field(default=30, ge=1, le=100_000)
    prune: StrictBool = True
    early_stopping: StrictBool = True
    max_rounds: StrictInt = Field(default=500, ge=1, le=MAX_ROUNDS)
    shrinkage: Annotated[Dimension, PlainValidator(_shrinkage), AS_TABLE] = Range(
        low=0.01, high=1.0, log=True
    )
    leaves: Annotated[Dimension, PlainValidator(_leaves), AS_TABLE] = Range(
        low=2, high=64, log=True
    )
    extra_width: Annotated[Dimension, PlainValidator(_width), AS_TABLE] = Range(low=1, high=15)
    beta: Annotated[Dimension, PlainValidator(_beta), AS_TABLE] = Choice(choices=("I", "R"))
    beta_shrinkage: Annotated[Dimension, PlainValidator(_rate), AS_TABLE] = fixed(0.0)
    row_sample: Annotated[Dimension, PlainValidator(_share), AS_TABLE] = Range(low=0.5, high=1.0)
    column_sample: Annotated[Dimension, PlainValidator(_share), AS_TABLE] = Range(low=0.5, high=1.0)
    first_trials: tuple[Settings, ...] = ()
    xgboost: dict[str, AnyDimension] = Field(default_factory=dict)
    lightgbm: dict[str, AnyDimension] = Field(default_factory=dict)
    sklearn: dict[str, AnyDimension] = Field(default_factory=dict)

    @field_validator(*SYNONYMS, mode="before")
    @classmethod
    def _parse_synonyms_as_our_settings(cls, table: Any, info: ValidationInfo) -> Any:
        if not isinstance(table, Mapping):
            return table
        synonyms, parsed = SYNONYMS[str(info.field_name)], dict(table)
        for name in table.keys() & synonyms.keys():
            is_unlimited = info.field_name == "xgboost" and name == "max_leaves"
            if not (is_unlimited and parse_dimension(table[name]) == fixed(0)):
                parsed[name] = _PARSERS[synonyms[name]](table[name])
        return parsed

    def updated(self, changes: Mapping[str, Any], where: str) -> Self:
        """A library's table is merged key by key, and loses its names for settings set anew."""
        tables = {
            library: {
                k: v for k, v in getattr(self, library).items() if names.get(k) not in changes
            }
            | changes.get(library, {})
            for library, names in SYNONYMS.items()
        }
        return super().updated({**changes, **tables}, where)


class Curves(Table):
    shrinkage: tuple[Annotated[float, Field(gt=0, strict=True)], ...] = (0.001, 0.01, 0.1, 1.0)
    max_rounds: StrictInt = Field(default=10_000, ge=1, le=MAX_ROUNDS)
