"""The report's sentences are true whichever way the results fall."""

import re
from dataclasses import replace

import pytest

import harness
from harness.records.comparing import with_verdicts
from harness.report.document import Code, Heading, Paragraph, Picture, ReportTable
from harness.report.findings import Findings
from harness.report.sections import outline
from tests.report.reading import answer_of, blocks_of, bullets_of, lacking, rows_of, tables_of
from tests.report.synthetic import (
    Data,
    Method,
    against_gb,
    audit_results,
    make_results,
    paper_results,
)

MIXED = dict.fromkeys("abcd", Data()) | dict.fromkeys("ef", Data("regression"))


def sentences_in(text):
    return len(re.findall(r"\.(?: |$)", text))


@pytest.mark.parametrize(
    ("wb", "expected"),
    [
        (Method(0.15, "wb"), ["(WB) beats gradient boosting (GB)", "log loss is 25.0% lower"]),
        (Method(0.25, "wb"), ["(WB) loses to", "RMSE is 25.0% higher"]),
        (Method(0.2, "wb", noise=0.1), ["is within 2% of"]),
        (Method(0.199, "wb", noise=20), ["cannot be told apart", "higher to"]),
    ],
)
def test_the_answer_says_who_wins_by_how_much_where_and_at_what_cost(wb, expected):
    methods = {"gb": Method(0.2, noise=0.1), "wb": wb}
    text = answer_of(make_results(MIXED, methods))
    where = ("4 datasets with several outputs", "2 datasets with one output")
    assert lacking(text, *expected, *where, "2.0 times the CPU time") == []
    assert sentences_in(text) == 3


def test_the_report_opens_with_the_answer_one_figure_and_one_table():
    blocks = outline(Findings(make_results(MIXED)))
    assert [type(it) for it in blocks[:5]] == [Heading, Paragraph, Picture, ReportTable, Heading]


def test_another_method_that_leads_is_named_beside_the_headline():
    methods = {"gb": Method(0.2), "wb": Method(0.15, "wb")}
    methods |= {"weak": Method(0.3, "estimator"), "mine": Method(0.1, "estimator")}
    text = answer_of(make_results(MIXED, methods, [(name, "gb") for name in list(methods)[1:]]))
    assert "your method mine beats GB: its test log loss is 50.0% lower" in text
    assert sentences_in(text) == 3


def test_an_inconclusive_dataset_says_what_would_settle_it():
    results = against_gb(Method(0.199, "wb", noise=20))
    assert set(results.comparisons["settled_by"]) == {"rows"}
    assert answer_of(results).endswith("only more rows would settle it.")
    results.comparisons["settled_by"] = "repeats"
    assert answer_of(results).endswith("more repeats would settle it.")


def test_too_few_seeds_for_a_test_ask_for_more_repeats():
    results = make_results({"iris": Data(design="fixed")})
    results = with_verdicts(replace(results, scores=results.scores.query("split < 2")))
    assert answer_of(results).endswith("no test is valid; more repeats would settle it.")


def test_no_gain_counts_where_no_method_beats_the_floor():
    results = make_results(methods={"gb": Method(0.9), "wb": Method(0.7, "wb")})
    assert "no method clearly beats a constant prediction" in answer_of(results)
    assert "%" not in answer_of(results)
    assert rows_of(tables_of(results)["scores"])[0]["Verdict"].text == "at floor"


def test_small_datasets_are_shown_and_named_but_not_pooled():
    results = make_results(MIXED | {"tiny": Data(rows=100)})
    assert "On 4 datasets with several outputs" in answer_of(results)
    assert re.search(r"Too small to pool, [^.]*: tiny\.", bullets_of(results))
    only_small = make_results(dict.fromkeys("ab", Data(rows=100)))
    assert "too small for a joint verdict" in answer_of(only_small)


def test_selection_on_test_claims_nothing():
    text = answer_of(paper_results())
    assert lacking(text, "25.0% lower", "(published: 40.0% lower)", "no test is valid") == []
    assert "beats" not in text


@pytest.mark.parametrize(
    ("task", "control", "expected"),
    [
        ("multiclass", None, "No gain here can be put down to mixing"),
        ("multiclass", 0.151, "neither shows nor rules out that mixing"),
        ("multiclass", 0.2, "mixing the outputs helps there"),
        ("binary", 0.2, "nothing to mix"),
    ],
)
def test_a_gain_is_mixing_only_against_the_control_with_several_outputs(task, control, expected):
    methods = {"gb": Method(0.2), "wb": Method(0.15, "wb")}
    methods |= {"control": Method(control, "gb-parallel", noise=5)} if control else {}
    pairs = (("wb", "gb"), ("wb", "control"))
    text = bullets_of(make_results({"iris": Data(task)}, methods, pairs))
    assert expected in text
    assert ("helps there" in text) == ("helps there" in expected)


