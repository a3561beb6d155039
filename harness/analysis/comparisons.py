"""Verdicts on one dataset, and gains pooled over several."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from harness.analysis.estimate import LEVEL, Estimate, Noise
from harness.analysis.pairing import Pairing, Resampling, Sample, Scale, average, pair
from harness.config.plan import FLOOR

ALL_BACKENDS = "all"

FEWEST_ROWS = 500
FEWEST_TEST_ROWS = 200
"""A dataset is pooled only if it uses FEWEST_ROWS, and one repeat tests on this many of them."""
FEWEST_DATASETS = 3
"""For an interval on datasets like these."""

# Why a dataset is not pooled.
AT_FLOOR = "no method beats the floor"
TOO_SMALL = "too small"
UNTESTED = "untested"
NO_RATIO = "no ratio"

Samples = Mapping[str, Mapping[str, Sample]]
"""Of one metric on one dataset, by method and then by back end."""


@dataclass(frozen=True)
class Gain:
    """1 - the method's loss / the baseline's, with an interval that is symmetric in the log."""

    log_ratio: float
    half_width: float = math.nan

    @classmethod
    def from_bounds(cls, low: float, high: float) -> Gain:
        top, bottom = math.log1p(-low), math.log1p(-high)
        return cls((top + bottom) / 2, (top - bottom) / 2)

    @classmethod
    def of(cls, pairing: Pairing) -> Gain:
        if estimate := pairing.of_log_ratio:
            return cls(estimate.value, estimate.half_width())
        return cls(math.log(pairing.ratio) if pairing.ratio else -math.inf)

    @property
    def columns(self) -> dict[str, float]:
        logs = self.log_ratio + np.array([0, self.half_width, -self.half_width])
        with np.errstate(over="ignore"):
            gains = 0.0 - np.expm1(logs)
        return dict(zip(("gain", "gain_low", "gain_high"), gains.tolist(), strict=True))

    def is_within(self, margin: float) -> bool:
        return -margin < self.columns["gain_low"] and self.columns["gain_high"] < margin

    def verdict(self, margin: float) -> str:
        if abs(self.log_ratio) > self.half_width:
            return "better" if self.log_ratio < 0 else "worse"
        return "equivalent" if self.is_within(margin) else "inconclusive"


@dataclass(frozen=True)
class Judgement:
    """The values of a row of comparisons.csv."""

    test: str
    difference: float
    gain: float
    gain_low: float
    gain_high: float
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan
    p_adjusted: float = math.nan
    detectable: float = math.nan
    verdict: str = "inconclusive"
    settled_by: str | None = None
    not_pooled: str | None = None


@dataclass(frozen=True)
class Judge:
    """Compares methods in one metric on one dataset."""

    resampling: Resampling
    scale: Scale
    margin: float
    rows: int

    def compare_all(
        self, samples: Samples, pairs: Sequence[tuple[str, str]]
    ) -> Iterator[tuple[str, str, str, Judgement]]:
        """Method, baseline, back end and judgement, wherever both cells exist."""
        at_floor = not self._any_beats_the_floor(samples)
        for method, baseline in dict.fromkeys(pairs):
            judged = self.compare(samples.get(method, {}), samples.get(baseline, {}))
            for backend, judgement in judged.items():
                if at_floor and FLOOR not in (method, baseline):
                    uncounted = replace(judgement, verdict="inconclusive", settled_by=None)
                    yield method, baseline, backend, replace(uncounted, not_pooled=AT_FLOOR)
                else:
                    yield method, baseline, backend, judgement

    def compare(
        self, method: Mapping[str, Sample], baseline: Mapping[str, Sample]
    ) -> dict[str, Judgement]:
        """One answer from the scores averaged over back ends, and then each back end's own."""
        backends = sorted(method.keys() & baseline.keys())
        if not backends:
            return {}
        overall = self._pair(*(average([side[b] for b in backends]) for side in (method, baseline)))
        each = {backend: self._pair(method[backend], baseline[backend]) for backend in backends}
        return self._judge_family({ALL_BACKENDS: overall}) | self._judge_family(each)

    def _pair(self, method: Sample, baseline: Sample) -> Pairing:
        return pair(method, baseline, self.resampling, self.scale)

    def _judge_family(self, family: Mapping[str, Pairing]) -> dict[str, Judgement]:
        """Its members share one chance of a false verdict."""
        # An untested back end still counts, so that one cell's failure hands no other a verdict.
        tests = {name: each.of_log_ratio or each.of_difference for name, each in family.items()}
        p = {name: test.p_value() if test else 1.0 for name, test in tests.items()}
        adjusted = holm(p)
        return {name: self._judge(family[name], p[name], adjusted[name], len(p)) for name in family}

    def _judge(self, pairing: Pairing, p: float, adjusted: float, family: int) -> Judgement:
        gain, estimate = Gain.of(pairing), pairing.of_difference
        shown = gain.columns
        judgement = Judgement(
            pairing.test,
            pairing.difference,
            shown["gain"],
            shown["gain_low"],
            shown["gain_high"],
            settled_by="repeats" if pairing.needs_repeats else None,
            not_pooled=self._why_not_pooled(pairing),
        )
        if estimate is None:
            return judgement
        if adjusted < LEVEL:
            verdict = "better" if self._is_ahead(pairing) else "worse"
        else:
            verdict = "equivalent" if gain.is_within(self.margin) else "inconclusive"
        return replace(
            judgement,
            low=pairing.difference - estimate.half_width(),
            high=pairing.difference + estimate.half_width(),
            p=p,
            p_adjusted=adjusted,
            detectable=estimate.detectable(LEVEL / family),  # Holm's strictest step
            verdict=verdict,
            settled_by=self._remedy(pairing) if verdict == "inconclusive" else None,
        )

    def _is_ahead(self, pairing: Pairing) -> bool:
        return pairing.difference > 0 if self.scale.higher_is_better else pairing.difference < 0

    def _remedy(self, pairing: Pairing) -> str:
        """Whether more repeats would give a verdict, if the gain stayed where it is."""
        estimate = pairing.of_log_ratio or pairing.of_difference
        assert estimate is not None
        forecast = Gain(estimate.value, estimate.half_width_with_more_repeats())
        margin = self.margin if pairing.of_log_ratio else 0.0
        settles = self.resampling.repeatable and forecast.verdict(margin) != "inconclusive"
        return "repeats" if settles else "rows"

    def _why_not_pooled(self, pairing: Pairing) -> str | None:
        if self.rows < FEWEST_ROWS or self.resampling.test_rows_per_repeat < FEWEST_TEST_ROWS:
            return TOO_SMALL
        if pairing.of_difference is None:
            return UNTESTED
        return None if pairing.of_log_ratio else NO_RATIO

    def _any_beats_the_floor(self, samples: Samples) -> bool:
        """By its interval where there is one, and otherwise by its mean."""
        pairings = []
        floor = samples.get(FLOOR, {})
        for method in samples.keys() - {FLOOR}:
            own = samples[method]
            if backends := sorted(b for b in own.keys() & floor.keys() if not own[b].failed):
                sides = (average([side[b] for b in backends]) for side in (own, floor))
                pairings.append(self._pair(*sides))
        if tested := [(p, p.of_difference) for p in pairings if p.of_difference]:
            return any(self._is_ahead(p) and abs(e.value) > e.half_width() for p, e in tested)
        known = [pairing for pairing in pairings if not math.isnan(pairing.difference)]
        return not known or any(map(self._is_ahead, known))


