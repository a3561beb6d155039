"""The keys that say how a method is tuned: [search], [curves] and part of [protocol]."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, PlainValidator, StrictBool, StrictInt, ValidationInfo, field_validator

from harness.boosting.backends import BACKENDS
from harness.boosting.loop import Start
from harness.boosting.spec import MAX_LEAVES, is_whole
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
MAX_ROUNDS = 1_000_000


START_FROM: Settings = {
    "shrinkage": 0.1,
    "leaves": 16,
    "leaf_rows": 10,
    "l2": 0.1,
    "row_sample": 0.8,
    "column_sample": 0.7,
    "beta": "R",
}
"""Settings that do well on most data. A search begins here, and a grid holds them fixed."""


def is_import_path(name: object) -> bool:
    return isinstance(name, str) and re.fullmatch(r"\w+([.:]\w+)+", name) is not None


_positive = dimension_of("a number above 0", lambda v: is_number(v) and v > 0, log=True, real=True)
_leaves = dimension_of(
    f"a whole number from 2 to {MAX_LEAVES}",
    lambda v: is_whole(v, 2, MAX_LEAVES),
    log=True,
)
_leaf_rows = dimension_of("a whole number above 0", lambda v: v is None or is_whole(v, 1), log=True)
_l2 = dimension_of(
    "0 or more", lambda v: v is None or (is_number(v) and v >= 0), log=True, real=True
)
_width = dimension_of("a whole number", is_whole)
_beta = dimension_of(
    "I, In, R, Rn or an import path", lambda v: v in get_args(BetaKind) or is_import_path(v)
)
_rate = dimension_of("0 or more", lambda v: is_number(v) and v >= 0, log=True, real=True)
_share = dimension_of("above 0 and at most 1", lambda v: is_number(v) and 0 < v <= 1, real=True)


_PARSERS = {
    "shrinkage": _positive,
    "leaves": _leaves,
    "row_sample": _share,
    "column_sample": _share,
}
SYNONYMS = {name: library.synonyms for name, library in BACKENDS.items()}


class Selection(Table):
    """The protocol keys that may differ between methods on the same splits."""

    select_on: Literal["validation", "test"] = "validation"
    tune_on: str = "loss"
    """A metric's name or import path. "loss" is the metric that matches the loss being fitted."""
    loss: str | None = None
    """A loss's name or import path. None is the task's own."""
    start: Start = "prior"
    equal_trees: StrictBool = True
    equal_step: StrictBool = True

    @property
    def tuning_name(self) -> str:
        """What names the tuned metric: `tune_on`, or the loss that it defers to."""
        return (self.loss or self.tune_on) if self.tune_on == "loss" else self.tune_on


class Search(Table):
    sampler: Literal["tpe", "grid"] = "tpe"
    trials: StrictInt = Field(default=24, ge=1, le=100_000)
    prune: StrictBool = True
    early_stopping: StrictBool = True
    max_rounds: StrictInt = Field(default=5000, ge=1, le=MAX_ROUNDS)
    shrinkage: Annotated[Dimension, PlainValidator(_positive), AS_TABLE] = Range(
        low=0.01, high=1.0, log=True
    )
    leaves: Annotated[Dimension, PlainValidator(_leaves), AS_TABLE] = Range(
        low=2, high=64, log=True
    )
    leaf_rows: Annotated[Dimension, PlainValidator(_leaf_rows), AS_TABLE] = Range(
        low=1, high=60, log=True
    )
    l2: Annotated[Dimension, PlainValidator(_l2), AS_TABLE] = Range(low=0.001, high=3.0, log=True)
    """A choice of None, here or in `leaf_rows`, leaves the setting to the library."""
    width_ratio: Annotated[Dimension, PlainValidator(_positive), AS_TABLE] | None = None
    """q / d. None leaves it to the method."""
    extra_width: Annotated[Dimension, PlainValidator(_width), AS_TABLE] | None = None
    """q - d. Given, it takes the place of `width_ratio`."""
    beta: Annotated[Dimension, PlainValidator(_beta), AS_TABLE] = Choice(choices=("I", "R"))
    beta_matrix: tuple[tuple[float, ...], ...] = ()
    """A (q, d) beta. Given, it takes the place of `beta` and of the width."""
    beta_shrinkage: Annotated[Dimension, PlainValidator(_rate), AS_TABLE] = fixed(0.0)
    row_sample: Annotated[Dimension, PlainValidator(_share), AS_TABLE] = Range(low=0.5, high=1.0)
    column_sample: Annotated[Dimension, PlainValidator(_share), AS_TABLE] = Range(low=0.2, high=1.0)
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
                k: v
                for k, v in getattr(self, library).items()
                if (names.synonyms | names.supersedes).get(k) not in changes
            }
            | changes.get(library, {})
            for library, names in BACKENDS.items()
        }
        superseded = {"extra_width": None} if "width_ratio" in changes else {}
        return super().updated({**superseded, **changes, **tables}, where)

    def as_grid(self) -> Self:
        """With every setting that was not listed held fixed."""
        unlisted = {k: v for k, v in START_FROM.items() if k not in self.model_fields_set}
        return self.model_copy(update={name: fixed(value) for name, value in unlisted.items()})


class Curves(Table):
    shrinkage: tuple[Annotated[float, Field(gt=0, strict=True)], ...] = (0.01, 0.03, 0.1, 0.3, 1.0)
    leaves: tuple[Annotated[StrictInt, Field(ge=2, le=MAX_LEAVES)], ...] = ()
    """A set of curves for each of these tree sizes; with none, for the winner's."""
    max_rounds: StrictInt = Field(default=5000, ge=1, le=MAX_ROUNDS)
    early_stopping: StrictBool | None = None
    """None follows [search]."""
    training_loss: StrictBool = False
    width_ratio: tuple[Annotated[float, Field(gt=0, strict=True)], ...] = ()
    """Where there are several outputs, score wb and gb-parallel at each of these q / d."""
