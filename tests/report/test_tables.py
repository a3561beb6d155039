import math

import pytest

from harness.report.document import Entry, Header, ReportTable, TableRow
from harness.report.findings import Findings
from harness.report.sections import paper_tables
from harness.report.wording import number, percent, percent_range
from tests.report.reading import lacking, rows_of, tables_of, terminal
from tests.report.synthetic import (
    BOTH,
    Data,
    Method,
    against_gb,
    audit_results,
    make_results,
    paper_results,
)

THREE = dict.fromkeys("abc", Data())


def opening_rows(results):
    return rows_of(tables_of(results)["scores"])


def test_a_row_holds_the_recorded_numbers_with_each_back_end_beneath_it():
    results = make_results(backends=BOTH)
    rows = opening_rows(results)
    assert [row["Dataset"].text for row in rows] == ["iris", *BOTH]
    recorded = results.comparisons.query("metric == 'log_loss' and backend == 'all'").iloc[0]
    assert [(entry.text, entry.aside) for entry in rows[0].values()][1:] == [
        ("0.2000", "10.0%"),
        ("0.1500", "7.5%"),
        ("0.6000", "30.0%"),
        ("+25.0%", percent_range(recorded.gain_low, recorded.gain_high)),
        ("2.0×", ""),
        ("better", ""),
    ]


@pytest.mark.parametrize(("level", "bold"), [(0.15, True), (0.25, True), (0.199, False)])
def test_bold_marks_a_verdict_and_never_a_bare_smaller_number(level, bold):
    (row,) = opening_rows(against_gb(Method(level, "wb")))
    assert [title for title, entry in row.items() if entry.bold] == ["Gain of WB", "Verdict"] * bold


@pytest.mark.parametrize(
    ("limit", "settings", "marks"),
    [
        ("leaves=low", {"leaves": 2}, ""),
        ("leaves=low", {"leaves": 8}, "†"),
        ("leaves=high", {"leaves": 64}, "†"),
        ("row_sample=high column_sample=high", {"row_sample": 0.995}, ""),
        ("row_sample=high", {"row_sample": 0.7}, "†"),
        ("rounds=high", {}, "†"),
    ],
)
def test_old_results_mark_only_limits_that_may_have_cost_something(limit, settings, marks):
    (row,) = opening_rows(
        against_gb(Method(0.15, "wb", at_limit=limit, settings=settings), numerics=1)
    )
    assert (row["WB"].marks, row["GB"].marks) == (marks, "")


def test_every_mark_in_a_table_is_explained_under_it():
    data = Data(rows_used=500, source={"openml": 1, "mirror": True})
    results = against_gb(Method(0.15, "wb", at_limit="trees=high"), datasets={"a": data}, trials=2)
    results.trials.loc[1, "state"] = "diverged"  # a trial of gb
    table = tables_of(results)["scores"]
    assert [entry.marks for entry in table.rows[0].entries[:3]] == ["§", "‡", "†"]
    assert [note[0] for note in table.notes[:3]] == ["†", "‡", "§"]
    assert "local copy" in table.notes[3]


def test_a_failed_cell_is_shown_as_failed_and_is_neither_pooled_nor_ranked():
    results = against_gb(Method(0.15, "wb", failed_on=("d",)), datasets=THREE | {"d": Data()})
    row = opening_rows(results)[3]
    assert [row[it].text for it in ("WB", "GB", "Gain of WB", "Verdict")] == [
        "failed",
        "0.2000",
        "–",
        "–",
    ]
    assert rows_of(tables_of(results)["pooled"])[1]["Datasets"].text == "3 with several outputs"
    assert paper_tables(Findings(results))[0].rows[-1].entries[0].aside == "3 datasets"
    assert "Failed: d / xgboost / wb (out of memory)" in terminal(results)


def test_a_perfect_baseline_has_no_relative_gain():
    (row,) = opening_rows(make_results(methods={"gb": Method(0.0), "wb": Method(0.1, "wb")}))
    assert (row["Gain of WB"].text, row["Verdict"].text) == ("–", "worse")


def test_a_method_that_lacks_a_back_end_gets_no_mean_to_set_beside_the_others():
    results = make_results(backends=BOTH)
    cells = tuple(it for it in results.manifest.cells if it.cell.name != ("iris", "lightgbm", "wb"))
    object.__setattr__(results, "manifest", results.manifest.model_copy(update={"cells": cells}))
    assert [row["WB"].text for row in opening_rows(results)] == ["–", "0.1500", "–"]


def test_pooled_gains_are_the_recorded_ones_with_their_cost():
    results = make_results(THREE | {"d": Data("binary")})
    _, several, one = rows_of(tables_of(results)["pooled"])
    recorded = results.pooled.query("metric == 'headline' and group == 'several outputs'")
    intervals = {it.scope: percent_range(it.gain_low, it.gain_high) for it in recorded.itertuples()}
    assert several["On these"].aside == intervals["these"]
    assert several["Like these"].aside == intervals["like these"]
    assert [several[it].text for it in ("Gain", "CPU")] == ["+25.0%", "2.0×"]
    assert (one["Datasets"].text, one["Like these"].text) == ("1 with one output", "–")


