"""A row of comparisons.csv with the two cells that it compares, and tallies of such rows."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass

from harness.report.findings.outcome import Outcome


@dataclass(frozen=True, eq=False)
class Contrast:
    method: Outcome
    baseline: Outcome
    metric: str
    difference: float
    low: float
    high: float
    p_adjusted: float
    verdict: str
    detectable: float
    test: str

    @property
    def place(self) -> tuple[str, str]:
        return (self.method.cell.dataset, self.method.cell.backend)

    @property
    def failed(self) -> bool:
        return self.method.failure is not None or self.baseline.failure is not None

    @property
    def tested(self) -> bool:
        return not math.isnan(self.p_adjusted)

    @property
    def decided(self) -> bool:
        return self.verdict != "inconclusive"

    @property
    def why_untested(self) -> str:
        return self.test.removeprefix("none: ")

    # What follows is relative to the baseline's score, so it holds for the table's metric only.
    @property
    def gain(self) -> float:
        return self._share(-self.difference)

    @property
    def leads(self) -> bool:
        """Whether the method has the lower score, by more than floating-point error."""
        return self.difference < -1e-12 * self.baseline.mean

    @property
    def gain_interval(self) -> tuple[float, float]:
        return self._share(-self.high), self._share(-self.low)

    @property
    def detectable_gain(self) -> float:
        return self._share(self.detectable)

    def _share(self, amount: float) -> float:
        return amount / self.baseline.mean if self.baseline.mean else math.nan


def with_verdict(contrasts: Iterable[Contrast], verdict: str) -> list[Contrast]:
    """A failed comparison has no verdict, not even `inconclusive`."""
    return [each for each in contrasts if each.verdict == verdict and not each.failed]


def median(values: Iterable[float]) -> float:
    """Of the values that are defined; NaN if none is."""
    defined = [value for value in values if math.isfinite(value)]
    return statistics.median(defined) if defined else math.nan
