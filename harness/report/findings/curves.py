"""A cell's loss against trees at each shrinkage, and where each curve is lowest."""

import math
from collections import defaultdict
from dataclasses import dataclass

from harness.analysis.slope import PowerLaw, fit_power_law
from harness.report.findings.outcome import Outcome


@dataclass(frozen=True)
class Curve:
    shrinkage: float
    trees: tuple[int, ...]
    losses: tuple[float, ...]
    best_rounds: int
    best_trees: int
    best_loss: float
    turned: bool


def curves_of(outcome: Outcome) -> list[Curve]:
    """By rising shrinkage. Round 0, which has no place on a log axis, is left out."""
    by_shrinkage = defaultdict(list)
    for row in outcome.curves:
        if row.rounds > 0 and math.isfinite(row.loss):
            by_shrinkage[row.shrinkage].append(row)
    return [
        Curve(
            shrinkage,
            trees=tuple(row.trees for row in rows),
            losses=tuple(row.loss for row in rows),
            best_rounds=best.rounds,
            best_trees=best.trees,
            best_loss=best.loss,
            turned=bool(best.turned),
        )
        for shrinkage, rows in sorted(by_shrinkage.items())
        for best in rows
        if best.best
    ]


def best_rounds_law(outcome: Outcome) -> PowerLaw | None:
    """Fitted to turned curves alone: the others only say that their best lies beyond the cap."""
    turned = [curve for curve in curves_of(outcome) if curve.turned]
    return fit_power_law([c.shrinkage for c in turned], [c.best_rounds for c in turned])
