import getpass
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from harness import load_results
from harness.cli import terminal
from harness.records import provenance
from harness.report.findings import Findings
from harness.report.sections.cost import trade_offs
from harness.runner import running
from harness.sweep import environment

quick = pytest.mark.usefixtures("without_report", "in_process")


def test_a_run_writes_the_promised_files(reference):
    results, report = reference.results, reference.folder / "reports" / "small"
    promised = "dataset backend method split metric value rounds trees shrinkage leaves width beta"
    assert list(results.scores.columns[:12]) == promised.split()
    means = results.scores.groupby(["metric", "method"])["value"].mean()
    for metric in ("error", "rmse"):
        assert max(means[metric, "gb"], means[metric, "wb"]) < 0.85 * means[metric, "constant"]
    boosted = results.scores.query("method != 'constant'")
    assert (boosted["trees"] == boosted["rounds"] * boosted["width"]).all()
    assert {"index.html", "README.md", "table.md", "table.tex", "figures"} <= {
        path.name for path in report.iterdir()
    }
    manifest = (reference.folder / "results" / "small" / "manifest.json").read_text()
    assert str(reference.folder) not in manifest
    assert f'"{getpass.getuser()}"' not in manifest


def test_jobs_order_and_company_change_no_byte(reference, project, without_report):
    project.run("--jobs", "1", "--datasets", "diabetes", "--methods", "wb")
    project.run("--jobs", "3", "--datasets", "diabetes,iris")
    assert project.stable_bytes == reference.stable_bytes


@quick
def test_only_what_is_missing_is_computed(finished, reference):
    assert "searches left" not in finished.run()
    assert finished.stable_bytes == reference.stable_bytes

    finished.write(
        "datasets.toml", (finished.folder / "datasets.toml").read_text() + 'wine.builtin = "wine"'
    )
    finished.edit("small.toml", '"iris",', '"iris", "wine",')
    plan = finished.run("--dry-run")
    assert "6 of 18 searches left" in plan
    assert "wine / lightgbm / wb" in plan
    assert "iris /" not in plan


@quick
def test_a_log_shows_the_progress_of_a_long_run_only(project, monkeypatch):
    assert "searches, about" not in project.run("--datasets", "iris")
    monkeypatch.setattr(terminal, "LOG_SECONDS", 0)
    assert "diabetes: 1 searches, about" in project.run("--datasets", "diabetes")


def test_a_dry_run_writes_nothing(project):
    assert "12 of 12 searches left" in project.run("--dry-run")
    assert {path.name for path in project.folder.iterdir()} == {"datasets.toml", "small.toml"}


@quick
def test_a_narrowed_run_keeps_the_rest_even_without_a_checkpoint(finished, reference):
    shutil.rmtree(finished.folder / ".harness")
    finished.run("--datasets", "iris", "--methods", "gb")
    assert finished.stable_bytes == reference.stable_bytes


@quick
def test_times_from_two_processors_are_not_compared(finished, monkeypatch):
    first = finished.results.manifest.environment.cpu

    def run_on(cpu, *options):
        monkeypatch.setattr(provenance, "_cpu_model", lambda: cpu)
        finished.run(*options)
        return Findings(finished.results)

    findings = run_on("Faster", "--datasets", "iris", "--methods", "wb")
    [pair] = findings.pairs
    assert findings.cells["iris", "lightgbm", "gb"].record.other_cpu == first
    assert np.isnan(findings.cost_ratio(pair, ["iris"]))
    assert findings.cost_ratio(pair, ["iris"], "trees") > 0
    assert findings.cost_ratio(pair, ["diabetes"]) > 0
    assert "cpu_seconds" not in trade_offs(findings, [findings.fitted()[:2], findings.fitted()[2:]])
    finished.harness("report", "small")
    report = (finished.folder / "reports/small/README.md").read_text()
    assert "3 of the 4 cells" in report

    findings = run_on(first, "--datasets", "diabetes")
    others = {name: each.record.other_cpu for name, each in findings.cells.items()}
    assert others.pop(("iris", "lightgbm", "wb")) == "Faster"
    assert others["iris", "lightgbm", "gb"] is None


@pytest.mark.parametrize("change", [("--trials", "9"), ("--seed", "1")])
def test_a_narrowed_run_may_not_mix_settings(finished, reference, change):
    assert "--out" in finished.run("--datasets", "iris", *change, status=2)
    assert finished.stable_bytes == reference.stable_bytes


def test_a_narrowed_run_may_not_keep_cells_that_lack_the_headline(finished):
    finished.edit("small.toml", "[search]", 'report.metric = "pinball@0.9"\n[search]')
    assert "no scores in pinball@0.9" in finished.run("--methods", "gb", status=2)
    finished.edit("small.toml", "pinball@0.9", "mae")
    finished.run("--methods", "gb", "--dry-run")


