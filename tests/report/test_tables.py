import math

import pytest

from harness.report.findings import gather
from harness.report.tables import main_tables
from harness.report.tables.across import rank_table, tally_table
from harness.report.wording import number, percent
from tests.report.reading import rows_of, terminal
from tests.report.synthetic import Data, Method, audit_results, make_results, paper_results

BOTH = ("xgboost", "lightgbm")


def only_table(results):
    (table,) = main_tables(gather(results))
    return table


def against_gb(wb, **options):
    return make_results(methods={"gb": Method(0.2), "wb": wb}, **options)


def test_a_row_holds_the_recorded_numbers():
    results = make_results()
    (row,) = rows_of(only_table(results))["iris"]
    recorded = results.comparisons.set_index("metric").loc["error"]
    interval = f"{-100 * recorded.high / 0.2:.1f} to {-100 * recorded.low / 0.2:.1f}%"
    shown = [row[title].text for title in ("Beta", "q", "WB", "GB", "Gain", "Trees", "Floor")]
    assert shown == ["R", "7", "0.1500", "0.2000", "+25.0%", "700", "0.6000"]
    assert row["Gain"].details == (interval,)
    assert row["GB"].details == ("± 0.0032",)


@pytest.mark.parametrize(
    ("level", "bold"), [(0.15, {"WB", "Verdict"}), (0.25, {"GB", "Verdict"}), (0.199, set())]
)
def test_bold_marks_a_verdict_and_never_a_bare_smaller_number(level, bold):
    (row,) = rows_of(only_table(against_gb(Method(level, "wb"))))["iris"]
    assert {title for title, entry in row.items() if entry.bold} == bold


def test_an_inconclusive_row_shows_the_gain_that_it_could_have_detected():
    results = against_gb(Method(0.199, "wb"))
    (row,) = rows_of(only_table(results))["iris"]
    detectable = results.comparisons.set_index("metric").detectable["error"]
    assert row["Verdict"].details == (f"needs {100 * detectable / 0.2:.1f}%",)


def test_flags_sit_beside_the_number_that_they_affect():
    wb = Method(0.15, "wb", at_limit="leaves=high")
    results = against_gb(wb, datasets={"iris": Data(rows_used=500)}, trials=2)
    results.trials.loc[0, "state"] = "diverged"  # a trial of gb
    table = only_table(results)
    (row,) = rows_of(table)["iris"]
    assert (row["WB"].marks, row["GB"].marks) == ("†§", "‡§")
    assert [note[0] for note in table.notes[-3:]] == ["†", "‡", "§"]


def test_a_failed_cell_is_shown_as_failed_and_is_no_tie():
    datasets = dict.fromkeys("abc", Data())
    results = against_gb(Method(0.15, "wb", failed_on=("b",)), datasets=datasets)
    (row,) = rows_of(only_table(results))["b"]
    shown = [row[title].text for title in ("WB", "GB", "Gain", "Verdict")]
    assert shown == ["failed", "0.2000", "failed", "failed"]
    (tally,) = rows_of(tally_table(gather(results)))["WB against GB"]
    assert [tally[title].text for title in ("Wins", "Ties", "Losses")] == ["2", "0", "0"]
    assert tally["Back end"].details == ("1 failed",)
    (ranks,) = rows_of(rank_table(gather(results)))[""]
    assert [ranks[title].text for title in ("Datasets", "WB", "GB")] == ["2", "1.00", "2.00"]
    assert "Failed: b / xgboost / wb (out of memory)" in terminal(results)


def test_a_perfect_baseline_has_no_relative_gain():
    results = make_results(methods={"gb": Method(0.0), "wb": Method(0.1, "wb")})
    (row,) = rows_of(only_table(results))["iris"]
    assert (row["Gain"].text, row["Verdict"].text) == ("–", "worse")


def test_a_cell_in_no_comparison_still_has_a_row():
    results = against_gb(Method(0.15, "wb", only=("a",)), datasets=dict.fromkeys("ab", Data()))
    compared, others = map(rows_of, main_tables(gather(results)))
    assert (list(compared), list(others)) == (["a"], ["b"])
    assert [row["Score"].text for row in others["b"]] == ["0.2000", "0.6000"]


def test_the_papers_table_sets_published_beside_reproduced():
    results = paper_results(trials=1)
    results.trials.loc[results.trials.dataset == "mnist", "stage"] = "given"
    table = only_table(results)
    (refit,), (searched,) = rows_of(table).values()
    assert " ".join(entry.text for entry in refit.values()) == (
        "xgboost Rn 25 0.1200 0.2000 +40.0% R 7 0.1500 0.2000 +25.0%"
    )
    assert (refit["Reproduced WB"].marks, searched["Reproduced WB"].marks) == ("¶", "")
    assert "¶ Not searched: a refit of published settings." in table.notes
    assert table.cautions[0].startswith("These scores were selected on test data")


def test_the_audits_table_gives_each_step_after_the_published_gain():
    rows = rows_of(only_table(audit_results()))
    (digits,), (single_fit,) = rows["digits"], rows["mnist_full"]
    assert [entry.text for entry in digits.values()][1:] == ["+40.0%", "+30.0%", "+20.0%", "0%"]
    assert [entry.bold for entry in digits.values()][2:] == [False, True, False]
    assert digits["Selected on validation"].details[-1] == "35 s / 15 s"
    assert [entry.text for entry in single_fit.values()][1:] == ["–", "+30.0%", "–", "–"]


@pytest.mark.parametrize("make", [make_results, paper_results, audit_results])
def test_the_terminal_fits_80_columns_without_folding_a_number(make):
    text = terminal(make(backends=BOTH))
    assert max(map(len, text.splitlines())) <= 80
    assert "+25.0%" in text or "+20.0%" in text


def test_a_narrow_terminal_drops_secondary_columns_and_an_ascii_one_still_prints():
    text = terminal(make_results({"данные": Data()}), width=60, encoding="ascii")
    assert max(map(len, text.splitlines())) <= 60
    assert "0.1500" in text
    assert "0.6000" not in text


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
