import re

import pytest

from harness.errors import HarnessError
from harness.report.excerpt import readme_excerpt
from harness.report.findings import gather
from harness.report.prose.warnings import data_notes
from tests.report.reading import summary_of
from tests.report.synthetic import Data, Method, audit_results, make_results, paper_results

SEVEN = dict.fromkeys("abcdefg", Data())


@pytest.mark.parametrize(
    ("level", "expected"),
    [
        (
            0.15,
            ["better than GB in 7 of 7", "gain is +25.0%", "favours WB with xgboost (p = 0.016)"],
        ),
        (0.25, ["in none of 7 comparisons and worse in 7", "gain is −25.0%", "favours GB"]),
        (0.2, ["neither clearly better nor", "does not mean equal", "test is inconclusive"]),
    ],
)
def test_the_summary_follows_the_results(level, expected):
    text = summary_of(make_results(SEVEN, {"gb": Method(0.2), "wb": Method(level, "wb")}))
    assert [phrase for phrase in expected if phrase not in text] == []


def test_selection_on_test_claims_nothing_even_across_datasets():
    methods = {"gb": Method(0.2, select_on="test"), "wb": Method(0.1, "wb", select_on="test")}
    text = summary_of(make_results(SEVEN, methods))
    assert "lower error than GB in 7 of 7 comparisons, with no valid test" in text
    assert "better" not in text
    assert "signed-rank" not in text


@pytest.mark.parametrize(
    ("task", "control", "expected"),
    [
        ("multiclass", None, "No gain here can be put down to width"),
        ("multiclass", 0.15, "no gain is shown to come from width"),
        ("multiclass", 0.2, "points to width on iris with xgboost"),
        ("binary", 0.2, "averaging or step size"),
    ],
)
def test_a_gain_is_width_only_against_the_control_and_with_several_outputs(task, control, expected):
    methods = {"gb": Method(0.2), "wb": Method(0.15, "wb")}
    methods |= {"control": Method(control, "gb-parallel")} if control else {}
    pairs = (("wb", "gb"), ("wb", "control"))
    text = summary_of(make_results({"iris": Data(task)}, methods, pairs))
    assert expected in text
    assert ("points to width" in text) == ("points to width" in expected)


def test_the_slope_leaves_out_a_curve_that_has_not_turned():
    assert "a slope of −1.00 on log axes" in summary_of(make_results(curves=True))


def test_a_local_copy_is_named():
    datasets = {"a": Data(source={"openml": 1, "mirror": True}), "b": Data()}
    assert data_notes(gather(make_results(datasets))) == (
        "The data for a came from a local copy, not from OpenML itself.",
    )


def test_the_published_figures_are_placed_among_ours():
    text = summary_of(paper_results())
    assert "the largest distance from a published error rate is 0.0300" in text
    assert "within the range of ours in 1 of 2 cells" in text


def test_an_audits_medians_are_over_the_datasets_that_have_every_step():
    assert summary_of(audit_results()).startswith(
        "Over the 2 comparisons with a result at every step, the median gain is +40.0% as "
        "published and 0% at “Against gb-parallel”."
    )


@pytest.mark.parametrize(
    ("wb", "control", "expected"),
    [
        (0.15, 0.18, ["in 2 of 2 comparisons", "+25.0%", "neither clearly", "not mean equal"]),
        (0.15, 0.24, ["+25.0% at “Against gb-parallel”", "better than gb-parallel in 2 of 2"]),
        (0.25, 0.12, ["in 0 of 2 comparisons", "−25.0%", "−50.0% at", "worse in 2"]),
    ],
)
def test_the_excerpt_is_three_sentences_whichever_way_the_results_fall(wb, control, expected):
    excerpt = readme_excerpt(paper_results(wb), audit_results(control))
    finding = excerpt.splitlines()[0]
    assert len(re.findall(r"\.(?: |$)", finding)) == 3
    assert [phrase for phrase in expected if phrase not in finding] == []
    assert "| 0.1200 | 0.2000 | +40.0% |" in excerpt
    assert "(reports/audit/figures/audit.svg)" in excerpt


def test_the_excerpt_refuses_results_that_are_no_audit():
    with pytest.raises(HarnessError, match="every step"):
        readme_excerpt(paper_results(), make_results())
