import pickle
from importlib import import_module

import pytest
from sklearn.datasets import load_diabetes

import harness
from harness.methods.user_code import UserCode
from harness.sweep.executors import processes

ONLY_MINE = ("--datasets", "diabetes", "--methods", "mine")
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

pytestmark = pytest.mark.usefixtures("without_report")


def add_method(project, table):
    project.edit("small.toml", "[search]", f"method.mine = {table}\n[search]")


def test_installed_estimators_get_the_same_splits_and_statistics(finished, in_process):
    roles = 'classifier = "sklearn.svm.SVC", regressor = "sklearn.linear_model.Ridge"'
    add_method(finished, f"{{{roles}, space.tol = [1e-4, 1e-3], trials = 3}}")
    finished.run("--methods", "mine")
    results = finished.results
    compared = set(results.comparisons.query("method == 'mine'")["metric"])
    assert ({"error", "rmse", "mae"} <= compared, "log_loss" in compared) == (True, False)
    assert len(results.trials.query("method == 'mine'")) == 2 * 2 * 3
    assert results.scores.query("method == 'mine' and metric == 'error'")["value"].max() < 0.15
    assert "give the experiment's file" in finished.harness("verify", "small")[1]
    assert finished.harness("verify", "small.toml", "--jobs", "1")[0] == 0


def test_a_crash_fails_one_cell_and_an_edit_retires_its_results(project, request):
    project.write("own.py", OWN_CLASS)
    project.write("settings.py", "OFFSET = 0")
    project.write("crash", "")
    add_method(project, '{estimator = "own.Mean"}')
    project.edit("small.toml", "outer_folds = 2, inner_folds = 2", "holdout = 0.3, inner_folds = 1")

    def run():
        status, output = project.harness("run", "small.toml", *ONLY_MINE, "--jobs", "1")
        rmse = project.results.scores.query("metric == 'rmse'").groupby("method")["value"].mean()
        return status, output, rmse

    status, output, rmse = run()
    assert (status, "worker died" in " ".join(output.split())) == (1, True)
    assert list(rmse.isna()) == [False, True]

    (project.folder / "crash").unlink()
    request.getfixturevalue("in_process")
    status, _, rmse = run()
    assert (status, rmse["mine"]) == (0, pytest.approx(rmse["constant"]))

    project.write("settings.py", "OFFSET = 1000")
    _, output, rmse = run()
    assert "source_sha256" in output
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


def mean_error(project):
    return project.results.scores.query("method == 'mine' and metric == 'mae'")["value"].mean()


def test_a_module_edited_during_a_run_keeps_to_its_hash(project, monkeypatch):
    project.write("own.py", OWN_CLASS)
    project.write("settings.py", "OFFSET = 1000")
    add_method(project, '{estimator = "own.Mean"}')
    start = processes.start

    def edit_and_start(*arguments, **options):
        project.write("settings.py", "OFFSET = 5000")
        return start(*arguments, **options)

    monkeypatch.setattr(processes, "start", edit_and_start)
    project.run(*ONLY_MINE)
    assert mean_error(project) == pytest.approx(1000, abs=1)
    assert "source_sha256" in project.run(*ONLY_MINE, "--dry-run")


@pytest.mark.parametrize(
    "reaching",
    [
        "from .inner.settings import OFFSET",
        "import lab.inner.settings",
        "def later():\n    from lab.inner import settings",
        "import importlib\nimportlib.import_module('lab.inner.settings')",
    ],
)
def test_an_edit_anywhere_in_the_users_package_is_noticed(tmp_path, monkeypatch, reaching):
    package = tmp_path / "source" / "lab"
    (package / "inner").mkdir(parents=True)  # with no __init__.py
    (package / "__init__.py").write_text("")
    (package / "models.py").write_text(f"{reaching}\ndef model(): pass")
    monkeypatch.syspath_prepend(package.parent)

    def revision(offset, unrelated):
        (package / "inner" / "settings.py").write_text(f"OFFSET = {offset}")
        (package / "plots.py").write_text(unrelated)
        with UserCode(tmp_path).importable() as code:
            return code.revision("lab.models.model")

    assert revision(1, "") == revision(1, "# edited") != revision(2, "")


def test_an_edit_is_noticed_in_a_module_found_by_extending_the_path(tmp_path):
    (tmp_path / "lib").mkdir()
    extend = f"import sys; sys.path.insert(0, {str(tmp_path / 'lib')!r})"
    (tmp_path / "pathed.py").write_text(f"{extend}\nimport far_away\ndef model(): pass")

    def imported(offset):
        (tmp_path / "lib" / "far_away.py").write_text(f"OFFSET = {offset}")
        with UserCode(tmp_path).importable() as code:
            return code.revision("pathed.model"), import_module("pathed").far_away.OFFSET

    (first, one), (second, two) = imported(1), imported(2)
    assert (one, two, first != second) == (1, 2, True)


