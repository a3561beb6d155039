import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from harness.analysis.comparisons import (
    AT_FLOOR,
    NO_RATIO,
    TOO_SMALL,
    UNTESTED,
    Gain,
    Judge,
    holm,
    pool,
    trend,
)
from harness.analysis.estimate import rows_and_seeds
from harness.analysis.pairing import Resampling, Sample, Scale

FOLDS = Resampling("cross-validation", train_rows=800, test_rows=200, splits_per_repeat=5)
FIXED = Resampling("fixed", train_rows=800, test_rows=200, splits_per_repeat=1)
FORMAT_1 = replace(FOLDS, has_blocks=False)
LOSS, ERROR, AUC = Scale(), Scale(counts_rows=True), Scale(higher_is_better=True, perfect=1.0)
GB = np.array([0.20, 0.22, 0.19, 0.25, 0.21])
WB = GB - [0.030, 0.021, 0.034, 0.018, 0.027]
ROWS = stats.zscore(np.random.default_rng(0).normal(size=40), ddof=1) * math.sqrt(40)
"""Pseudo-values with a standard error of 1."""


def sample(values, row_error=0.0, **changes):
    values = np.array(values, dtype=float)
    return replace(Sample(tuple(range(len(values))), values, row_error * ROWS), **changes)


def judged(method, baseline, resampling=FOLDS, scale=LOSS, rows=1000):
    return Judge(resampling, scale, 0.02, rows).compare(method, baseline)


def overall(method, baseline, *arguments, **options):
    return judged({"x": method}, {"x": baseline}, *arguments, **options)["all"]


def test_the_interval_adds_the_rows_and_the_splits_with_satterthwaites_freedom():
    row = overall(sample(WB, 0.004), sample(GB))
    rows, splits = 1.5 * 0.004**2, stats.sem(WB - GB) ** 2
    freedom = (rows + splits) ** 2 / (rows**2 / 39 + splits**2 / 4)
    expected = stats.t.interval(0.95, freedom, -0.026, math.sqrt(rows + splits))
    assert (row.low, row.high) == pytest.approx(expected)
    assert row.gain == pytest.approx(1 - WB.mean() / GB.mean())
    assert (row.verdict, row.test, row.not_pooled) == ("better", "rows and splits", None)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 2**31), st.sampled_from([FOLDS, FIXED, FORMAT_1]), st.floats(0.01, 100))
def test_a_gain_is_a_ratio_that_agrees_with_its_verdict(seed, resampling, unit):
    rng = np.random.default_rng(seed)
    (a, b), errors = rng.lognormal(rng.normal(size=(2, 1)), 0.3, (2, 5)), rng.uniform(0, 0.2, 2)
    row = overall(sample(a, errors[0]), sample(b, errors[1]), resampling)
    assert row.gain_low < row.gain < row.gain_high < 1
    assert (row.verdict == "better") == (row.gain_low > 0)
    assert (row.verdict == "worse") == (row.gain_high < 0)
    a, b, errors = unit * a, unit * b, unit * errors
    swapped = overall(sample(b, errors[1]), sample(a, errors[0]), resampling)
    assert (1 - row.gain_low) * (1 - swapped.gain_high) == pytest.approx(1)
    assert row.p == pytest.approx(swapped.p)


def test_where_higher_is_better_the_gain_is_of_the_shortfall():
    as_loss = overall(sample(WB, 0.004), sample(GB))
    as_auc = overall(sample(1 - WB, -0.004), sample(1 - GB), FOLDS, AUC)
    assert (as_auc.gain, as_auc.gain_low) == pytest.approx((as_loss.gain, as_loss.gain_low))
    assert (as_auc.verdict, as_auc.difference) == ("better", pytest.approx(0.026))


@pytest.mark.parametrize(
    ("gain", "row_error", "passing", "verdict", "settled_by"),
    [
        (0.001, 0.004, 0.0, "equivalent", None),
        (-0.1, 0.004, 0.0, "worse", None),
        (0.03, 0.02, 0.02, "inconclusive", "repeats"),
        (0.03, 0.02, 0.0, "inconclusive", "rows"),
    ],
)
def test_verdicts_and_what_would_settle_them(gain, row_error, passing, verdict, settled_by):
    method = sample(np.full(10, 1 - gain), row_error, repeat_noise=passing * ROWS)
    baseline = sample(np.ones(10), repeat_noise=0 * ROWS)
    row = overall(method, baseline)
    assert (row.verdict, row.settled_by) == (verdict, settled_by)
    assert overall(method, baseline, replace(FOLDS, repeatable=False)).settled_by != "repeats"


