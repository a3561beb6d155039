import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from harness.analysis.comparisons import Design, compare
from harness.records.tables import SCHEMAS

FOLDS = Design("cross-validation", train_rows=800, test_rows=200)
FIXED = Design("fixed", train_rows=800, test_rows=200)
GB = np.array([0.20, 0.22, 0.19, 0.25, 0.21])
WB = GB - [0.030, 0.021, 0.034, 0.018, 0.027]
NUMBERS = ["difference", "low", "high", "p", "p_adjusted", "detectable"]


def cell(method, values, **changes):
    common = {"dataset": "a", "backend": "xgboost", "method": method, "metric": "error"}
    common |= {"status": "ok", "selected_on": "validation"} | changes
    return [common | {"split": split, "value": value} for split, value in enumerate(values)]


def blocks_of(method, pseudo_values):
    return [
        row | {"block": block}
        for block, values in enumerate(np.transpose(pseudo_values))
        for row in cell(method, values)
    ]


def table(scores, design=FOLDS, blocks=(), pairs=(("wb", "gb"),)):
    frames = SCHEMAS["scores"].frame(scores), SCHEMAS["blocks"].frame(blocks)
    return compare(*frames, {"a": design, "b": design}, pairs)


def only_row(*arguments, **options):
    (row,) = table(*arguments, **options).itertuples()
    return row


def fixed_row(wb, gb):
    scores = cell("wb", wb.mean(axis=1)) + cell("gb", gb.mean(axis=1))
    return only_row(scores, FIXED, blocks_of("wb", wb) + blocks_of("gb", gb))


def test_cross_validation_is_scipys_paired_t_with_the_variance_inflated():
    row = only_row(cell("wb", WB) + cell("gb", GB))
    statistic = stats.ttest_rel(WB, GB).statistic / np.sqrt(1 + 5 * 200 / 800)
    error = (WB - GB).mean() / statistic
    assert row.p == pytest.approx(2 * stats.t.sf(abs(statistic), 4))
    assert (row.low, row.high) == pytest.approx(stats.t.interval(0.95, 4, -0.026, error))
    assert (row.verdict, row.test) == ("better", "corrected resampled t")


def test_the_detectable_difference_is_found_four_times_in_five():
    row = only_row(cell("wb", WB) + cell("gb", GB))
    critical = stats.t.ppf(0.975, 4)
    error = (row.high - row.difference) / critical
    assert stats.nct.sf(critical, 4, row.detectable / error) == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize(
    ("metric", "pair", "verdict"),
    [
        ("error", ("wb", "gb"), "better"),
        ("error", ("gb", "wb"), "worse"),
        ("auc", ("wb", "gb"), "worse"),
        ("auc", ("gb", "wb"), "better"),
    ],
)
def test_the_verdict_follows_the_metrics_direction(metric, pair, verdict):
    scores = cell("wb", WB, metric=metric) + cell("gb", GB, metric=metric)
    assert only_row(scores, pairs=[pair]).verdict == verdict


def test_a_second_back_end_can_take_a_verdict_away_but_leaves_the_interval():
    marginal = cell("wb", GB - [0.030, 0.010, 0.034, 0.012, 0.027]) + cell("gb", GB)
    noise = cell("wb", GB[::-1], backend="lightgbm") + cell("gb", GB, backend="lightgbm")
    alone = only_row(marginal)
    together = table(marginal + noise).set_index("backend").loc["xgboost"]
    assert (alone.verdict, together.verdict) == ("better", "inconclusive")
    assert together.p_adjusted == pytest.approx(2 * alone.p)
    assert together.high == alone.high
    assert together.detectable > alone.detectable


def test_rows_depend_neither_on_order_nor_on_other_datasets():
    first = cell("wb", WB) + cell("gb", GB)
    other = cell("wb", GB[::-1], dataset="b") + cell("gb", GB, dataset="b")
    shuffled = SCHEMAS["scores"].frame(first + other).sample(frac=1, random_state=0)
    both = compare(shuffled, pd.DataFrame(), {"a": FOLDS, "b": FOLDS}, [("wb", "gb")] * 2)
    pd.testing.assert_frame_equal(both[both.dataset == "a"], table(first), check_exact=True)


def test_a_pair_that_a_dataset_lacks_is_left_out():
    result = table(cell("gb", GB))
    assert result.empty
    assert list(result) == list(SCHEMAS["comparisons"].dtypes)


