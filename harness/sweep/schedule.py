"""How a pruned search spends its trials on shrinkage.

A fit costs in proportion to 1 / λ, yet which tree size or beta is best hardly depends on λ. So
scouts search the other settings at one large λ, and the last trials take the leader through the
whole range of λ.
"""

import math
from dataclasses import dataclass

import numpy as np

from harness.config.space import Dimension, Range

SCOUT_SHRINKAGE = 0.3
SAMPLED_SCOUT_SHRINKAGE = 0.2
"""Sampled trees pay off by averaging, which takes more and smaller steps."""
FEWEST_TRIALS = 8
"""With fewer, the sampler draws λ like any other setting."""
RATIO_DOWN, RATIO_UP = 3.2, 2.0
"""The widest gaps between rungs. Upward rungs are cheap, and matter when rounds are scarce."""


@dataclass(frozen=True)
class Schedule:
    scout_shrinkage: float
    ladder: tuple[float, ...]
    """The shrinkage of each of the last trials: down from the scouts', then up."""


def plan_schedule(shrinkage: Dimension, trials: int, sampled: bool) -> Schedule | None:
    if not isinstance(shrinkage, Range) or trials < FEWEST_TRIALS:
        return None
    low, high = float(shrinkage.low), float(shrinkage.high)
    scout = min(max(SAMPLED_SCOUT_SHRINKAGE if sampled else SCOUT_SHRINKAGE, low), high)
    down = math.ceil(math.log(scout / low, RATIO_DOWN))
    up = math.ceil(math.log(high / scout, RATIO_UP))
    while down + up > max(3, trials // 4):
        down, up = (down, up - 1) if up > 1 else (down - 1, up)
    rungs = (*np.geomspace(scout, low, down + 1)[1:], *np.geomspace(scout, high, up + 1)[1:])
    return Schedule(scout, tuple(min(max(float(f"{rung:.3g}"), low), high) for rung in rungs))