def test_back_ends_are_averaged_for_the_answer_and_adjusted_beneath_it():
    method = {"x": sample(WB, 0.004), "y": sample(GB, -0.004)}
    rows = judged(method, {"x": sample(GB), "y": sample(GB)})
    assert rows["all"] == overall(sample((WB + GB) / 2), sample(GB))
    assert rows["x"].p_adjusted == pytest.approx(2 * rows["x"].p)


def test_a_failed_back_end_leaves_no_overall_answer_and_still_counts_in_the_adjustment():
    method = {"x": sample(WB, 0.004), "y": sample([np.nan] * 5, failed=True)}
    rows = judged(method, {"x": sample(GB), "y": sample(GB)})
    assert (rows["all"].test, rows["all"].not_pooled) == ("none: a cell failed", UNTESTED)
    assert rows["x"].p_adjusted == pytest.approx(2 * rows["x"].p)


@pytest.mark.parametrize(
    ("method", "resampling", "reason", "settled_by"),
    [
        (sample(WB, selected_on_test=True), FOLDS, "selected on test", None),
        (sample(WB[:1]), replace(FOLDS, design="holdout"), "a single split", "repeats"),
        (sample(WB[:2]), FIXED, "fewer than 3 seeds", "repeats"),
        (sample(WB, blocks=np.zeros(1)), FIXED, "too few test rows", None),
        (sample(GB - 0.01), FOLDS, "the same difference on every split", None),
        (sample(GB), FORMAT_1, "equal scores on every split", None),
    ],
)
def test_without_a_valid_test_there_is_a_gain_and_no_interval(
    method, resampling, reason, settled_by
):
    baseline = sample(GB[: len(method.values)])
    row = overall(method, baseline, resampling)
    assert row.gain == pytest.approx(1 - method.mean / baseline.mean)
    assert (row.verdict, row.test, row.settled_by) == (
        "inconclusive",
        f"none: {reason}",
        settled_by,
    )
    assert np.isnan([row.low, row.gain_low, row.p_adjusted]).all()


@pytest.mark.parametrize("values", [WB[:4], [*WB[:4], np.inf]])
def test_cells_scored_on_different_splits_give_no_numbers(values):
    row = overall(sample(values), sample(GB))
    assert row.test == "none: not scored on the same splits"
    assert np.isnan([row.difference, row.gain]).all()


def test_a_split_where_the_metric_is_undefined_is_left_out_and_counted():
    row = overall(sample([np.nan, *WB], 0.004), sample([np.nan, *GB]))
    assert row.p == overall(sample(WB, 0.004), sample(GB)).p
    assert row.test == "rows and splits on 5 of 6 splits"


def test_equal_predictions_are_equivalent_but_a_few_tied_errors_are_not():
    assert overall(sample(GB, 0.01), sample(GB, 0.01)).verdict == "equivalent"
    few = sample(np.full(5, 0.005))
    tied = overall(few, few, FOLDS, ERROR)
    assert (tied.gain, tied.p, tied.verdict) == (0, 1, "inconclusive")
    assert tied.high > 1 / 1000


def test_a_loss_of_zero_has_a_verdict_from_the_difference_and_is_not_pooled():
    perfect, flawed = sample(np.zeros(5)), sample(GB, 0.01)
    ahead, behind = overall(perfect, flawed, FOLDS, ERROR), overall(flawed, perfect, FOLDS, ERROR)
    assert (ahead.gain, ahead.verdict, ahead.not_pooled) == (1, "better", NO_RATIO)
    assert (behind.verdict, behind.not_pooled) == ("worse", NO_RATIO)
    assert np.isnan([behind.gain, ahead.gain_low]).all()
    assert overall(perfect, perfect, FOLDS, ERROR).verdict == "inconclusive"


def test_a_small_dataset_keeps_its_verdict_and_is_not_pooled():
    few_rows = overall(sample(WB), sample(GB), rows=499)
    few_tested = overall(sample(WB), sample(GB), replace(FIXED, test_rows=199))
    for row in (few_rows, few_tested):
        assert (row.verdict, row.not_pooled) == ("better", TOO_SMALL)


