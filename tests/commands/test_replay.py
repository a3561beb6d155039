import pickle
import shutil
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.datasets import load_iris

from harness import WideBoostingClassifier as Classifier
from harness.data.splits import Fold
from harness.methods import method_for
from harness.methods.fold import FoldData
from harness.runner.replaying import Replay
from harness.runner.workspace import Job
from harness.sweep.executors.local import LocalExecutor

pytestmark = pytest.mark.usefixtures("without_report", "in_process")


def test_verify_needs_nothing_but_results(finished):
    for name in ("datasets.toml", "small.toml"):
        (finished.folder / name).unlink()
    shutil.rmtree(finished.folder / ".harness")
    finished.edit("results/small/manifest.json", '"cpu": "', '"cpu": "another ')
    status, output = finished.harness("verify", "small", "--jobs", "1")
    assert (status, "All 12 refits match" in output) == (0, True)
    assert "The environment differs" in output


def test_verify_catches_edits(finished):
    path = finished.folder / "results" / "small" / "scores.csv"
    scores = pd.read_csv(path, dtype=str)
    scores.loc[scores.query("method == 'wb' and metric == 'rmse'").index[0], "value"] = "50.0"
    scores.loc[scores.query("method == 'gb' and metric == 'mae'").index[0], "leaves"] = "999"
    scores.to_csv(path, index=False)
    status, output = finished.harness("verify", "small", "--jobs", "1")
    assert status == 1
    for fault in ("rmse was recorded as 50.0", "leaves in scores.csv", "comparisons.csv does not"):
        assert fault in output


def test_verify_passes_on_format_1_and_ignores_metrics_added_since(project):
    shutil.copytree(Path(__file__).with_name("version_1"), project.folder / "results" / "old")
    assert "brier" not in (project.folder / "results" / "old" / "scores.csv").read_text()
    status, output = project.harness("verify", "old")
    assert (status, "refits match" in output) == (0, True), output


def test_verify_checks_a_grids_rows(project):
    grid = 'sampler = "grid"\nmax_rounds = 5\nleaves.choices = [2, 4]\nextra_width.choices = [1, 3]'
    project.edit("small.toml", "trials = 8\nmax_rounds = 30", grid)
    project.run("--datasets", "iris", "--methods", "wb")
    assert "All 12 refits match" in project.harness("verify", "small")[1]
    path = project.folder / "results" / "small" / "grid.csv"
    grid = pd.read_csv(path, dtype=str)
    grid.loc[0, "value"], grid.loc[len(grid) - 1, "leaves"] = "0.123", "99"
    grid.to_csv(path, index=False)
    status, output = project.harness("verify", "small")
    assert (status, "recorded as 0.123" in output, "are in no grid" in output) == (1, True, True)


@pytest.fixture
def raw(project):
    """A file whose entry has rules that a saved model must apply too."""
    table = load_iris(as_frame=True).frame.sample(frac=1, random_state=0, ignore_index=True)
    table["target"] = table["target"].map({0: "z", 1: "y", 2: "x"})
    table.loc[::4, "petal width (cm)"] = -999
    table["site"] = np.resize(["north", "south", ""], len(table))
    table["seen"] = pd.date_range("2020-01-01", periods=7).to_numpy()[np.arange(len(table)) % 7]
    table.to_csv(project.folder / "iris.csv", index=False)
    project.write(
        "datasets.toml", 'iris = {path = "iris.csv", target = "target", missing = "-999"}'
    )
    project.edit("small.toml", ', "diabetes"]', ']\nmethods = ["wb"]')
    project.edit("small.toml", "trials = 8", "trials = 2")
    return pd.read_csv(project.folder / "iris.csv")


def test_verify_catches_changed_data(project, raw):
    project.run()
    project.edit("iris.csv", "5.1,", "5.2,")
    status, output = project.harness("verify", "small")
    assert (status, "the data has changed" in output) == (1, True)


