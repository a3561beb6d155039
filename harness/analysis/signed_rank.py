"""Wilcoxon's signed-rank test, exact even when ranks tie."""

from collections.abc import Sequence

import numpy as np
import pandas as pd


def signed_rank_p(differences: Sequence[float]) -> float:
    """Two-sided. Zeros are dropped, as Wilcoxon did."""
    signed = pd.Series([difference for difference in differences if difference != 0], dtype=float)
    # Tied ranks end in a half, so doubled ranks are whole and can index the distribution.
    ranks = (2 * signed.abs().rank()).astype(int)
    chance_of_sum = np.zeros(ranks.sum() + 1)
    chance_of_sum[0] = 1.0
    for rank in ranks:
        chance_of_sum = (chance_of_sum + np.roll(chance_of_sum, rank)) / 2
    smaller_sum = min(ranks[signed > 0].sum(), ranks[signed < 0].sum())
    return min(1.0, 2 * float(chance_of_sum[: smaller_sum + 1].sum()))


def symmetric_gain(loss: float, baseline: float) -> float:
    """A gain that has no unit and only changes sign when the two swap, as the test assumes.

    The usual 1 - loss / baseline would rank a doubled loss (-1) above a halved one (+0.5).
    """
    return 0.0 if loss == baseline else (baseline - loss) / (baseline + loss)