@pytest.mark.parametrize(
    ("floor", "expected"),
    [(sample(WB + 0.001, 0.02), ("inconclusive", AT_FLOOR)), (sample(2 * GB), ("better", None))],
)
def test_a_gain_counts_only_if_some_method_beats_the_floor(floor, expected):
    samples = {"wb": {"x": sample(WB)}, "gb": {"x": sample(GB)}, "constant": {"x": floor}}
    samples["peeker"] = {"x": sample(GB / 9, selected_on_test=True)}
    rows = [row for *_, row in Judge(FOLDS, LOSS, 0.02, 1000).compare_all(samples, [("wb", "gb")])]
    assert [(row.verdict, row.not_pooled) for row in rows] == [expected] * 2


def test_format_1_is_scipys_paired_t_with_the_variance_inflated():
    row = overall(sample(WB), sample(GB), FORMAT_1)
    statistic = stats.ttest_rel(WB, GB).statistic / np.sqrt(1 + 5 * 200 / 800)
    error = (WB - GB).mean() / statistic
    assert row.p == pytest.approx(2 * stats.t.sf(abs(statistic), 4))
    assert (row.low, row.high) == pytest.approx(stats.t.interval(0.95, 4, -0.026, error))
    critical = stats.t.ppf(0.975, 4)
    assert stats.nct.sf(critical, 4, row.detectable / error) == pytest.approx(0.8, abs=0.02)


def test_a_fixed_split_agrees_with_a_bootstrap_that_is_really_drawn():
    rng = np.random.default_rng(0)
    cells = rng.normal(size=(40, 1)) + rng.normal(size=(1, 50)) + rng.normal(size=(40, 50))
    drawn = [cells[np.ix_(rng.choice(40, 40), rng.choice(50, 50))].mean() for _ in range(2000)]
    estimate = rows_and_seeds(cells.mean(axis=1), cells.mean(axis=0), np.empty(0))
    low, high = np.quantile(drawn, [0.025, 0.975])
    assert 2 * estimate.half_width() == pytest.approx(high - low, rel=0.08)
    assert replace(estimate, value=estimate.half_width()).p_value() == pytest.approx(0.05)


def test_holm_multiplies_by_the_tests_left_and_keeps_the_order():
    adjusted = holm({"a": 0.04, "b": 0.01, "c": 0.03, "d": 0.6, "e": 0.7})
    assert adjusted == pytest.approx({"b": 0.05, "c": 0.12, "a": 0.12, "d": 1.0, "e": 1.0})


def test_pooling_weighs_datasets_alike_and_like_these_is_a_t_interval_over_them():
    logs = [-0.3, -0.1, 0.05, -0.02]
    pooled = pool(
        [Gain(log, width) for log, width in zip(logs, [0.12, 0.03, 0.04, 0], strict=True)]
    )
    assert vars(pooled["these"]) == pytest.approx({"log_ratio": -0.0925, "half_width": 0.13 / 4})
    expected = stats.ttest_1samp(logs, 0).confidence_interval().high + 0.0925
    assert pooled["like these"].half_width == pytest.approx(expected)


def test_like_these_needs_three_datasets_and_is_never_the_surer_claim():
    agreeing = [Gain(-0.1, 0.3)] * 3
    assert pool(agreeing)["like these"] == pool(agreeing)["these"]
    assert pool([Gain(-0.1, 0.01)] * 2)["like these"].verdict(0.02) == "inconclusive"


def test_a_trend_covers_its_slope_although_the_noise_grows_with_the_size():
    random, sizes = np.random.default_rng(0), 2.0 ** np.linspace(1, 7, 20)
    covered = 0
    for _ in range(400):
        logs = -0.03 * np.log2(sizes) + random.normal(size=20) * np.sqrt(sizes) / 50
        slope = trend(sizes, [Gain(value) for value in logs])
        covered += abs(slope.log_ratio + 0.03) <= slope.half_width
    assert slope.log_ratio == pytest.approx(stats.linregress(np.log2(sizes), logs).slope)
    assert 0.92 <= covered / 400 <= 0.98


def test_a_trend_that_rests_on_one_dataset_is_not_given():
    assert trend([3, 3, 3, 10], [Gain(value) for value in (0.0, 0.1, 0.2, 0.9)]) is None
