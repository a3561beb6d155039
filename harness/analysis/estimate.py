"""A mean, the sources of its noise, and the interval that follows from them."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import stdtr, stdtrit

LEVEL = 0.05
POWER = 0.8
ROW_FACTOR = 1.5
"""A test row also trains the other splits' models, which can up to double its variance."""
MORE_REPEATS = 10
"""What "more repeats" means in a forecast: this many times the present number."""
_SMALLEST_P = 1e-100  # Student's quantiles lose their accuracy far below this.

Values = NDArray[np.float64]


@dataclass(frozen=True)
class Noise:
    """One source's share of the variance of the mean."""

    variance: float
    degrees_of_freedom: float

    @classmethod
    def of_mean(cls, values: Values, least: float = 0.0) -> Self:
        return cls(max(float(values.var(ddof=1)) / len(values), least), len(values) - 1)


@dataclass(frozen=True)
class Estimate:
    """With one source of noise this is Student's t-test.

    With several, each is widened by its own t quantile (Banerjee's interval).
    """

    value: float
    noise: tuple[Noise, ...]
    lasting_variance: float = 0.0
    """The part that no number of repeats would remove."""

    @property
    def variance(self) -> float:
        return sum(source.variance for source in self.noise)

    def half_width(self, level: float = LEVEL) -> float:
        """Of the two-sided interval that misses with probability `level`."""
        return self._reach(level / 2)

    def half_width_with_more_repeats(self) -> float:
        passing = (self.variance - self.lasting_variance) / MORE_REPEATS
        freedom = max(source.degrees_of_freedom for source in self.noise)
        forecast = Noise(self.lasting_variance + passing, freedom * MORE_REPEATS)
        return Estimate(self.value, (forecast,)).half_width()

    def detectable(self, level: float) -> float:
        """The true value that a test at `level` finds with probability POWER."""
        return self.half_width(level) + self._reach(1 - POWER)

    def p_value(self) -> float:
        """The level at which the interval just touches zero."""
        distance = abs(self.value)
        if not distance:
            return 1.0
        statistic = distance / math.sqrt(self.variance)
        each = [2 * stdtr(source.degrees_of_freedom, -statistic) for source in self.noise]
        low, high = (max(float(p), _SMALLEST_P) for p in (min(each), max(each)))

        def gap(log_p: float) -> float:
            return self.half_width(math.exp(log_p)) - distance

        if gap(math.log(low)) <= 0:
            return low
        if gap(math.log(high)) >= 0:
            return high
        return math.exp(brentq(gap, math.log(low), math.log(high)))

    def scaled(self, factor: float) -> Estimate:
        noise = (Noise(each.variance * factor**2, each.degrees_of_freedom) for each in self.noise)
        return Estimate(self.value * factor, tuple(noise), self.lasting_variance * factor**2)

    def _reach(self, tail: float) -> float:
        return math.sqrt(
            sum(stdtrit(each.degrees_of_freedom, tail) ** 2 * each.variance for each in self.noise)
        )


def rows_and_splits(
    by_split: Values, by_block: Values, repeat_noise: Values, resolution: float = 0.0
) -> Estimate:
    """For cross-validation and repeated holdouts: the luck of the rows, plus that of the splits.

    `by_block` holds jackknife pseudo-values over blocks of rows, averaged over repeats. Each split
    has a search of its own, so the spread of `by_split` counts the noise of searching. The rows'
    standard error is at least `resolution`. The degrees of freedom are Satterthwaite's.
    """
    rows, splits = Noise.of_mean(by_block, resolution**2), Noise.of_mean(by_split)
    parts = (Noise(ROW_FACTOR * rows.variance, rows.degrees_of_freedom), splits)
    variance = sum(part.variance for part in parts)
    freedom = splits.degrees_of_freedom
    if variance:
        freedom = 1 / sum((p.variance / variance) ** 2 / p.degrees_of_freedom for p in parts)
    lasting = ROW_FACTOR * _lasting(rows, repeat_noise, resolution)
    return Estimate(float(by_split.mean()), (Noise(variance, freedom),), lasting)


def rows_and_seeds(
    by_seed: Values, by_block: Values, repeat_noise: Values, resolution: float = 0.0
) -> Estimate:
    """For a fixed split: the bootstrap over search seeds and blocks of test rows, in closed form.

    The two keep their own degrees of freedom. Pooling them gives too many verdicts when three
    seeds happen to agree.
    """
    rows = Noise.of_mean(by_block, resolution**2)
    lasting = _lasting(rows, repeat_noise, resolution)
    return Estimate(float(by_seed.mean()), (Noise.of_mean(by_seed), rows), lasting)


def corrected_resampled(by_split: Values, test_to_train: float, resolution: float) -> Estimate:
    """For results without blocks: Nadeau and Bengio's (1/J + test rows / training rows) s².

    s² is at least what one of the J splits would give by differing from the rest by `resolution`.
    """
    splits = len(by_split)
    spread = max(float(by_split.var(ddof=1)), resolution**2 / splits)
    noise = Noise((1 / splits + test_to_train) * spread, splits - 1)
    return Estimate(float(by_split.mean()), (noise,), test_to_train * spread)


def _lasting(rows: Noise, repeat_noise: Values, resolution: float) -> float:
    """The rows' variance, less what differs between repeats. With one repeat, half is a guess."""
    passing = Noise.of_mean(repeat_noise).variance if len(repeat_noise) else rows.variance / 2
    return max(rows.variance - passing, resolution**2)
