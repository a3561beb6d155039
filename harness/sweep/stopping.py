"""When a fit has grown enough trees."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

SHARE_OF_THE_WAY = 0.5
"""A fit whose rounds run out before this much of the leader's way cannot catch it."""


@dataclass(frozen=True)
class Patience:
    """Stop once the curve has not fallen by `tolerance` (a share) for a while."""

    rounds: int
    share: float
    """Of the rounds up to the last gain, if that is longer: slow fits wobble for longer."""
    tolerance: float = 0.0

    def has_run_out(self, rounds: int, last_gain: int) -> bool:
        return rounds - last_gain >= max(self.rounds, self.share * last_gain)


def search_patience(shrinkage: float, sampled: bool) -> Patience:
    """Counted in shrinkage x rounds, the distance travelled, so that it favours no shrinkage.

    Sampling rows or columns makes a curve ragged, and a ragged curve takes longer to judge.
    """
    distance, fewest, share = (4.5, 8, 0.3) if sampled else (1.5, 4, 0.15)
    rounds = min(max(math.ceil(distance / shrinkage), fewest), 20)
    return Patience(rounds, share, tolerance=1e-3 * min(rounds * shrinkage, 1.0))


def curve_patience(shrinkage: float) -> Patience:
    """Long enough for a reader to see the curve turn."""
    return Patience(max(20, math.ceil(0.5 / shrinkage)), share=0.5)


@dataclass(frozen=True)
class Bound:
    """The loss that a fit must reach for its trial to stay in the race."""

    loss: float
    expected_rounds: int
    """How long the leader would have needed at this fit's shrinkage."""

    shortest_window: int = 3
    """The fewest rounds over which a rate of decay means something."""
    retraces_leader: bool = False
    """The leader's settings at another shrinkage trace much the same curve in λ x rounds."""

    def is_out_of_reach(self, best_so_far: Sequence[float], max_rounds: int) -> bool:
        """Even at its present rate of decay. Pruning at a fixed round would kill small λ."""
        rounds = len(best_so_far)
        window = max(self.shortest_window, rounds // 5)
        if rounds <= window:
            return False
        if self.retraces_leader and max_rounds < SHARE_OF_THE_WAY * self.expected_rounds:
            return True
        now, before = best_so_far[-1], best_so_far[-1 - window]
        horizon = min(max_rounds - rounds, max(rounds, self.expected_rounds))
        return now > 0 and now * (now / before) ** (horizon / window) > self.loss