def test_a_narrowed_run_may_not_mix_versions(finished, monkeypatch):
    monkeypatch.setitem(environment.library_versions(), "lightgbm", "9.9")
    assert "-> 9.9" in finished.run("--datasets", "iris", status=2)
    assert "12 of 12 searches left" in finished.run("--dry-run")


@quick
def test_changed_settings_are_named_and_going_back_is_free(finished, reference):
    assert "search.trials 8 -> 3" in finished.run("--trials", "3")
    assert finished.results.trials["trial"].max() == 2
    assert "searches left" not in finished.run()
    assert finished.stable_bytes == reference.stable_bytes


def test_changed_data_is_recomputed(finished):
    finished.edit("datasets.toml", 'iris.builtin = "iris"', 'iris.builtin = "wine"')
    output = finished.run("--dry-run")
    assert "on iris with lightgbm: data" in output
    assert "6 of 12 searches left" in output


def test_unreachable_data_is_named(finished, reference):
    finished.edit(
        "datasets.toml", 'iris.builtin = "iris"', 'iris.builtin = "iris"\nfar.openml = 62'
    )
    finished.edit("small.toml", '"iris",', '"iris", "far",')
    assert "far: " in finished.run(status=1)
    finished.run("--skip-unreachable")
    assert finished.stable_bytes == reference.stable_bytes
    assert list(finished.results.manifest.missing) == ["far"]
    assert "far" in (finished.folder / "reports" / "small" / "README.md").read_text()[:1500]


def test_a_deleted_figure_is_drawn_again(finished):
    figure = next((finished.folder / "reports" / "small" / "figures").glob("*.svg"))
    drawn = figure.read_bytes()
    figure.unlink()
    finished.run()
    assert figure.read_bytes() == drawn


@quick
def test_curves_turn_later_at_smaller_shrinkage(project):
    project.edit(
        "small.toml",
        "curves.shrinkage = []",
        "curves = {shrinkage = [1e-5, 0.01, 0.1], max_rounds = 900}",
    )
    project.run("--datasets", "diabetes", "--methods", "gb", "--trials", "1")
    best = project.results.curves.query("best").set_index("shrinkage")
    assert list(best["turned"]) == [False, True, True]
    assert 3 < best.loc[0.01, "rounds"] / best.loc[0.1, "rounds"] < 30


@quick
def test_a_narrowed_run_keeps_the_width_curves(project):
    curves = "curves = {shrinkage = [], width_ratio = [2], max_rounds = 5}"
    project.edit("small.toml", "curves.shrinkage = []", curves)
    project.edit("small.toml", ', "diabetes"]', ']\nmethods = ["wb", "gb-parallel"]')
    project.run("--trials", "1")
    grid = project.results.grid
    assert set(grid["method"]) == {"wb", "gb-parallel"}
    for method in ("gb-parallel", "wb"):
        project.run("--trials", "1", "--methods", method)
        assert project.results.grid.equals(grid)


@quick
def test_repeats_on_a_fixed_split_get_an_interval(project):
    project.edit("datasets.toml", "diabetes.", "diabetes.test_rows = [300, 442]\ndiabetes.")
    project.edit("small.toml", "outer_folds = 2", "repeats = 3")
    project.run("--datasets", "diabetes", "--trials", "2")
    results = project.results
    row = results.comparisons.query("metric == 'mae'").iloc[0]
    assert row["low"] < row["difference"] < row["high"]
    assert row["test"] == "bootstrap over seeds and rows"


def test_a_job_too_large_is_refused_with_its_size(project):
    project.edit("small.toml", "trials = 8", "extra_width = [1, 1000000000]")
    assert "150 rows x 1,000,000,003 trees a round need about" in project.run(status=1)


def test_results_of_another_format_are_refused_and_left_alone(finished, reference):
    finished.edit("results/small/manifest.json", '"format_version": 2', '"format_version": 99')
    for command in ("run", "report", "verify"):
        status, output = finished.harness(command, "small.toml")
        assert (status, "format version 99" in output) == (2, True)
    assert finished.stable_bytes == reference.stable_bytes


def test_results_of_format_1_still_open(project):
    stored = Path(__file__).with_name("version_1")
    shutil.copytree(stored, project.folder / "results" / "old")
    results = load_results(stored)
    assert json.loads((stored / "manifest.json").read_text())["format_version"] == 1
    for name in ("scores", "trials", "curves", "comparisons", "timings"):
        rows = len(results[name].query("backend != 'all'"))
        assert rows == len((stored / f"{name}.csv").read_text().splitlines()) - 1 > 0
    assert len(results.blocks) == results.scores.groupby(["method", "metric"]).ngroups
    assert project.harness("report", "old")[0] == 0


def test_init_writes_files_that_run_and_keeps_the_users(project):
    assert "Kept your datasets.toml" in project.harness("init")[1]
    (project.folder / "datasets.toml").unlink()
    project.harness("init")
    assert "wine / xgboost / wb" in project.harness("run", "experiment.toml", "--dry-run")[1]


