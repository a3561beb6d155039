"""`harness run FILE --target COLUMN`."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

import harness
from harness.config.plan import Request
from harness.runner import one_file
from harness.runner.sweeping import SILENT
from harness.runner.workspace import Job

pytestmark = pytest.mark.usefixtures("without_report", "in_process")


def test_it_ends_with_an_answer_and_code_that_runs(project, monkeypatch):
    monkeypatch.setattr(one_file, "CPU_SECONDS", 0)
    monkeypatch.setitem(one_file.HASTY_SEARCH, "max_rounds", 20)
    table = load_iris(as_frame=True).frame
    table.assign(leak=table["target"]).to_csv(project.folder / "my, flowers.csv", index=False)
    status, output = project.harness(
        "run", "my, flowers.csv", "--target", "target", "--drop", "leak"
    )
    assert status == 0, output
    assert "Should you use wide boosting on my_flowers?" in output
    assert "harness refit 'my, flowers.csv'" in output

    namespace, X = {}, table.drop(columns="target")
    monkeypatch.chdir(project.folder)
    exec(output[output.index("import harness") :], namespace)
    assert namespace["model"].score(X, table["target"]) > 0.9
    assert project.harness("verify", "my, flowers.csv")[0] == 0
    assert project.harness("refit", "my, flowers.csv", "--save", "model.json.gz")[0] == 0


def test_the_pasted_code_repeats_the_winner_on_a_file_that_needs_reading(tmp_path, monkeypatch):
    monkeypatch.setattr(one_file, "CPU_SECONDS", 0)
    monkeypatch.setitem(one_file.HASTY_SEARCH, "max_rounds", 20)
    monkeypatch.chdir(tmp_path)
    amounts = np.random.default_rng(0).permutation(200) * 37
    table = {"price": [f"${each:,}" for each in amounts], "kind": list("abcd") * 50}
    pd.DataFrame(table | {"y": [None, *np.sin(amounts[1:] / 999)]}).to_csv("f.csv", index=False)
    results = harness.run("f.csv", target="y", out="there", progress=False)

    exec(results.advice[results.advice.index("import harness") :], pasted := {})
    method = re.search(r"winner of (\S+):", results.advice)[1]
    scored = results.predictions("f", "lightgbm", method).query("split == 0")
    X, y = pasted["data"].X, pasted["data"].y
    model = pasted["model"].fit(X.drop(scored["row"]), y.drop(scored["row"]))
    np.testing.assert_allclose(model.predict(X.loc[scored["row"]]), scored["prediction"], atol=1e-6)


@pytest.mark.parametrize(
    ("verdict", "answer", "is_wide"),
    [
        ("better", "Yes", True),
        ("worse", "No, it does worse", False),
        ("equivalent", "No, the two are within 2%", False),
        ("inconclusive", "Not on this evidence", False),
    ],
)
def test_only_a_verdict_of_better_recommends_wide_boosting(reference, verdict, answer, is_wide):
    results = reference.results
    iris = {"datasets": {"iris": results.manifest.datasets["iris"]}}
    iris["cells"] = [each for each in results.manifest.cells if each.cell.dataset == "iris"]
    manifest = results.manifest.model_copy(update=iris)
    comparisons = results.comparisons.assign(verdict=verdict, not_pooled=pd.NA, gain=0.3)
    text = one_file.advice(
        replace(results, manifest=manifest, comparisons=comparisons), Job("f.csv")
    )
    assert (f"? {answer}" in text, "--method wb" in text) == (True, is_wide)


def test_a_larger_table_gets_a_leaner_protocol(tmp_path, monkeypatch):
    def protocol(rows, classes):
        table = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 5))).add_prefix("x")
        table.assign(y=[f"c{row % classes}" for row in range(rows)]).to_parquet(
            tmp_path / "t.parquet"
        )
        plan = Job(str(tmp_path / "t.parquet"), request=Request(entry={"target": "y"})).plan()
        return one_file.sized(plan, SILENT).splitting("t")

    assert (protocol(300, 2).repeats, protocol(300, 2).max_rows) == (3, None)
    assert protocol(20_000, 100).max_rows < 20_000


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("d.csv",), "--target"),
        (("d.csv", "--target", "why"), "no column"),
        (("e.csv", "--target", "y"), "did you mean 'd.csv'"),
        (("small.toml", "--target", "y"), "--target goes with a data file"),
    ],
)
def test_a_mistake_is_named(project, arguments, message):
    project.write("d.csv", "x,y\n1,a\n2,b\n")
    status, output = project.harness("run", *arguments)
    assert (status > 0, message in output) == (True, True), output
