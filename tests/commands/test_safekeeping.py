"""Recorded results are never overwritten by a stranger, erased by a failure, or shown stale."""

import json
import shutil
from pathlib import Path

import pytest

from harness.config.experiment import SHIPPED

ROOT = Path(__file__).parents[2]
ANOTHER = "results of another experiment"
FLAKY = """
from pathlib import Path
from sklearn.dummy import DummyRegressor

class Flaky(DummyRegressor):
    def fit(self, X, y):
        assert not Path("fail").exists(), "the licence server is down"
        return super().fit(X, y)
"""

pytestmark = pytest.mark.usefixtures("without_report", "in_process")


def write_table(project, name, scale):
    (project.folder / name).parent.mkdir(exist_ok=True)
    project.write(name, "x,y\n" + "".join(f"{n},{scale * (n % 7 + n / 9)}\n" for n in range(40)))


def forget_origin(project):
    """As the first release wrote it."""
    manifest = json.loads((project.folder / "results/small/manifest.json").read_text())
    del manifest["origin"]
    project.write("results/small/manifest.json", json.dumps(manifest))


def test_a_namesake_of_a_shipped_experiment_leaves_its_results(project):
    shutil.copytree(ROOT / "results" / "paper", project.folder / "results" / "paper")
    edited = (SHIPPED / "paper.toml").read_text().replace("trials = ", "trials = 1", 1)
    for text in ('datasets = ["iris"]', edited):
        project.write("paper.toml", text)
        status, output = project.harness("run", "paper.toml", "--dry-run")
        assert (status, ANOTHER in output, "--out" in output) == (2, True, True)
    assert ANOTHER not in project.harness("run", "paper", "--dry-run")[1]


@pytest.mark.parametrize("recorded_origin", [True, False])
def test_a_namesake_in_another_folder_is_refused(finished, reference, recorded_origin):
    if not recorded_origin:
        forget_origin(finished)
    (finished.folder / "other").mkdir()
    finished.write("other/small.toml", 'datasets = ["iris"]\nsearch.trials = 1')
    for narrowed in ((), ("--methods", "gb")):
        status, output = finished.harness("run", "other/small.toml", *narrowed)
        assert (status, f"{ANOTHER} (from small.toml)" in output) == (2, True)
    assert finished.stable_bytes == reference.stable_bytes


def test_projects_that_share_an_output_folder_differ_by_their_data(project, tmp_path_factory):
    out = ("--out", str(tmp_path_factory.mktemp("out")))
    project.write("datasets.toml", 'mine = {path = "d.csv", target = "y"}')
    project.edit("small.toml", '"iris", "diabetes"', '"mine"')
    write_table(project, "d.csv", 1)
    project.run("--trials", "1", *out)
    clone = project.copy(tmp_path_factory.mktemp("clone") / "project")
    clone.run("--dry-run", *out)
    write_table(clone, "d.csv", 2)
    assert ANOTHER in clone.run("--dry-run", *out, status=2)


@pytest.mark.parametrize("recorded_origin", [True, False])
def test_a_moved_and_edited_experiment_is_still_the_owner(finished, recorded_origin):
    if not recorded_origin:
        forget_origin(finished)
    finished.edit("small.toml", '"iris", ', "")
    finished.edit("small.toml", "trials = 8", "trials = 2")
    assert "Recomputing" in finished.run("--dry-run")
    (finished.folder / "experiments").mkdir()
    (finished.folder / "small.toml").rename(finished.folder / "experiments" / "small.toml")
    assert finished.harness("run", "experiments/small.toml", "--dry-run")[0] == 0


def test_a_moved_experiment_hands_its_results_to_none_with_other_methods(finished):
    (finished.folder / "other").mkdir()
    finished.edit("small.toml", "backends", 'methods = ["native"]\nbackends')
    (finished.folder / "small.toml").rename(finished.folder / "other" / "small.toml")
    assert ANOTHER in finished.harness("run", "other/small.toml", "--dry-run")[1]


def test_a_saved_model_replaces_only_a_model(finished):
    refit = ("refit", "small.toml", "--dataset", "iris", "--split", "0", "--save")
    assert [finished.harness(*refit, name)[0] for name in ("m", "m", "m.pkl", "m.pkl")] == [0] * 4
    status, output = finished.harness(*refit, "datasets.toml")
    assert (status, "is not a model" in output) == (2, True)
    assert (finished.folder / "datasets.toml").read_text().startswith("iris")


@pytest.mark.parametrize("file", ["results/small/scores.csv", "reports/small/README.md"])
def test_a_file_of_the_users_is_not_overwritten(project, file):
    (project.folder / file).parent.mkdir(parents=True)
    project.write(file, "mine")
    output = project.run(status=2)
    assert (Path(file).name in output, "searches left" in output) == (True, False)
    assert (project.folder / file).read_text() == "mine"


def test_other_data_behind_a_kept_score_is_noticed(project):
    project.write("datasets.toml", 'iris.builtin = "iris"\nb = {path = "2025/t.csv", target = "y"}')
    project.edit("small.toml", '"diabetes"', '"b"')
    write_table(project, "2025/t.csv", 1)
    write_table(project, "2026/t.csv", 100)
    project.run("--trials", "1")
    only_iris = ("--trials", "1", "--datasets", "iris")

    project.edit("datasets.toml", "2025", "2026")
    assert "other settings (data " in project.run(*only_iris, status=2)
    project.edit("datasets.toml", "2026", "2025")
    write_table(project, "2025/t.csv", 100)
    assert "other settings (data " in project.run(*only_iris, status=2)
    (project.folder / "2025/t.csv").unlink()
    assert "kept from an earlier run" in " ".join(project.run(*only_iris).split())
    write_table(project, "2025/t.csv", 1)
    project.run(*only_iris)
    assert project.results.manifest.datasets["b"].cautions == ()


def test_a_failed_recomputation_erases_no_score(project):
    project.write("flaky.py", FLAKY)
    project.edit("small.toml", '"iris", "diabetes"]', '"diabetes"]\nmethods = ["mine"]')
    project.edit("small.toml", "[search]", 'method.mine.estimator = "flaky.Flaky"\n[search]')
    project.run()
    recorded, cells = project.stable_bytes, project.results.manifest.cells
    shutil.rmtree(project.folder / ".harness")
    project.write("fail", "")

    output = " ".join(project.run(status=1).split())
    assert "kept from an earlier run" in output
    assert "licence server" in output
    assert project.stable_bytes == recorded
    [mine] = (record for record in cells if record.cell.method == "mine")
    assert len(project.results.predictions(*mine.cell.name)) == 442
    assert project.results.manifest.cells == cells

    assert "out of date (seed 0 -> 1)" in project.run("--seed", "1", status=1)
    assert project.stable_bytes == recorded

    (project.folder / "fail").unlink()
    project.run()
    assert project.results.manifest.datasets["diabetes"].cautions == ()
