"""A mean paired difference, the sources of its noise, and what follows from them."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from harness.analysis.bisection import solve_increasing

POWER = 0.8
_SMALLEST_P = 1e-100  # Student's quantiles lose their accuracy far below this.


@dataclass(frozen=True)
class Noise:
    """One source's share of the variance of the mean."""

    variance: float
    degrees_of_freedom: int


@dataclass(frozen=True)
class Estimate:
    """With one source of noise this is Student's t-test.

    With several, each is widened by its own t quantile (Banerjee's interval). Pooling their
    degrees of freedom instead gives too many verdicts when three seeds happen to agree.
    """

    difference: float
    noise: tuple[Noise, ...]

    @property
    def standard_error(self) -> float:
        return math.sqrt(sum(source.variance for source in self.noise))

    def margin(self, level: float) -> float:
        """Half the width of the two-sided interval that misses with probability `level`."""
        return self._reach(level / 2)

    def detectable(self, level: float) -> float:
        """The true difference that a test at `level` finds with probability POWER."""
        return self.margin(level) + self._reach(1 - POWER)

    def p_value(self) -> float:
        """The level at which the interval just touches zero."""
        distance = abs(self.difference)
        bounds = [
            max(2 * stdtr(source.degrees_of_freedom, -distance / self.standard_error), _SMALLEST_P)
            for source in self.noise
        ]
        return float(
            solve_increasing(lambda p: distance - self.margin(p), min(bounds), max(bounds))
        )

    def _reach(self, tail: float) -> float:
        return math.sqrt(
            sum(stdtrit(each.degrees_of_freedom, tail) ** 2 * each.variance for each in self.noise)
        )


def corrected_resampled(
    differences: NDArray[np.float64], test_to_train: float, resolution: float = 0.0
) -> Estimate:
    """Nadeau and Bengio's variance, (1/J + test rows / training rows) s², over J splits.

    The second term allows for splits sharing training rows, so repeats cannot shrink it away.
    s² is at least what one split would give by differing from the rest by `resolution`.
    """
    splits = len(differences)
    spread = max(float(differences.var(ddof=1)), resolution**2 / splits)
    noise = Noise((1 / splits + test_to_train) * spread, splits - 1)
    return Estimate(float(differences.mean()), (noise,))


def seeds_and_rows(
    by_seed: NDArray[np.float64], by_block: NDArray[np.float64], resolution: float = 0.0
) -> Estimate:
    """The bootstrap over search seeds and over blocks of test rows.

    `by_seed` is the difference under each seed; `by_block` is the difference of each block's
    pseudo-values, averaged over seeds. The bootstrap variance of a mean has a closed form, so
    nothing is drawn. It is scaled by n / (n - 1), without which 3 seeds would lose a third of it.
    """
    noise = (_noise_of_mean(by_seed), _noise_of_mean(by_block, least=resolution**2))
    return Estimate(float(by_seed.mean()), noise)


def _noise_of_mean(values: NDArray[np.float64], least: float = 0.0) -> Noise:
    return Noise(max(float(values.var(ddof=1)) / len(values), least), len(values) - 1)
