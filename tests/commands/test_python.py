"""`harness.run` and its kin, called from a script, a notebook or a larger program."""

import inspect
import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import Ridge

import harness
from harness.errors import ConfigError

TINY = {
    "backends": ["lightgbm"],
    "protocol": {"outer_folds": 2, "inner_folds": 1},
    "search": {"trials": 1, "max_rounds": 10},
    "curves": {"shrinkage": []},
}
CALL = f"""
import harness
from sklearn.datasets import load_iris
results = harness.run({TINY}, data={{"mine": load_iris(return_X_y=True)}}, jobs=1)
"""
SPY = """
from sklearn.dummy import DummyRegressor
from threadpoolctl import threadpool_info

class Threads(DummyRegressor):
    def predict(self, X):
        print("a line that must not reach the driver's pipe")
        return 0 * X[:, 0] + OFFSET + max(pool["num_threads"] for pool in threadpool_info())

OFFSET = {}
"""


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch, without_report):
    monkeypatch.chdir(tmp_path)


def test_arrays_frames_and_files_give_the_same_scores(tmp_path, capsys, in_process):
    X, y = load_iris(return_X_y=True, as_frame=True)
    X.assign(target=y).to_csv("iris.csv", index=False)
    data = {"arrays": (X.to_numpy(), y.to_numpy()), "frames": (X, y)}
    tables = {"dataset": {"file": {"path": tmp_path / "iris.csv", "target": "target"}}}
    results = harness.run(
        TINY | tables, data=data, out="o", seed=np.int64(1), jobs=1, progress=False
    )

    assert capsys.readouterr().out == ""
    stored = harness.load_results("o/results/arrays-file-frames")
    pd.testing.assert_frame_equal(results.scores, stored.scores)
    scores = results.scores.pivot(index=["method", "split", "metric"], columns="dataset")["value"]
    assert scores["arrays"].equals(scores["frames"])
    assert scores["arrays"].equals(scores["file"])
    assert "frames" in repr(results)

    assert harness.verify(results, datasets="frames", jobs=1)
    with pytest.raises(ConfigError, match="pass it again"):
        harness.verify("arrays-file-frames", out="o", datasets="frames")
    changed = harness.verify(
        TINY | tables, data=data | {"frames": (X + 1, y)}, datasets="frames", out="o"
    )
    assert (bool(changed), "the data has changed" in changed.faults[0]) == (False, True)


def test_the_host_is_left_alone_and_its_edits_are_seen(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "7")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "7")
    rows = np.arange(20.0)
    zeros = {"zeros": (rows[:, None], rows * 1e-9)}
    spying = TINY | {"methods": ["spy"], "method": {"spy": {"estimator": "spy.Threads"}}}

    def error_of_spy(offset):
        (tmp_path / "spy.py").write_text(SPY.format(offset))
        scores = harness.run(spying, data=zeros, jobs=1).scores
        return scores.query("method == 'spy' and metric == 'mae'")["value"].mean()

    def state():
        handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
        children = {child.pid for child in psutil.Process().children()}
        return dict(os.environ), list(sys.path), list(sys.meta_path), handlers, children

    assert harness.run  # importing it lets scikit-learn set its own variables
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        before = state()
        assert error_of_spy(0) == pytest.approx(1)
        assert error_of_spy(5) == pytest.approx(6)
        assert state() == before
        assert bystander.poll() is None
        bystander.communicate(b"\n")


def test_a_script_needs_no_guard(tmp_path):
    (tmp_path / "script.py").write_text(f"print('begun')\n{CALL}\nprint(len(results.scores))")
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert (done.stdout + done.stderr).count("begun") == 1
    assert int(done.stdout.split()[-1]) == len(harness.load_results("results/mine").scores)


def test_a_notebook_shows_progress_and_then_the_table(tmp_path, monkeypatch):
    from jupyter_client.manager import run_kernel

    for variable in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(variable, str(tmp_path / "jupyter"))
    messages = []
    with run_kernel() as kernel:
        cell = f"import asyncio; asyncio.get_running_loop()\n{CALL}results"
        reply = kernel.execute_interactive(cell, output_hook=messages.append, timeout=300)
    assert reply["content"]["status"] == "ok", reply["content"]

    def shown(kind):
        return [message["content"] for message in messages if message["msg_type"] == kind]

    assert "<progress" in shown("update_display_data")[0]["data"]["text/html"]
    [table] = shown("execute_result")
    assert "<table" in table["data"]["text/html"]
    assert "mine" in table["data"]["text/plain"]
    assert [stream["text"] for stream in shown("stream") if stream["name"] == "stderr"] == []


@pytest.mark.parametrize(
    ("tables", "arguments", "message"),
    [
        ({"serch": {}}, {}, "did you mean 'search'"),
        ({}, {"jobs": -1}, "jobs should be 1 or more"),
        ({}, {"name": "../up"}, "cannot name an experiment"),
        (
            {"methods": ["m"], "method": {"m": {"estimator": "__main__.M"}}},
            {},
            "move it to a module",
        ),
        ({"methods": ["m"], "method": {"m": {"estimator": Ridge}}}, {}, "needs a classifier"),
        ({"method": {"m": {"estimator": Ridge(2)}}}, {}, "give the class Ridge"),
        ({}, {"seed": "1"}, "seed: Input should be a valid integer"),
    ],
)
def test_a_mistake_is_named(tables, arguments, message):
    with pytest.raises(ConfigError, match=message):
        harness.run(TINY | tables, data={"mine": load_iris(return_X_y=True)}, **arguments)


@pytest.mark.parametrize("name", ["run", "verify", "refit", "load_data", "load_results"])
def test_a_public_function_can_be_inspected(name):
    assert inspect.signature(getattr(harness, name)).parameters