@pytest.mark.parametrize("method", ["wb", "native", "constant", "tree"])
def test_a_saved_model_scores_the_raw_file_as_the_harness_would(project, raw, monkeypatch, method):
    tree = (
        'method.tree = {estimator = "sklearn.tree.ExtraTreeClassifier", space.max_depth = [2, 3]}'
    )
    project.edit("small.toml", "[search]", f"{tree}\n[search]")
    project.run("--methods", method)
    options = ("--method", method, "--split", "1", "--save", "model")
    status, output = project.harness("refit", "small.toml", *options)
    assert status == 0, output
    saved = project.folder / "model"
    model = pickle.loads(saved.read_bytes()) if "pickle" in output else Classifier.load(saved)
    assert ("pickle" in output) == (method != "wb")

    monkeypatch.chdir(project.folder)
    replay = Replay(Job("small"))
    [(_, problem)] = replay.problems(["iris"])
    [cell] = (cell for cell in replay.cells("iris") if cell.method == method)
    winner, rows = replay.winner(cell, 1), np.arange(150)
    fold = FoldData(problem.dataset, Fold(rows, rows, "all"))
    fit = method_for(cell, "multiclass", 3).start(fold, winner.settings, winner.seed)
    for _ in range(min(winner.rounds, 30)):
        fit.grow_round()
    assert tuple(model.classes_) == problem.dataset.classes
    expected = softmax(fit.held_out_scores(), axis=1)
    np.testing.assert_allclose(model.predict_proba(raw), expected, atol=1e-9)


@pytest.mark.filterwarnings("ignore:An ill-conditioned matrix")
def test_a_saved_model_offers_no_probabilities_if_its_method_has_none(project, raw):
    ridge = 'method.ridge.estimator = "sklearn.linear_model.RidgeClassifier"'
    project.edit("small.toml", "[search]", f"{ridge}\n[search]")
    project.run("--methods", "ridge")
    status, output = project.harness("refit", "small.toml", "--method", "ridge", "--save", "m.pkl")
    assert status == 0, output
    model = pickle.loads((project.folder / "m.pkl").read_bytes())
    assert np.mean(model.predict(raw) == raw["target"]) > 0.7
    assert not hasattr(model, "predict_proba")


def test_refit_searches_all_the_rows_of_what_ran(project, raw, monkeypatch):
    project.edit("small.toml", "outer_folds = 2", "outer_folds = 2, max_rows = 60")
    project.run("--methods", "gb")
    seen, run = set(), LocalExecutor.run

    def note_rows(self, step, problem):
        if step.tune_on:
            seen.update(problem.fold(step.place).held_out)
        return run(self, step, problem)

    monkeypatch.setattr(LocalExecutor, "run", note_rows)
    output = project.harness("refit", "small", "--save", "model.pkl")[1]
    assert ("iris / lightgbm / gb" in output, len(seen)) == (True, 150)
    model = pickle.loads((project.folder / "model.pkl").read_bytes())
    assert model.score(raw, raw["target"]) > 0.9
    refused = project.harness("refit", "small", "--save", "m", "--backend", "xgboost")
    assert refused[0] == 2


def test_export_gives_optuna_the_same_winners(finished):
    path = finished.folder / "results" / "small" / "trials.csv"
    trials = pd.read_csv(path, dtype=str)
    trials.loc[trials["trial"] == "0", "loss"] = "1e-9"  # a lucky scout
    trials.to_csv(path, index=False)
    url = f"sqlite:///{finished.folder}/studies.db"
    assert "Exported 8 studies" in finished.harness("export", "small", "--storage", url)[1]
    study = optuna.load_study(study_name="small / iris / lightgbm / wb / split 1", storage=url)
    winner = finished.results.scores.query("dataset == 'iris' and method == 'wb'").iloc[-1]
    assert (len(study.trials), study.best_trial.number) == (8, winner["trial"])
    assert study.best_params["leaves"] == winner["leaves"]
    assert "Exported 0 studies" in finished.harness("export", "small", "--storage", url)[1]