def test_a_metric_that_exits_is_an_error(project, in_process):
    project.write("metric.py", "import sys\ndef quits(y, predicted): sys.exit()")
    project.edit("small.toml", "[search]", 'report.metric = "metric.quits"\n[search]')
    assert "SystemExit" in project.run(status=2)


def test_files_that_a_method_reads_count_as_its_code(project, in_process):
    project.write("own.py", OWN_CLASS)
    project.write("settings.py", "OFFSET = float(open('offset.txt').read())")
    add_method(project, '{estimator = "own.Mean", files = ["offset.txt"]}')
    assert "there is no file" in project.run(*ONLY_MINE, status=2)
    project.write("offset.txt", "1000")
    project.run(*ONLY_MINE)
    project.write("offset.txt", "2000")
    project.run(*ONLY_MINE)
    assert mean_error(project) == pytest.approx(2000, abs=1)


def test_a_file_edited_during_a_run_stops_it_before_anything_is_kept(project):
    project.write("own.py", OWN_CLASS.replace('Path("crash").exists()', 'Path("a").write_text("")'))
    project.write("settings.py", "OFFSET = 0")
    project.write("a", "as it was hashed")
    add_method(project, '{estimator = "own.Mean", files = ["a"]}')
    assert "changed during the run" in project.run(*ONLY_MINE, status=1)
    project.write("a", "as it was hashed")
    assert "mine: 2 x 1 trials" in project.run(*ONLY_MINE, "--dry-run")


OWN_METHOD = """
import numpy as np
from harness.methods import FinishedFit, Method
from harness.methods.boosted import WideMethod

class Level(Method):
    def start(self, fold, settings, seed):
        level = np.quantile(fold.targets, settings["level"])
        return FinishedFit(np.full((fold.held_out_rows, 1), level))

class Variant(WideMethod):
    def start(self, fold, settings, seed):
        return FinishedFit(np.full((fold.held_out_rows, 1), 7.0))

def worst(y, predicted):
    return np.abs(y - predicted).max()
"""


def test_a_method_and_a_metric_of_the_users_run_verify_and_refit(project, request, monkeypatch):
    project.write("ours.py", OWN_METHOD)
    add_method(
        project, '{estimator = "ours.Level", space.level = 0.5}\nreport.metric = "ours.worst"'
    )
    project.run(*ONLY_MINE)
    request.getfixturevalue("in_process")
    status, output = project.harness("verify", "small.toml")
    assert (status, "ours.worst" in output, "not checked" in output) == (0, True, False)

    monkeypatch.chdir(project.folder)
    model = pickle.loads(pickle.dumps(harness.refit("small.toml", progress=False)))
    X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    assert list(model.predict(X[:2])) == [y.median()] * 2


def test_refit_keeps_what_a_subclass_changes_in_our_method(project, in_process, monkeypatch):
    project.write("ours.py", OWN_METHOD)
    add_method(project, '{estimator = "ours.Variant", trials = 1}')
    project.run(*ONLY_MINE)
    monkeypatch.chdir(project.folder)
    X, _ = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    assert list(harness.refit("small.toml", progress=False).predict(X[:2])) == [7, 7]


def test_values_of_an_edited_metric_are_not_kept(project, in_process):
    project.write("metric.py", "def worst(y, predicted): return abs(y - predicted).max()")
    project.edit("small.toml", '"iris", "diabetes"]', '"diabetes"]\nreport.metric = "metric.worst"')
    project.run("--trials", "1")
    project.edit("metric.py", ".max()", ".mean()")
    assert "the code of metric.worst" in project.run("--trials", "1", "--methods", "gb", status=2)
    project.run("--trials", "1")
    means = project.results.scores.groupby("metric")["value"].mean()
    assert means["metric.worst"] == pytest.approx(means["mae"])


def test_a_metric_that_one_method_is_tuned_on_stays_whole_in_narrowed_runs(project, in_process):
    project.write("metric.py", "def worst(y, predicted): return abs(y - predicted).max()")
    project.edit("small.toml", '"iris", "diabetes"]', '"diabetes"]\nmethods = ["gb", "mine"]')
    project.edit("small.toml", "trials = 8", "trials = 1")
    add_method(project, '{base = "gb", tune_on = "metric.worst"}')
    project.run()
    recorded = project.stable_bytes
    project.run("--methods", "gb")
    assert project.stable_bytes == recorded
    project.edit("metric.py", ".max()", ".mean()")
    assert "the code of metric.worst" in project.run("--methods", "mine", status=2)
