"""Wilcoxon's signed-rank test, exact even when ranks tie."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class SignedRank:
    p: float
    """Two-sided."""
    leans_positive: bool


def signed_rank(differences: Sequence[float]) -> SignedRank:
    """Zeros are dropped, as Wilcoxon did."""
    signed = pd.Series([difference for difference in differences if difference != 0], dtype=float)
    # Tied ranks end in a half, so doubled ranks are whole and can index the distribution.
    ranks = (2 * signed.abs().rank()).astype(int)
    chance_of_sum = np.zeros(ranks.sum() + 1)
    chance_of_sum[0] = 1.0
    for rank in ranks:
        chance_of_sum = (chance_of_sum + np.roll(chance_of_sum, rank)) / 2
    positive, negative = int(ranks[signed > 0].sum()), int(ranks[signed < 0].sum())
    tail = float(chance_of_sum[: min(positive, negative) + 1].sum())
    return SignedRank(p=min(1.0, 2 * tail), leans_positive=positive > negative)


def symmetric_gain(loss: float, baseline: float) -> float:
    """A gain that has no unit and only changes sign when the two swap, as the test assumes.

    The usual 1 - loss / baseline would rank a doubled loss (-1) above a halved one (+0.5).
    """
    equal = math.isclose(loss, baseline, rel_tol=1e-12)  # whatever the order of summation
    return 0.0 if equal else (baseline - loss) / (baseline + loss)
