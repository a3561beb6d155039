import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn import metrics as reference
from sklearn.datasets import make_classification

import harness
from harness.config.plan import Request, make_plan
from harness.errors import ConfigError, HarnessError
from harness.records.comparing import grid_bands, half_width, pool_over, stale_tables
from harness.records.folder import foreign_files, write_results
from harness.records.tables import SCHEMAS

ROOT = Path(__file__).parents[2]
X, LABELS = make_classification(500, 5, n_informative=3, n_classes=3, random_state=0)
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, 500)
FEATURES = pd.DataFrame(X, columns=list("abcde"))
EXPERIMENT = {
    "backends": ["lightgbm"],
    "dataset": {"classes": {"target": "y", "weight": "w"}, "values": {"target": "y"}},
    "protocol": {"outer_folds": 2, "inner_folds": 1, "repeats": 2},
    "search": {"sampler": "grid", "max_rounds": 10, "leaves": {"choices": [2, 8]}},
    "curves": {"shrinkage": []},
    "report": {"metric": "pinball@0.9"},
}
DATA = {
    "classes": FEATURES.assign(y=np.array(["x", "y", "z"])[LABELS], w=WEIGHTS),
    "values": FEATURES.assign(y=X[:, 0] + np.sin(X[:, 1])),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return harness.run(EXPERIMENT, data=DATA, out=tmp_path_factory.mktemp("out"), jobs=1)


@pytest.fixture
def folder(results, tmp_path):
    return shutil.copytree(results.folder, tmp_path / "copy")


def recorded(results, dataset, metric):
    return results.scores.query(
        "dataset == @dataset and method == 'wb' and metric == @metric"
    ).value


def test_predictions_give_the_recorded_scores(results):
    table = results.predictions("classes", "lightgbm", "wb")
    assert list(table) == ["split", "row", "target", "p_x", "p_y", "p_z", "weight"]
    assert (table.target.to_numpy() == DATA["classes"].y.to_numpy()[table.row]).all()
    assert (table.row.value_counts() == 2).all()
    losses = [
        reference.log_loss(own.target, own.filter(like="p_"), sample_weight=WEIGHTS[own.row])
        for _, own in table.groupby("split")
    ]
    assert losses == pytest.approx(recorded(results, "classes", "log_loss").tolist())
    losses = [
        reference.mean_pinball_loss(own.target, own.prediction, alpha=0.9)
        for _, own in results.predictions("values", "lightgbm", "wb").groupby("split")
    ]
    assert losses == pytest.approx(recorded(results, "values", "pinball@0.9").tolist())


def test_the_headline_is_the_metric_asked_for_where_it_applies_and_else_the_tuned_one(results):
    headlines = {name: record.headline for name, record in results.manifest.datasets.items()}
    assert headlines == {"classes": "log_loss", "values": "pinball@0.9"}
    rows = results.comparisons.query("backend == 'all'").set_index(["dataset", "metric"])
    rows = rows.loc[list(headlines.items())]
    assert set(rows.test) == {"rows and splits"}
    assert half_width(results, "values") == (rows.gain_high - rows.gain_low).iloc[1] / 2
    pooled = results.pooled.query("metric == 'headline' and scope == 'these'").set_index("group")
    expected = [1 - np.sqrt((1 - rows.gain).prod()), *rows.gain]
    assert pooled.gain[["all", "several outputs", "one output"]].tolist() == pytest.approx(expected)
    assert set(pool_over(results, ["values"]).group) == {"all", "one output"}


def test_a_grid_has_a_band_and_a_paired_gain_for_each_combination(results):
    bands = grid_bands(results, "classes").set_index(["method", "leaves"])
    means = results.grid.query("metric == 'log_loss'").groupby(["method", "leaves"]).value.mean()
    assert bands.value.to_dict() == pytest.approx(means.to_dict())
    assert ((bands.low < bands.value) & (bands.value < bands.high)).all()
    # Eight leaves won on every split, so that combination is the comparison's own.
    winner = results.comparisons.query("metric == 'log_loss' and backend == 'all'").iloc[0]
    assert bands.gain_low["wb", 8] == pytest.approx(winner.gain_low)


def test_verdicts_rebuild_without_the_predictions_which_say_that_they_are_absent(folder):
    shutil.rmtree(folder / "predictions")
    results = harness.load_results(folder)
    assert not stale_tables(results)
    with pytest.raises(HarnessError, match="not in predictions/"):
        results.predictions("values", "lightgbm", "wb")
    with pytest.raises(ConfigError, match="did you mean 'values'"):
        results.predictions("value", "lightgbm", "wb")


def test_writing_retires_only_the_predictions_of_earlier_runs(results, folder):
    current = set((folder / "predictions").iterdir())
    for name in ("mine.parquet", f"old-{'0' * 16}.parquet"):
        (folder / "predictions" / name).touch()
    write_results(results, folder)
    assert set((folder / "predictions").iterdir()) == {
        *current,
        folder / "predictions/mine.parquet",
    }
    for file in results.folder.glob("*.*"):
        assert file.read_bytes() == (folder / file.name).read_bytes()


def test_reading_imports_no_metric_and_follows_no_path_on_a_manifests_word(folder):
    for file in folder.glob("*.*"):
        text = file.read_text(encoding="utf-8").replace("pinball@0.9", "absent:metric")
        file.write_text(text, encoding="utf-8")
    assert half_width(results := harness.load_results(folder), "values") > 0
    assert len(grid_bands(results, "values")) == 4
    manifest = json.loads((folder / "manifest.json").read_bytes())
    manifest["cells"][0]["predictions"] = "../" + manifest["cells"][0]["predictions"]
    (folder / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(ConfigError, match="predictions"):
        harness.load_results(folder)


def test_a_table_that_lacks_a_column_or_is_of_another_run_is_refused(folder):
    pd.read_csv(folder / "grid.csv").assign(metric="other").to_csv(folder / "grid.csv")
    with pytest.raises(ConfigError, match="has no metric 'other'"):
        harness.load_results(folder)
    pd.read_csv(folder / "scores.csv").drop(columns="value").to_csv(folder / "scores.csv")
    with pytest.raises(ConfigError, match="no column 'value'"):
        harness.load_results(folder)


@pytest.fixture
def format_1(tmp_path):
    return shutil.copytree(
        next(ROOT.glob("tests/*/version_1/manifest.json")).parent, tmp_path / "v1"
    )


def test_format_1_keeps_its_numbers_and_gains_the_rest(format_1, tmp_path):
    before = {file: file.read_bytes() for file in format_1.iterdir()}
    results = harness.load_results(format_1)
    assert {file: file.read_bytes() for file in format_1.iterdir()} == before
    assert not stale_tables(results)
    stored = pd.read_csv(format_1 / "comparisons.csv")
    upgraded = results.comparisons.query("backend != 'all'").reset_index(drop=True)
    assert_frame_equal(upgraded[list(stored)], stored)
    assert (upgraded.gain_low < upgraded.gain).all()
    assert results.curves.leaves.notna().all()
    (record,) = results.manifest.datasets.values()
    assert (record.entry["duplicates"], record.headline) == ("apart", "rmse")
    with pytest.raises(HarnessError, match="before predictions were kept"):
        results.predictions(*results.manifest.cells[0].cell.name)

    write_results(results, tmp_path / "v2")
    rewritten = harness.load_results(tmp_path / "v2")
    for name in SCHEMAS:
        assert_frame_equal(rewritten[name], results[name])


def test_an_edited_comparison_of_format_1_is_still_found(format_1):
    table = pd.read_csv(format_1 / "comparisons.csv")
    table.assign(p=0.001).to_csv(format_1 / "comparisons.csv", index=False)
    assert stale_tables(harness.load_results(format_1)) == ["comparisons.csv"]


def test_a_file_that_format_1_never_wrote_is_foreign(format_1, folder):
    (format_1 / "grid.csv").touch()
    assert (foreign_files(format_1), foreign_files(folder)) == ([format_1 / "grid.csv"], [])


@pytest.mark.parametrize("name", ["paper", "audit", "breadth", "shrinkage", "sweeps"])
def test_the_committed_verdicts_follow_from_the_committed_scores(name):
    assert not stale_tables(harness.load_results(ROOT / "results" / name))


def test_the_committed_study_covers_its_plan_and_meets_its_stopping_rule():
    results = harness.load_results(ROOT / "results" / "breadth")
    plan = make_plan("breadth", None, Request())
    finished = {record.cell.name for record in results.manifest.cells if not record.failure}
    assert finished == {cell.name for dataset in plan.entries for cell in plan.cells(dataset)}
    pooled = results.pooled.query(
        "group == 'several outputs' and scope == 'these' and metric == 'headline'"
    )
    assert len(pooled) == len(plan.experiment.report.comparisons)
    assert ((pooled.gain_high - pooled.gain_low) / 2 <= 0.025).all()
