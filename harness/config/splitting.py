"""The protocol keys that decide which rows go where. Every method on a dataset shares them."""

from pydantic import Field, StrictInt

from harness.config.reading import Table


class Splitting(Table):
    outer_folds: StrictInt = Field(default=5, ge=2, le=1000)
    repeats: StrictInt = Field(default=1, ge=1, le=1000)
    inner_folds: StrictInt = Field(default=5, ge=1, le=1000)
    """1 holds out a fifth of the training rows once, in place of cross-validation."""
    holdout: float | None = Field(default=None, gt=0, lt=1)
    max_rows: StrictInt | None = Field(default=None, ge=10)
