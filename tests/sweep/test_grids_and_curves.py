import numpy as np
import pytest

from harness.records.rows import grid_fits, study_rows
from harness.sweep.cost import Forecast, estimate_seconds
from harness.sweep.step import Step, run_step

WINE = 'dataset.data.builtin = "wine"\nprotocol.inner_folds = 3\nbackends = ["lightgbm"]\n'
DIABETES = WINE.replace("wine", "diabetes")


def test_a_grid_visits_every_combination_with_all_else_fixed(studies, run_search):
    search = 'search = {sampler = "grid", leaves = [2, 8], shrinkage = [0.2, 0.4, 0.8]}'
    study = studies(DIABETES + search)["lightgbm", "gb"]
    result = run_search(study)
    rows, scores = zip(*grid_fits(study, result), strict=True)
    assert [(row["shrinkage"], row["leaves"]) for row in rows] == [
        (shrinkage, leaves) for shrinkage in (0.2, 0.4, 0.8) for leaves in (2, 8)
    ]
    assert len({(t.proposal.seed, t.proposal.settings["l2"]) for t in result.trials}) == 1
    assert len({each.tobytes() for each in scores}) == 6
    assert (scores[result.winner] == result.test.scores).all()


def test_the_width_curves_put_gb_parallel_beside_wb(studies, run_search):
    keys = """
    search = {trials = 1, max_rounds = 5, lightgbm.max_bin = 15}
    curves = {shrinkage = [], width_ratio = [0.5, 1, 2]}
    """
    study = studies(WINE + keys)["lightgbm", "wb"]
    rows = [row for row, _ in grid_fits(study, run_search(study))]
    assert [(row["method"], row["width"]) for row in rows] == [
        *(("wb", width) for width in (2, 3, 6)),
        *(("gb-parallel", width) for width in (3, 6)),
    ]
    assert max(row["trees"] for row in rows) <= 5 * 3
    assert all(row["trees"] == row["rounds"] * row["width"] for row in rows)
    assert [grid.standard_settings["max_bin"] for grid in study.width_grids] == [15, 15]
    assert not studies(DIABETES + keys)["lightgbm", "wb"].width_grids


def test_a_curve_is_the_mean_of_the_folds_and_can_run_past_its_turn(studies, run_search):
    keys = """
    search = {trials = 1, early_stopping = false, max_rounds = 5}
    curves = {shrinkage = [0.5], leaves = [2, 8], max_rounds = 80, training_loss = true}
    """
    study = studies(DIABETES + keys)["lightgbm", "gb"]
    result = run_search(study)
    rows = study_rows(study, result)["curves"]
    last = {row["leaves"]: row for row in rows if row["rounds"] == 80}
    assert last[8]["train_loss"] < last[2]["train_loss"] < last[2]["loss"] < last[8]["loss"]

    settings, seed = result.curves[0].settings, result.best.proposal.seed
    steps = (Step(place, study.method, settings, seed, 80, "rmse") for place in study.places)
    alone = [run_step(step, study.problem).curve[-1][1] for step in steps]
    assert last[2]["loss"] == pytest.approx(np.mean(alone))
    error = np.std(alone, ddof=1) / np.sqrt(3)
    assert last[2]["loss_high"] == pytest.approx(np.mean(alone) + error, rel=1e-4)


def test_the_forecast_corrects_itself_as_studies_finish(studies):
    found = studies(WINE + "search.trials = 5000")
    done, left = found["lightgbm", "gb"], found["lightgbm", "wb"]
    forecast = Forecast([done, left])
    assert forecast.seconds_left == pytest.approx(estimate_seconds(done) + estimate_seconds(left))
    forecast.record(done, 4 * estimate_seconds(done))
    forecast.record(done, None)
    assert forecast.seconds_left == pytest.approx(4 * estimate_seconds(left), rel=0.05)
