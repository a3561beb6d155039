import pytest

OWN_CLASS = """
import os
from pathlib import Path
import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from settings import OFFSET

class Mean(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        if Path("crash").exists():
            os._exit(1)
        self.mean_ = y.mean() + OFFSET
        return self
    def predict(self, X):
        return np.full(len(X), self.mean_)
"""


def add_method(project, table):
    project.edit("small.toml", "[search]", f"method.mine = {table}\n[search]")


def test_installed_estimators_get_the_same_splits_and_statistics(finished):
    roles = 'classifier = "sklearn.svm.SVC", regressor = "sklearn.linear_model.Ridge"'
    add_method(finished, f"{{{roles}, space.tol = [1e-4, 1e-3], trials = 3}}")
    finished.run("--methods", "mine")
    results = finished.results
    assert set(results.comparisons.query("method == 'mine'")["metric"]) == {"error", "rmse", "mae"}
    assert len(results.trials.query("method == 'mine'")) == 2 * 2 * 3
    assert results.scores.query("method == 'mine' and metric == 'error'")["value"].max() < 0.15
    assert "give the experiment's file" in finished.harness("verify", "small")[1]
    assert finished.harness("verify", "small.toml", "--jobs", "1")[0] == 0


def test_a_crash_fails_one_cell_and_an_edit_retires_its_results(project):
    project.write("own.py", OWN_CLASS)
    project.write("settings.py", "OFFSET = 0")
    project.write("crash", "")
    add_method(project, '{estimator = "own.Mean"}')

    def run():
        driver = project.start("--datasets", "diabetes", "--methods", "mine", "--jobs", "1")
        output, _ = driver.communicate(timeout=120)
        rmse = project.results.scores.query("metric == 'rmse'").groupby("method")["value"].mean()
        return driver.returncode, output, rmse

    status, output, rmse = run()
    assert (status, "worker died" in " ".join(output.split())) == (1, True)
    assert list(rmse.isna()) == [False, True]

    (project.folder / "crash").unlink()
    status, _, rmse = run()
    assert (status, rmse["mine"]) == (0, pytest.approx(rmse["constant"]))

    project.write("settings.py", "OFFSET = 1000")
    _, output, rmse = run()
    assert "estimator.source_sha256" in output
    assert rmse["mine"] > 900


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('{estimator = "nowhere.Model"}', "No module named 'nowhere'"),
        ('{estimator = "sklearn.linear_model.Ridge"}', "iris needs a classifier"),
        ('{estimator = "sklearn.svm.SVC", space.gama = 1}', "did you mean 'gamma'"),
    ],
)
def test_a_wrong_estimator_is_refused_before_any_fit(project, table, message):
    add_method(project, table)
    assert message in project.run("--methods", "mine", status=2)
