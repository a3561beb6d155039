import os
import re
import subprocess
import sys

import pytest

from harness.records.folder import write_results
from harness.report import write_report
from harness.report.folder import LEDGER, render
from tests.report.reading import Page
from tests.report.synthetic import Method, audit_results, make_results, paper_results


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def in_another_process(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.check_output(command, env=os.environ | environment, text=True)


def test_the_same_bytes_from_disk_in_another_process_with_other_settings(tmp_path):
    results = make_results(trials=3, curves=True)
    write_report(results, tmp_path / "first")
    write_results(results, tmp_path / "results")
    (tmp_path / "matplotlibrc").write_text("font.family: serif\nsavefig.bbox: tight\n")
    loaded = in_another_process(
        "import pathlib, sys, harness, harness.report\n"
        "results = harness.load_results(sys.argv[1])\n"
        "harness.report.write_report(results, pathlib.Path(sys.argv[2]))\n"
        "print(*sys.modules)",
        tmp_path / "results",
        tmp_path / "second",
        MATPLOTLIBRC=str(tmp_path),
        PYTHONHASHSEED="7",
    ).split()
    assert contents(tmp_path / "first") == contents(tmp_path / "second")
    assert not {"matplotlib.pyplot", "scipy.stats", "xgboost", "lightgbm"} & set(loaded)


def test_the_terminal_does_not_import_matplotlib():
    loaded = in_another_process("import sys, harness.report.terminal; print(*sys.modules)")
    assert "matplotlib" not in loaded.split()


def test_only_our_own_stale_figures_are_removed(tmp_path):
    write_report(make_results(), tmp_path)
    (tmp_path / "figures/forest.svg").rename(tmp_path / "figures/mine.svg")
    (tmp_path / "notes.txt").write_text("mine")
    with (tmp_path / LEDGER).open("a") as ledger:
        ledger.write("notes.txt\nfigures/../notes.txt\n")
    write_report(make_results(methods={"gb": Method(0.2)}), tmp_path)
    pages = {LEDGER, "README.md", "index.html", "table.md", "table.tex"}
    assert set(contents(tmp_path)) == pages | {"figures/mine.svg", "notes.txt"}


def test_the_page_needs_no_other_file_and_the_readme_links_to_files_that_exist(awkward_report):
    links = Page((awkward_report / "index.html").read_text("utf-8")).links
    assert {re.match(r"data:|#|", link)[0] for link in links} == {"data:", "#"}
    linked = re.findall(r"\]\((figures/.*?)\)", (awkward_report / "README.md").read_text("utf-8"))
    assert set(linked) == {path for path in contents(awkward_report) if "figures/" in path}


@pytest.mark.parametrize("make", [paper_results, audit_results])
def test_every_file_says_that_scores_were_selected_on_test(make):
    files = render(make())
    for name in ("index.html", "README.md", "table.md", "table.tex"):
        assert b"were selected on test data" in files[name]


def test_what_is_missing_comes_before_the_answer(awkward_report):
    text = (awkward_report / "README.md").read_text("utf-8")
    assert text.index("Missing:") < text.index("Failed:") < text.index("is better than GB")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"datasets": {}, "missing": {"iris": "offline"}}, "No dataset has results"),
        (
            {"methods": {name: Method(0.2, name, failed_on=("iris",)) for name in ("gb", "wb")}},
            "could not be compared",
        ),
    ],
)
def test_a_run_without_a_single_score_still_has_a_report(tmp_path, options, expected):
    write_report(make_results(**options), tmp_path)
    assert expected in (tmp_path / "index.html").read_text("utf-8")
