"""Every Python and TOML example in the docs runs, in the order of its page."""

import re
import shutil
import tomllib
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from harness import run
from harness.cli import app
from harness.config.experiment import Experiment

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|toml)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def harness(*arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output


def write_example_data(entries):
    rows = np.arange(60)
    for entry in entries.values():
        if "path" in entry:
            columns = dict.fromkeys(("x", *entry.get("drop", ())), rows)
            Path(entry["path"]).parent.mkdir(exist_ok=True)
            pd.DataFrame(columns | {entry["target"]: rows % 2}).to_csv(entry["path"], index=False)


def run_toml(text):
    tables = tomllib.loads(text)
    if tables.keys() & Experiment.model_fields.keys():
        Path("datasets.toml").write_text('wine.builtin = "wine"')
        for table in ("search", "curves"):
            tables[table] = tables.get(table, {}) | {"max_rounds": 10}
        name = f"example_{len(list(Path('results').glob('*')))}"
        manifest = run(tables, name=name, trials=2, backends="lightgbm", jobs=1).manifest
        assert (manifest.missing, [each for each in manifest.cells if each.failure]) == ({}, [])
    else:
        write_example_data(tables)
        Path("datasets.toml").write_text(text)
        harness("datasets")


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if 'load_results("results/breadth")' in page.read_text():
        shutil.copytree(ROOT / "results" / "breadth", "results/breadth")
    namespace = {}
    for language, text in BLOCK.findall(page.read_text()):
        if "catboost" in text and not find_spec("catboost"):  # it has no build for Python 3.15
            continue
        if language == "toml":
            run_toml(text)
        elif file := re.match(r"# (\w+\.py)\n", text):
            Path(file[1]).write_text(text)
        else:
            exec(text, namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_documented_defaults_are_the_defaults():
    text = BLOCK.search((ROOT / "docs" / "experiments.md").read_text())[2]
    assert Experiment.model_validate(tomllib.loads(text)).model_dump() == Experiment().model_dump()