def test_the_slope_leaves_out_a_curve_that_has_not_turned():
    results = make_results(methods={"gb": Method(0.2)}, curves=[8])
    assert "about 10 times the rounds (a slope of −1.00" in answer_of(results)


def test_an_experiment_of_grids_opens_with_what_the_settings_do():
    methods = {"gb": Method(0.2), "wb-width": Method(0.15, "wb", grid={"width": [3, 6, 12]})}
    results = make_results({"a": Data(), "b": Data("binary")}, methods, [("wb-width", "gb")])
    assert (
        lacking(answer_of(results), "On a, raising the width", "from 1 to 4", "16.", "is 4.") == []
    )
    assert blocks_of(results, Picture)[0].name == "loss-against-width"


def test_the_published_figures_are_placed_among_ours():
    text = bullets_of(paper_results())
    assert lacking(text, "within 0.0300 of the published", "1 of 2 published figures") == []


@pytest.mark.parametrize(
    ("control", "expected"),
    [(0.182, "neither shows nor rules out a gain"), (0.3, "a clear gain"), (0.1, "a clear loss")],
)
def test_an_audit_keeps_its_groups_apart_and_claims_only_what_its_tests_show(control, expected):
    text = answer_of(audit_results(control))
    groups = ("2 datasets with several outputs", "On titanic, which has one output")
    refits = "subsample of mnist; on all their rows"
    assert lacking(text, *groups, "30.0% lower", expected, refits, "2.0 times GB's trees") == []
    assert sentences_in(text) == 3


def test_the_method_section_says_what_each_method_really_got():
    methods = {"gb": Method(0.2), "plain": Method(0.3, "estimator")}
    text = bullets_of(make_results(methods=methods, trials=4))
    assert "Tuned on validation log loss in up to 4 trials" in text
    assert "plain is forests:Forest. Not tuned: fixed settings." in text
    assert "search of release 1" not in text
    assert "search of release 1" in bullets_of(make_results(trials=4, numerics=1))


def test_the_budget_and_the_cap_are_told_apart_in_old_results_too():
    methods = {name: Method(0.2, name, at_limit="rounds=high") for name in ("gb", "wb")}
    text = bullets_of(make_results(methods=methods, numerics=1))
    assert "GB: the cap on rounds stopped 5 of 5 winners (iris)" in text
    assert "WB: the equal-trees budget" in text


def test_the_code_shown_refits_the_model_that_was_scored(tmp_path):
    from sklearn.datasets import load_wine
    from sklearn.metrics import log_loss

    X, y = load_wine(return_X_y=True)
    experiment = {
        "backends": ["lightgbm"],
        "protocol": {"outer_folds": 2, "inner_folds": 2},
        "search": {"trials": 2, "max_rounds": 20},
        "curves": {"shrinkage": []},
    }
    results = harness.run(experiment, data={"wine": (X, y)}, out=tmp_path, jobs=1)
    (code,) = blocks_of(results, Code)
    exec(code.text, namespace := {})
    test = results.predictions("wine", "lightgbm", "wb").query("split == 0")["row"].to_numpy()
    train = [row for row in range(len(y)) if row not in test]
    refitted = log_loss(y[test], namespace["model"].fit(X[train], y[train]).predict_proba(X[test]))
    recorded = results.scores.query("method == 'wb' and split == 0 and metric == 'log_loss'")
    assert refitted == pytest.approx(recorded["value"].item(), rel=1e-5)


def test_a_baseline_with_no_probabilities_does_not_change_the_headline(tmp_path):
    experiment = {
        "dataset": {"iris": {"builtin": "iris"}},
        "backends": ["lightgbm"],
        "methods": ["gb", "wb", "ridge"],
        "method": {"ridge": {"estimator": "sklearn.linear_model.RidgeClassifier"}},
        "protocol": {"outer_folds": 2, "inner_folds": 1},
        "search": {"trials": 1, "max_rounds": 5},
        "curves": {"shrinkage": []},
    }
    results = harness.run(experiment, out=tmp_path, jobs=1, progress=False)
    assert "its test log loss" in answer_of(results)
    [row] = rows_of(tables_of(results)["scores"])
    assert (row["ridge"].text, row["ridge"].aside[-1]) == ("–", "%")