@quick
def test_every_mirror_dataset_sweeps(project, mirror, cache, monkeypatch):
    monkeypatch.setenv("HARNESS_OPENML_SERVER", mirror)
    ids = [3, 23, 28, 31, 32, 36, 38, 181, 389, 534, 554, 1120, 1590, 40589, 40597, 40945, 40996]
    ids += [41478, 41479, 42712, 44962]
    project.write("datasets.toml", "".join(f"d{n}.openml = {n}\n" for n in ids))
    protocol = "protocol = {holdout = 0.3, inner_folds = 1, max_rows = 300}"
    search = "search = {trials = 1, max_rounds = 3, leaves = 4}"
    project.write("small.toml", f'methods = ["wb"]\n{protocol}\n{search}\ncurves.shrinkage = []')
    project.run()
    scores = project.results.scores
    assert scores.groupby(["dataset", "backend"]).ngroups == 2 * 21
    assert np.isfinite(scores["value"]).all()


def test_data_that_no_longer_loads_keeps_its_rows_and_a_note(project, in_process):
    rows = "".join(f"{n},{n % 7}.5\n" for n in range(40))
    project.write("iris.csv", f"x,y\n{rows}")
    project.edit(
        "datasets.toml", 'iris.builtin = "iris"', 'iris = {path = "iris.csv", target = "y"}'
    )
    project.run("--trials", "1")
    recorded = project.stable_bytes
    project.write("iris.csv", "")
    project.run("--trials", "1", status=1)
    assert project.stable_bytes == recorded
    assert "kept from an earlier run" in (project.folder / "reports/small/README.md").read_text()
    assert "repair or remove its entry" in project.run("--trials", "2", status=2)


def test_a_narrowed_run_may_not_keep_scores_of_an_edited_entry(finished):
    finished.edit("datasets.toml", "diabetes.", 'diabetes.drop = ["bmi"]\ndiabetes.')
    assert "entry.drop" in finished.run("--datasets", "iris", status=2)


def test_settings_of_another_back_end_mix_nothing(finished):
    finished.edit("small.toml", "trials = 8", "trials = 8\nxgboost.gamma = 1")
    assert "Recomputing" not in finished.run("--datasets", "iris", "--dry-run")


@quick
def test_a_full_run_drops_what_was_removed_but_not_what_is_large(finished):
    finished.edit("small.toml", '"iris", ', "")
    finished.edit("datasets.toml", "iris.", 'iris.tags = ["large"]\niris.')
    finished.run()
    assert set(finished.results.scores["dataset"]) == {"iris", "diabetes"}
    finished.edit("datasets.toml", '"large"', '"small"')
    assert "Not in this experiment any more" in finished.run()
    assert set(finished.results.scores["dataset"]) == {"diabetes"}


@pytest.mark.parametrize(
    ("protocol", "figure"),
    [
        ("outer_folds = 100, repeats = 1000", "is 1,600,000 fits"),
        ("outer_folds = 20, repeats = 1000", "is 20,000 searches"),
    ],
)
def test_too_many_fits_are_refused_and_the_other_datasets_run(project, protocol, figure):
    project.edit("small.toml", "[search]", f"overrides.iris = {{{protocol}}}\n[search]")
    output = project.run("--dry-run", status=1)
    assert (figure in output, "6 of 6 searches left" in output) == (True, True)


def test_a_caution_reaches_the_closing_summary(project, without_report, in_process):
    rows = "".join(f"{n * 37 % 101},{n % 2 * 10},{'ab'[n % 2]}\n" for n in range(100))
    project.write("d.csv", f"x,copy,y\n{rows}")
    project.write("datasets.toml", 'iris = {path = "d.csv", target = "y"}')
    closing = project.run("--datasets", "iris", "--trials", "1").rpartition("searches left")[2]
    [caution] = project.results.manifest.datasets["iris"].cautions
    assert "copy" in caution
    assert caution in " ".join(closing.split())


def test_the_report_is_drawn_again_when_any_code_changes(finished, tmp_path, monkeypatch):
    drawn, module = [], tmp_path / "package" / "analysis" / "ranks.py"
    module.parent.mkdir(parents=True)
    assert (running.PACKAGE / module.relative_to(tmp_path / "package")).exists()
    monkeypatch.setattr(running, "PACKAGE", tmp_path / "package")
    monkeypatch.setattr(
        running, "write_report", lambda *arguments: drawn.append(module.read_text())
    )
    for code in ("old", "old", "new"):
        module.write_text(code)
        finished.run()
    assert drawn == ["old", "new"]


def test_an_ascii_locale_prints_any_label(project, monkeypatch):
    rows = "".join(f"{n},{('thé', 'café')[n % 2]}\n" for n in range(24))
    (project.folder / "d.csv").write_text(f"x,y\n{rows}", "utf-8")
    project.write("datasets.toml", 'd = {path = "d.csv", target = "y"}')
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "harness", "datasets"]
    done = subprocess.run(command, cwd=project.folder, env=ascii_only, capture_output=True)
    assert (done.returncode, rb"caf\xe9 (12)" in done.stdout) == (0, True)
