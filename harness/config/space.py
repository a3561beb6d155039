"""What one setting may be: a range to sample, or a list to choose from."""

import math
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    PlainSerializer,
    PlainValidator,
    StrictBool,
    StrictFloat,
    StrictInt,
    model_validator,
)

from harness.config.reading import Table

Value = bool | int | float | str | None
Settings = dict[str, Value]


class Range(Table):
    """Whole numbers when both ends are, otherwise reals."""

    low: StrictInt | StrictFloat
    high: StrictInt | StrictFloat
    log: StrictBool = False
    or_zero: StrictBool = False
    """Half of all random draws are exactly 0."""

    @model_validator(mode="after")
    def _check_ends(self) -> Self:
        if self.low > self.high:
            raise ValueError(f"the low end {self.low} is above the high end {self.high}")
        if self.log and self.low <= 0:
            raise ValueError(f"a log range must start above 0, not at {self.low}")
        return self

    @property
    def whole(self) -> bool:
        return isinstance(self.low, int) and isinstance(self.high, int)

    @property
    def extremes(self) -> tuple[Any, ...]:
        return (self.low, self.high)

    def allows(self, value: Any) -> bool:
        if not is_number(value) or (self.whole and not isinstance(value, int)):
            return False
        return self.low <= value <= self.high or (self.or_zero and value == 0)

    def nearest(self, value: float) -> int | float:
        """Rounded, since the last bits of exp and log differ between machines."""
        return min(max(round(value) if self.whole else float(f"{value:.4g}"), self.low), self.high)

    def at(self, share: float) -> Value:
        """The value that lies `share` of the way from the low end to the high one."""
        if self.or_zero:
            if share < 0.5:
                return 0
            share = 2 * share - 1
        low, high = self._padded_ends
        return self.nearest(low * (high / low) ** share if self.log else low + (high - low) * share)

    def share_of(self, value: float) -> float:
        """The inverse of `at`."""
        if self.or_zero and value == 0:
            return 0.25
        low, high, at = map(math.log if self.log else float, (*self._padded_ends, value))
        share = (at - low) / (high - low) if high > low else 0.5
        return (1 + share) / 2 if self.or_zero else share

    @property
    def _padded_ends(self) -> tuple[float, float]:
        """So that rounding gives a whole number at an end as much room as any other."""
        pad = 0.5 if self.whole else 0.0
        return self.low - pad, self.high + pad

    def limit_at(self, value: float) -> Literal["low", "high"] | None:
        """The end that `value` sits on; a real number is there when within 2% of the range."""
        if self.low == self.high or (self.or_zero and value == 0):
            return None
        low, high, at = map(math.log if self.log else float, (self.low, self.high, value))
        share, near = (at - low) / (high - low), 0.0 if self.whole else 0.02
        return "low" if share <= near else "high" if share >= 1 - near else None


class Choice(Table):
    """Unordered options. A fixed setting is a choice of one."""

    choices: tuple[Value, ...]

    @model_validator(mode="after")
    def _check_not_empty(self) -> Self:
        if not self.choices:
            raise ValueError("give at least one value")
        return self

    @property
    def extremes(self) -> tuple[Any, ...]:
        return self.choices

    def allows(self, value: Any) -> bool:
        return value in self.choices

    def at(self, share: float) -> Value:
        return self.choices[min(int(share * len(self.choices)), len(self.choices) - 1)]


Dimension = Range | Choice
Space = dict[str, Dimension]


def fixed(value: Value) -> Choice:
    return Choice(choices=(value,))


def is_fixed(dimension: Dimension) -> bool:
    return isinstance(dimension, Choice) and len(dimension.choices) == 1


def listed_values(dimension: Dimension) -> tuple[Value, ...]:
    """For a grid, where two numbers are two values and not a range."""
    zero = (0,) if isinstance(dimension, Range) and dimension.or_zero else ()
    return tuple(dict.fromkeys(zero + dimension.extremes))


def value_near(dimension: Dimension, wanted: Value) -> Value:
    """`wanted` where it is allowed, else the nearest number that is, else the middle."""
    if isinstance(wanted, int | float) and all(map(is_number, dimension.extremes)):
        if isinstance(dimension, Range):
            return dimension.nearest(wanted)
        return min(dimension.extremes, key=lambda value: abs(value - wanted))
    return wanted if wanted is not None and dimension.allows(wanted) else dimension.at(0.5)


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def parse_dimension(given: Any, log: bool = False) -> Dimension:
    """One value fixes, two numbers are a range, any other list is a choice; a table says which."""
    if isinstance(given, Range | Choice):
        return given
    if isinstance(given, Mapping):
        return (Choice if "choices" in given else Range).model_validate(given)
    if not isinstance(given, list | tuple):
        return fixed(given)
    if len(given) != 2 or not all(map(is_number, given)):
        return Choice(choices=tuple(given))
    low, high = given
    return fixed(low) if low == high else Range(low=low, high=high, log=log and low > 0)


def dimension_of(
    expected: str, allowed: Callable[[Any], bool], *, log: bool = False, real: bool = False
) -> Callable[[Any], Dimension]:
    """A parser for one of our own settings, whose type and bounds we know."""

    def parse(given: Any) -> Dimension:
        dimension = parse_dimension(given, log)
        for value in dimension.extremes:
            if not allowed(value):
                raise ValueError(f"expected {expected}, not {value!r}")
        if real and isinstance(dimension, Range):
            ends = {"low": float(dimension.low), "high": float(dimension.high)}
            return dimension.model_copy(update=ends)
        return dimension

    return parse


AS_TABLE = PlainSerializer(lambda dimension: dimension.model_dump(mode="json"))
AnyDimension = Annotated[Dimension, PlainValidator(lambda given: parse_dimension(given)), AS_TABLE]