def test_the_median_gain_shows_when_one_dataset_carries_the_mean():
    methods = {"gb": Method(0.2), "wb": Method(0.198, "wb", levels={"c": 0.1})}
    _, row = rows_of(tables_of(make_results(THREE, methods))["pooled"])
    assert (row["Gain"].text, row["Median"].text) == ("+21.2%", "+1.0%")


def test_tables_that_cannot_say_anything_are_left_out():
    assert "pooled" not in tables_of(make_results())
    (ranked,) = paper_tables(Findings(make_results(dict.fromkeys("ab", Data(rows=100)))))
    assert [row["Dataset"].text for row in rows_of(ranked)] == ["a", "b"]


def test_the_table_for_a_paper_ranks_every_method():
    methods = {"gb": Method(0.2), "wb": Method(0.15, "wb"), "mine": Method(0.2, "estimator")}
    *rows, means = rows_of(paper_tables(Findings(make_results(THREE, methods)))[0])
    assert [rows[0][it].aside for it in ("GB", "WB", "mine", "Floor")] == ["2.5", "1", "2.5", ""]
    assert [means[it].text for it in ("GB", "WB", "mine")] == ["2.50", "1.00", "2.50"]


def test_each_users_method_is_listed_with_its_winning_parameters():
    methods = {"gb": Method(0.2), "a": Method(0.3, "estimator", settings={"depth": 6, "kind": "x"})}
    results = make_results(methods=methods | {"b": Method(0.3, "estimator")}, backends=BOTH)
    listed = [
        (it["Method"].text, it["Parameters"].text) for it in rows_of(tables_of(results)["yours"])
    ]
    assert listed == [("a", "depth=6, kind='x'"), ("b", "its defaults")]


def test_the_papers_table_sets_published_beside_reproduced_in_its_own_metric():
    table = tables_of(paper_results())["published"]
    mnist = table.rows[0].entries
    assert (
        " ".join(it.text for it in mnist)
        == "mnist 0.2000 0.1200 +40.0% 0.2000 0.1500 +25.0% 0.3000"
    )
    assert (mnist[2].aside, mnist[5].aside) == ("Rn 25", "R 6")
    assert table.title.startswith("Test error rate")


def test_the_audits_table_gives_each_step_after_the_published_gain():
    digits, *_, refit = tables_of(audit_results())["gains"].rows
    assert [entry.text for entry in digits.entries[1:]] == ["+40.0%", "+30.0%", "+20.0%", "+1.1%"]
    assert [entry.bold for entry in digits.entries[2:]] == [False, True, False]
    assert [entry.text for entry in refit.entries[1:]] == ["–", "+30.0%", "–", "–"]


@pytest.mark.parametrize("make", [make_results, paper_results, audit_results])
def test_the_terminal_fits_80_columns_with_the_floor(make):
    text = terminal(make(backends=BOTH))
    assert max(map(len, text.splitlines())) <= 80
    assert "Floor" in text
    assert "0.6000" in text or "0.3000" in text


def test_a_narrow_ascii_terminal_keeps_every_methods_number_whole():
    methods = {f"method_{n}": Method(0.11 + n / 100, "estimator") for n in range(9)}
    text = terminal(make_results({"данные": Data()}, methods), width=60, encoding="ascii")
    assert max(map(len, text.splitlines())) <= 60
    assert lacking(text, *(f"0.1{n}00" for n in range(1, 10)), "0.6000") == []


def test_a_wide_table_comes_in_parts_that_each_name_the_rows():
    table = ReportTable(
        "t", "", "", list(map(Header, "abcd")), [TableRow(list(map(Entry, "wxyz")))]
    )
    parts = table.in_parts([3, 4, 4, 20], room=11)
    assert ["".join(it.text for it in part.rows[0].entries) for part in parts] == ["wxy", "wz"]


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.0205, "0.0205"), (20.071, "20.07"), (54321.9, "54322"), (2e-5, "2e-05"), (-0.5, "−0.5000")],
)
def test_numbers_keep_their_figures_at_any_scale(value, text):
    assert number(value) == text


@pytest.mark.parametrize(
    ("share", "text"),
    [(0.251, "+25.1%"), (-2.5, "−250%"), (0.0002, "+0.02%"), (-1e-17, "0%"), (math.nan, "–")],
)
def test_percentages_never_show_a_signed_zero(share, text):
    assert percent(share) == text


def test_many_datasets_get_pooled_metrics_and_no_table_of_winners():
    tables = tables_of(make_results(dict.fromkeys("abcdefghijk", Data())))
    gains = {row["Metric"].text: row["Several outputs"].text for row in rows_of(tables["metrics"])}
    assert gains == {"error rate": "+25.0%", "log loss": "+25.0%"}
    assert "winners" in tables_of(make_results(THREE)).keys() - tables.keys()