def holm(p_values: Mapping[str, float]) -> dict[str, float]:
    """Holm's step-down adjustment for a family of tests."""
    adjusted = {}
    floor = 0.0
    for rank, key in enumerate(sorted(p_values, key=p_values.__getitem__)):
        floor = max(floor, (len(p_values) - rank) * p_values[key])
        adjusted[key] = min(floor, 1.0)
    return adjusted


def pool(gains: Sequence[Gain]) -> dict[str, Gain]:
    """The mean log ratio by scope, with equal weights, so that no few datasets decide it."""
    logs = np.array([gain.log_ratio for gain in gains])
    mean = float(logs.mean())
    these = math.hypot(*(gain.half_width for gain in gains)) / len(gains)
    like_these = math.nan
    if len(gains) >= FEWEST_DATASETS:
        # Datasets that happen to agree cannot make the wider claim surer than the narrower one.
        like_these = max(Estimate(mean, (Noise.of_mean(logs),)).half_width(), these)
    return {"these": Gain(mean, these), "like these": Gain(mean, like_these)}


def trend(sizes: Sequence[float], gains: Sequence[Gain]) -> Gain | None:
    """What twice the size adds to the gain, along a least-squares line through the log ratios.

    The interval is the jackknife's, since some datasets' gains are far noisier than others'. There
    is none if leaving out one dataset would leave a single size.
    """
    x, y = np.log2(sizes), np.array([gain.log_ratio for gain in gains])
    others = ~np.eye(len(x), dtype=bool)
    if any(np.ptp(x[kept]) == 0 for kept in others):
        return None
    slope = float(np.polyfit(x, y, 1)[0])
    left_out = np.array([np.polyfit(x[kept], y[kept], 1)[0] for kept in others])
    noise = Noise((len(x) - 1) * float(left_out.var()), len(x) - 2)
    return Gain(slope, Estimate(slope, (noise,)).half_width())