@pytest.mark.parametrize(
    ("wb", "gb", "design", "reason"),
    [
        (cell("wb", WB, selected_on="test"), cell("gb", GB), FOLDS, "selected on test"),
        (cell("wb", WB), cell("gb", GB, selected_on="test"), FOLDS, "selected on test"),
        (cell("wb", WB[:1]), cell("gb", GB[:1]), Design("holdout", 7, 3), "a single split"),
        (cell("wb", WB[:2]), cell("gb", GB[:2]), FIXED, "fewer than 3 seeds"),
        (cell("wb", WB), cell("gb", GB), FIXED, "too few test rows"),
    ],
)
def test_without_a_valid_test_there_is_only_the_difference(wb, gb, design, reason):
    row = only_row(wb + gb, design)
    expected = np.mean([a["value"] - b["value"] for a, b in zip(wb, gb, strict=True)])
    assert row.difference == pytest.approx(expected)
    assert (row.verdict, row.test) == ("inconclusive", f"none: {reason}")
    assert np.isnan([row.low, row.high, row.p_adjusted]).all()


@pytest.mark.parametrize(
    ("wb", "reason"),
    [
        (cell("wb", [None] * 5, status="failed"), "a cell failed"),
        (cell("wb", WB[:4]), "not scored on the same splits"),
        (cell("wb", [*WB[:4], np.inf]), "not scored on the same splits"),
    ],
)
def test_an_incomplete_cell_gives_no_numbers(wb, reason):
    result = table(wb + cell("gb", GB))
    assert result[NUMBERS].isna().all(axis=None)
    assert result.test.tolist() == [f"none: {reason}"]


@pytest.mark.parametrize(("shift", "reason"), [(0, "equal scores"), (0.01, "the same difference")])
def test_a_continuous_metric_without_spread_is_not_tested(shift, reason):
    row = only_row(cell("wb", GB - shift, metric="rmse") + cell("gb", GB, metric="rmse"))
    assert (row.verdict, row.test) == ("inconclusive", f"none: {reason} on every split")


def test_tied_error_counts_are_as_uncertain_as_one_differing_row():
    tied = only_row(cell("wb", GB) + cell("gb", GB))
    one_row = only_row(cell("wb", GB + np.eye(5)[0] / 200) + cell("gb", GB))
    assert (tied.difference, tied.p_adjusted, tied.verdict) == (0, 1, "inconclusive")
    assert tied.high == pytest.approx(one_row.high - one_row.difference)
    assert fixed_row(np.zeros((3, 20)), np.zeros((3, 20))).high > 1 / 200


def test_a_failed_back_end_still_counts_in_the_adjustment():
    failed = cell("wb", [None] * 5, backend="z", status="failed") + cell("gb", GB, backend="z")
    row = table(cell("wb", WB) + cell("gb", GB) + failed).iloc[0]
    assert row.p_adjusted == pytest.approx(2 * row.p)


def test_a_split_where_the_metric_is_undefined_is_left_out_and_counted():
    row = only_row(cell("wb", [np.nan, *WB]) + cell("gb", [np.nan, *GB]))
    assert row.p == only_row(cell("wb", WB) + cell("gb", GB)).p
    assert row.test == "corrected resampled t on 5 of 6 splits"


def test_a_fixed_split_agrees_with_a_bootstrap_that_is_really_drawn():
    rng = np.random.default_rng(0)
    wb = rng.normal(size=(40, 1)) + rng.normal(size=(1, 50)) + rng.normal(size=(40, 50))
    drawn = [wb[np.ix_(rng.choice(40, 40), rng.choice(50, 50))].mean() for _ in range(4000)]
    row = fixed_row(wb, np.zeros_like(wb))
    low, high = np.quantile(drawn, [0.025, 0.975])
    assert row.difference == pytest.approx(wb.mean())
    assert row.high - row.low == pytest.approx(high - low, rel=0.08)


@pytest.mark.parametrize("shape", [(3, 1), (1, 20)], ids=["seeds", "rows"])
def test_a_fixed_split_with_one_source_of_noise_is_its_t_test(shape):
    noise = np.random.default_rng(1).normal(0.5, size=shape)
    row = fixed_row(np.ones((3, 20)) + noise, np.ones((3, 20)))
    assert row.p == pytest.approx(stats.ttest_1samp(noise.ravel(), 0).pvalue, rel=1e-3)


def test_on_a_fixed_split_p_is_5_percent_when_the_interval_touches_zero():
    wb, gb = np.random.default_rng(2).normal(size=(2, 3, 20))
    assert fixed_row(wb - fixed_row(wb, gb).low, gb).p == pytest.approx(0.05)


def test_comparing_imports_neither_scipy_stats_nor_the_records():
    code = "import sys, harness.analysis.comparisons; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy.stats", "harness.records"} & set(loaded)
