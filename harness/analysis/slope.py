"""How the best number of rounds scales with shrinkage."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class PowerLaw:
    """rounds = scale x shrinkage ^ slope. At slope -1, their product is constant."""

    slope: float
    scale: float

    def rounds_at(self, shrinkage: float) -> float:
        return self.scale * shrinkage**self.slope


def fit_power_law(shrinkage: Sequence[float], rounds: Sequence[int]) -> PowerLaw | None:
    """Least squares on log axes; None for fewer than two shrinkages."""
    if len(set(shrinkage)) < 2:
        return None
    slope, intercept = np.polyfit(np.log(shrinkage), np.log(rounds), deg=1)
    return PowerLaw(float(slope), float(np.exp(intercept)))
