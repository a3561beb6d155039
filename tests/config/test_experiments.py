import re

import pytest

from harness.config.experiment import SHIPPED, Experiment, read_experiment
from harness.config.plan import Request, make_plan
from harness.config.space import Choice, Range, parse_dimension
from harness.errors import ConfigError
from harness.runner.preparing import prepare


@pytest.fixture
def plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "datasets.toml").write_text(
        'a.builtin = "wine"\nb.builtin = "iris"\nbig = {builtin = "digits", tags = ["large"]}'
    )

    def make(text, **request):
        (tmp_path / "mine.toml").write_text(text)
        return make_plan("mine.toml", None, Request(**request))

    return make


def test_an_empty_file_runs_every_entry_that_is_not_large(plan):
    default = plan("")
    assert (default.name, list(default.entries)) == ("mine", ["a", "b"])
    assert default.methods("a") == ["gb", "wb", "constant"]
    assert list(plan("", datasets=["big"]).entries) == ["big"]


def test_a_dataset_can_have_back_ends_of_its_own(plan):
    def backends(dataset, **request):
        cells = plan('overrides.a.backends = "sklearn"', **request).cells(dataset)
        return {cell.backend for cell in cells}

    assert (backends("a"), backends("b")) == ({"sklearn"}, {"xgboost", "lightgbm"})
    assert backends("a", backends=["xgboost"]) == {"xgboost"}


def test_the_most_particular_setting_wins(plan):
    text = """
    search = {trials = 1, max_rounds = 1, leaves = 2, xgboost.gamma = 1}
    method.long = {base = "gb", max_rounds = 2, trials = 2}
    overrides.a = {search.trials = 3, leaves = 3, max_rows = 50, drop = ["hue"]}
    cells = [{datasets = ["a"], backends = ["xgboost"], leaves = 4, xgboost.alpha = 2}]
    """

    def resolved(dataset, backend, method, **request):
        search = plan(text, **request).cell(dataset, backend, method).search
        return search.max_rounds, search.trials, *search.leaves.choices, sorted(search.xgboost)

    assert resolved("b", "xgboost", "gb") == (1, 1, 2, ["gamma"])
    assert resolved("b", "xgboost", "long") == (2, 2, 2, ["gamma"])
    assert resolved("a", "lightgbm", "long") == (2, 3, 3, ["gamma"])
    assert resolved("a", "xgboost", "long", trials=9) == (2, 9, 4, ["alpha", "gamma"])
    assert (plan(text).splitting("a").max_rows, plan(text).splitting("b").max_rows) == (50, None)
    assert plan(text).entries["a"].drop == ("hue",)


@pytest.mark.parametrize(
    ("given", "meaning"),
    [
        (3, Choice(choices=(3,))),
        ([3, 3], Choice(choices=(3,))),
        ([1, 9], Range(low=1, high=9)),
        ([1, 2, 4], Choice(choices=(1, 2, 4))),
        ([True, False], Choice(choices=(True, False))),
        ({"choices": [1, 9]}, Choice(choices=(1, 9))),
        ({"low": 0.1, "high": 9, "log": True}, Range(low=0.1, high=9, log=True)),
    ],
)
def test_ways_to_write_a_dimension(given, meaning):
    assert parse_dimension(given) == meaning


def test_a_shrinkage_between_whole_numbers_is_still_real(plan):
    assert not plan("search.shrinkage = [1, 2]").experiment.search.shrinkage.whole


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed =\xa03", r"not valid TOML.*\\xa0"),
        ("serch.trials = 3", "did you mean 'search'"),
        ("search.trails = 3", "did you mean 'trials'"),
        ('search.trials = "many"', "search.trials.*integer"),
        ("search.shrinkage = [1.0, 0.1]", "low end 1.0 is above"),
        ("search.shrinkage = 0", "above 0"),
        ("search.leaves = [2.5, 8]", "whole number"),
        ('search.beta = ["X"]', "I, In, R, Rn or an import path"),
        ('datasets = ["bigg"]', "did you mean 'big'"),
        ("overrides.c.trials = 3", "unknown dataset 'c'"),
        ("overrides.a.max_row = 30", "did you mean 'max_rows'"),
        ("overrides.a = {trials = 3, search.trials = 4}", "given twice"),
        ('method.x = {base = "gb", outer_folds = 3}', "share their splits"),
        ("method.x.trials = 3", "either `base`"),
        ('method.constant.base = "gb"', "built-in name"),
        ('cells = [{methods = ["wbb"], trials = 3}]', "did you mean 'wb'"),
        ('cells = [{backends = ["xgbost"], trials = 3}]', "did you mean 'xgboost'"),
        ('overrides.a.backends = ["xgbost"]', "did you mean 'xgboost'"),
        ('report.without.large = ["bigg"]', "did you mean 'big'"),
        ('report.comparisons = [{method = "wbb", baseline = "gb"}]', "did you mean 'wb'"),
    ],
)
def test_a_mistake_names_the_file_and_the_remedy(plan, text, message):
    with pytest.raises(ConfigError, match=f"mine.toml.*{message}"):
        prepare(plan(text), check_memory=False)


@pytest.mark.parametrize("name", sorted({p.stem for p in SHIPPED.glob("*.toml")} - {"benchmark"}))
def test_shipped_studies_ignore_the_users_datasets(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "datasets.toml").write_text("this is not TOML")
    shipped = make_plan(name, None, Request())
    assert all(shipped.cells(dataset) for dataset in shipped.entries)


def test_the_starter_shows_the_defaults_and_its_comments_are_valid(plan):
    text = (SHIPPED.parent / "cli" / "starters" / "experiment.toml").read_text()
    assert plan(text).experiment.model_dump() == Experiment().model_dump()
    uncommented = re.sub(r"^# (?=\w+ = )", "", text.replace('"wine"', '"a"'), flags=re.MULTILINE)
    assert prepare(plan(uncommented), check_memory=False).studies


def test_a_suites_member_can_be_chosen_and_overridden(plan):
    text = """
    dataset.suite.openml_suite = 99
    overrides.suite = {max_rows = 50, trials = 2}
    overrides."suite/b" = {trials = 3, drop = "id"}
    """
    narrowed = plan(text, datasets=["suite/b"])
    assert narrowed.entries["suite"].only == ("b",)
    assert [narrowed.cell(f"suite/{n}", "xgboost", "gb").search.trials for n in "ab"] == [2, 3]
    assert [narrowed.entry(f"suite/{name}").drop for name in "ab"] == [(), ("id",)]
    assert narrowed.splitting("suite/b").max_rows == 50


@pytest.mark.parametrize(
    ("title", "encoding"),
    [
        ("仅敖届椽" * 9, "utf-8"),
        ("Café", "utf-8-sig"),
        ("Café", "utf-16"),
        ("Café – 5 €", "cp1252"),
    ],
)
def test_text_is_read_as_it_was_saved(tmp_path, title, encoding):
    (file := tmp_path / "e.toml").write_text(f'seed = 1\n[report]\ntitle = "{title}"\n', encoding)
    assert read_experiment(file).report.title == title


@pytest.mark.parametrize(
    "text", ['report.without.odd = ["suite/b"]', 'cells = [{datasets = ["suite/b"], trials = 2}]']
)
def test_a_suite_is_told_of_each_member_that_is_named_so_that_it_checks_the_name(plan, text):
    assert plan(f"dataset.suite.openml_suite = 99\n{text}").entries["suite"].members == {"b": {}}
