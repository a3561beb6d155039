"""What holds across datasets. Back ends share their data, so each is tested on its own."""

import math
from collections.abc import Sequence

import pandas as pd

from harness.analysis.ranks import Ranking, rank_methods
from harness.analysis.signed_rank import SignedRank, signed_rank, symmetric_gain
from harness.report.findings.contrast import Contrast
from harness.report.findings.index import Findings

MIN_SIGNED_RANK_DATASETS = 6
"""With fewer, even a clean sweep has p above 0.05."""


def on_backend(contrasts: Sequence[Contrast], backend: str) -> list[Contrast]:
    return [each for each in contrasts if each.place[1] == backend]


def lean(contrasts: Sequence[Contrast]) -> SignedRank | None:
    """Which way the gains lean over one back end's datasets; None when too few can take part."""
    gains = [
        symmetric_gain(each.method.mean, each.baseline.mean)
        for each in contrasts
        if math.isfinite(each.difference) and not (each.method.on_test or each.baseline.on_test)
    ]
    return signed_rank(gains) if len(gains) >= MIN_SIGNED_RANK_DATASETS else None


def ranking(findings: Findings, backend: str) -> Ranking | None:
    """Of the methods selected on validation data, over the datasets that have them all.

    The floor is left out: it would be last everywhere, and make any ranking look significant.
    """
    losses: dict[str, dict[str, float]] = {}
    for (dataset, its_backend, method), outcome in findings.outcomes.items():
        if its_backend == backend and outcome.cell.base != "constant" and not outcome.on_test:
            # Rounded, so that equal error counts tie in whatever order they were summed.
            losses.setdefault(method, {})[dataset] = float(f"{outcome.mean:.12g}")
    complete = pd.DataFrame(losses).dropna()
    return rank_methods(complete) if min(complete.shape) >= 2 else None
