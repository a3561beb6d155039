from itertools import combinations

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from harness.report.figures import OVERVIEW, PER_DATASET, forest, width
from harness.report.figures.export import house_style
from harness.report.figures.labels import spelt_for_pdf
from harness.report.figures.trial_spread import binned_quartiles
from harness.report.findings import gather
from harness.report.findings.searches import best_so_far, comparable_searches, relative_losses
from tests.report.synthetic import Data, Method, audit_results, make_results, paper_results

BOTH = ("xgboost", "lightgbm")
ALL_THREE = (*BOTH, "sklearn")


def crowded():
    names = ["a_dataset_with_a_very_long_name_that_goes_on_and_on", "数据集", *"cdefghijkl"]
    methods = {"gb": Method(0.2, at_limit="leaves=high"), "wb": Method(0.15, "wb")}
    methods |= {"a forest of trees with a long name": Method(0.3, "estimator")}
    datasets = dict.fromkeys(names, Data(rows_used=10))
    return make_results(datasets, methods, backends=ALL_THREE, trials=4, curves=True)


def plots_of(results):
    findings = gather(results)
    plots = [plot for draw in OVERVIEW for plot in draw(findings)]
    return plots + [plot for draw in PER_DATASET for plot in draw(findings, findings.datasets[0])]


@pytest.mark.parametrize(
    ("make", "names"),
    [
        (
            crowded,
            "forest critical-difference shrinkage-curves best-rounds width tree-size "
            "search-progress",
        ),
        (lambda: paper_results(backends=BOTH), "published-range forest"),
        (lambda: audit_results(backends=BOTH), "audit"),
        (lambda: make_results(methods={"gb": Method(0.2)}, trials=3), "tree-size search-progress"),
        (lambda: make_results(methods={"gb": Method(0.2)}, trials=1), ""),
    ],
    ids=["crowded", "paper", "audit", "one method", "one trial"],
)
def test_the_figures_with_something_to_show_are_drawn_and_no_labels_collide(make, names):
    with house_style():
        plots = plots_of(make())
        assert " ".join(plot.name for plot in plots) == names
        for plot in plots:
            figure = plot.figure
            spelt_for_pdf(figure)
            FigureCanvasAgg(figure).draw()
            texts = [
                text for text in figure.findobj(Text) if text.get_visible() and text.get_text()
            ]
            boxes = [(text.get_text(), text.get_window_extent()) for text in texts]
            page = figure.bbox.padded(1)
            assert [it for it, box in boxes if page.count_contains(box.corners()) < 4] == []
            assert [(a, b) for (a, x), (b, y) in combinations(boxes, 2) if x.overlaps(y)] == []


def test_the_forest_plots_the_recorded_gain_and_interval():
    results = make_results()
    (plot,) = forest.draw(gather(results))
    _, bar, point = plot.figure.axes[0].lines
    recorded = results.comparisons.set_index("metric").loc["error"]
    assert bar.get_xdata()[:2] == pytest.approx([-500 * recorded.high, -500 * recorded.low])
    assert point.get_xdata() == pytest.approx([25])
    assert point.get_markerfacecolor() == point.get_color()


@pytest.mark.parametrize("equal_trees", [True, False])
def test_width_is_at_equal_trees_only_when_it_was(equal_trees):
    methods = {"gb": Method(0.2), "wb": Method(0.15, "wb", equal_trees=equal_trees)}
    (plot,) = width.draw(gather(make_results(methods=methods, trials=3)), "iris")
    assert ("at equal trees" in plot.title) == equal_trees


def searched(**columns):
    """One method with four trials, which are the same on every split."""
    results = make_results(methods={"gb": Method(0.2)}, trials=4)
    for column, values in columns.items():
        results.trials[column] = values * 5
    return gather(results).outcomes["iris", "xgboost", "gb"]


def test_a_pruned_trial_costs_effort_but_is_never_the_best_so_far():
    outcome = searched(
        state=["pruned", "complete", "pruned", "complete"], loss=[0.1, 0.5, 0.1, 0.4]
    )
    np.testing.assert_allclose(best_so_far(outcome, by_cpu=False), [[2, 3, 4], [0.5, 0.5, 0.4]])
    np.testing.assert_allclose(best_so_far(outcome, by_cpu=True)[0], [0.6, 0.9, 1.2])


def test_trials_are_compared_on_their_first_fold_without_the_descent():
    outcome = searched(
        stage=["scout", "scout", "scout", "descent"],
        first_fold_loss=[0.5, 0.4, np.nan, 0.1],
        leaves=[2, 4, 8, 4],
    )
    np.testing.assert_allclose(
        relative_losses([outcome], "leaves")["gb"], [[2, 4] * 5, [1.25, 1] * 5]
    )


def test_test_losses_never_share_an_axis_with_validation_losses():
    (searches,) = comparable_searches(gather(audit_results(trials=2)), "digits").values()
    assert [outcome.cell.method for outcome in searches] == ["gb", "wb", "gb-parallel"]


def test_a_bin_holds_the_quartiles_of_its_trials():
    summary = binned_quartiles(np.array([2.0, 2, 2, 64]), np.array([0.0, 10, 20, 7]), log=True)
    assert summary.tolist() == [[2, 5, 10, 15], [64, 7, 7, 7]]
