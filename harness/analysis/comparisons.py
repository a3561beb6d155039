"""comparisons.csv: each pair of methods, paired on the splits that they share."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from harness.analysis.holm import holm
from harness.analysis.pairing import Design, Pairing, Sample, pair

__all__ = ["LEVEL", "Design", "compare"]

LEVEL = 0.05
HIGHER_IS_BETTER = frozenset({"auc"})
_SAMPLE_KEY = ["dataset", "metric", "method", "backend"]


@dataclass(frozen=True)
class Judgement:
    difference: float
    low: float = math.nan
    high: float = math.nan
    p_adjusted: float = math.nan
    verdict: str = "inconclusive"
    p: float = math.nan
    detectable: float = math.nan
    test: str = ""


def compare(
    scores: pd.DataFrame,
    blocks: pd.DataFrame,
    designs: Mapping[str, Design],
    pairs: Sequence[tuple[str, str]],
) -> pd.DataFrame:
    """A row per dataset, back end, metric and (method, baseline) pair that has both cells."""
    rows = []
    for (dataset, metric), samples in _samples(scores, blocks).items():
        for method, baseline in dict.fromkeys(pairs):
            ours, theirs = samples.get(method, {}), samples.get(baseline, {})
            family = {
                backend: pair(ours[backend], theirs[backend], designs[dataset], metric)
                for backend in ours
                if backend in theirs
            }
            for backend, judgement in _judge(family, metric):
                rows.append((dataset, backend, metric, method, baseline, *vars(judgement).values()))
    key = ["dataset", "backend", "metric", "method", "baseline"]
    table = pd.DataFrame(rows, columns=key + [field.name for field in fields(Judgement)])
    return table.sort_values(key, ignore_index=True)


def _judge(family: Mapping[str, Pairing], metric: str) -> Iterator[tuple[str, Judgement]]:
    """Verdicts for one dataset's back ends, which share one chance of a false verdict."""
    # An untested back end still counts, so that one cell's failure cannot hand another a verdict.
    p = {backend: it.estimate.p_value() if it.estimate else 1.0 for backend, it in family.items()}
    adjusted = holm(p)
    for backend, pairing in family.items():
        difference, estimate = pairing.difference, pairing.estimate
        if estimate is None:
            yield backend, Judgement(difference, test=pairing.test)
            continue
        direction = "better" if (difference > 0) == (metric in HIGHER_IS_BETTER) else "worse"
        margin = estimate.margin(LEVEL)
        judgement = Judgement(
            difference,
            low=difference - margin,
            high=difference + margin,
            p_adjusted=adjusted[backend],
            verdict=direction if adjusted[backend] < LEVEL else "inconclusive",
            p=p[backend],
            detectable=estimate.detectable(LEVEL / len(p)),  # Holm's strictest step
            test=pairing.test,
        )
        yield backend, judgement


def _samples(
    scores: pd.DataFrame, blocks: pd.DataFrame
) -> dict[tuple[str, str], dict[str, dict[str, Sample]]]:
    """Nested by (dataset, metric), then method, then back end."""
    pseudo_values = {
        key: rows.pivot(index="split", columns="block", values="value")
        for key, rows in (blocks.groupby(_SAMPLE_KEY) if len(blocks) else ())
    }
    samples: dict[tuple[str, str], dict[str, dict[str, Sample]]] = defaultdict(dict)
    for key, rows in _rows_by_sample(scores).items():
        dataset, metric, method, backend = key
        splits = tuple(int(row.split) for row in rows)
        samples[dataset, metric].setdefault(method, {})[backend] = Sample(
            splits,
            values=np.array([row.value for row in rows], dtype=float),
            pseudo_values=(
                pseudo_values[key].reindex(splits).to_numpy(dtype=float)
                if key in pseudo_values
                else np.empty((len(splits), 0))
            ),
            failed=any(row.status == "failed" for row in rows),
            selected_on_test=any(row.selected_on == "test" for row in rows),
        )
    return samples


def _rows_by_sample(scores: pd.DataFrame) -> dict[tuple[str, str, str, str], list[Any]]:
    rows = defaultdict(list)
    for row in scores.sort_values("split").itertuples():
        rows[row.dataset, row.metric, row.method, row.backend].append(row)
    return rows
