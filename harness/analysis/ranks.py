"""Mean ranks over datasets, with Friedman's test and Nemenyi's critical difference."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr

from harness.analysis.bisection import solve_increasing
from harness.analysis.comparisons import LEVEL

MIN_DATASETS = 10
"""Both tests are large-sample approximations, and are not shown for fewer datasets."""


@dataclass(frozen=True)
class Ranking:
    mean_ranks: dict[str, float]
    """Best first; rank 1 is the lowest loss."""
    datasets: int
    friedman_p: float

    @property
    def critical_difference(self) -> float:
        methods = len(self.mean_ranks)
        return _range_quantile(methods) * math.sqrt(methods * (methods + 1) / (12 * self.datasets))

    def cliques(self) -> list[tuple[str, ...]]:
        """The longest runs of methods that the tests cannot tell apart."""
        if self.friedman_p >= LEVEL:
            return [tuple(self.mean_ranks)]
        reach, ranks = self.critical_difference, self.mean_ranks
        cliques: list[tuple[str, ...]] = []
        for start in ranks.values():
            run = tuple(method for method, rank in ranks.items() if start <= rank < start + reach)
            if len(run) > 1 and not (cliques and run[-1] in cliques[-1]):
                cliques.append(run)
        return cliques


def rank_methods(losses: pd.DataFrame) -> Ranking:
    """`losses` has a row per dataset, a column per method, and no gaps."""
    datasets, methods = losses.shape
    ranks = losses.rank(axis="columns")
    centred = ranks.to_numpy() - (methods + 1) / 2
    # Dividing by the observed spread of the ranks is the correction for ties.
    spread = (centred**2).sum()
    statistic = (methods - 1) * (centred.sum(axis=0) ** 2).sum() / spread if spread else 0.0
    mean_ranks = ranks.mean().sort_values(kind="stable").to_dict()
    return Ranking(mean_ranks, datasets, float(chdtrc(methods - 1, statistic)))


def _range_quantile(count: int) -> float:
    """The range that `count` standard normal draws exceed with probability LEVEL."""
    lowest = np.linspace(-8, 8, 321)
    density = count * np.exp(-(lowest**2) / 2) / math.sqrt(2 * math.pi)

    def chance_within(width: float) -> float:
        others_fit = (ndtr(lowest + width) - ndtr(lowest)) ** (count - 1)
        return float(np.trapezoid(density * others_fit, lowest))

    return solve_increasing(lambda width: chance_within(width) - (1 - LEVEL), 0.0, 12.0)
