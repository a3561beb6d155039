import asyncio
import random

import numpy as np
import optuna
import pandas as pd
import pytest
from sklearn.datasets import load_wine

from harness.boosting.backends import BACKENDS, get_backend
from harness.config.search import SYNONYMS
from harness.errors import ConfigError, HarnessError
from harness.identity import digest
from harness.methods import fold
from harness.methods.trees import TREE_SETTINGS
from harness.sweep.limits import costly_limits
from harness.sweep.step import run_step
from harness.sweep.trial import leader_of

LIBRARIES = ["xgboost", "lightgbm"]


def builtin(name, *lines):
    return "\n".join([f'dataset.data.builtin = "{name}"', "protocol.inner_folds = 3", *lines])


def from_file(tmp_path, table, *lines):
    table.to_csv(tmp_path / "data.csv", index=False)
    entry = ['dataset.data.path = "data.csv"', 'dataset.data.target = "y"']
    return "\n".join([*entry, "protocol.inner_folds = 3", "search.trials = 8", *lines])


def course(result):
    """Everything that a search decided, without its timings."""
    return result.winner, [
        (trial.proposal, trial.state, [(fold.loss, fold.rounds) for fold in trial.folds.values()])
        for trial in result.trials
    ]


@pytest.mark.parametrize("backend", LIBRARIES)
def test_test_rows_reach_no_choice(studies, run_search, score, tmp_path, backend):
    table = load_wine(as_frame=True).frame.sample(frac=1, random_state=0, ignore_index=True)
    table = table.rename(columns={"target": "y"})
    table["colour"] = np.where(table["hue"] > 1, "pale", "dark")
    changed, test = table.copy(), table.index[130:]
    changed.loc[test, "y"] = 0
    changed.loc[test, "proline"] *= 1000
    changed.loc[test, "colour"] = "amber"

    fixed = "dataset.data.test_rows = [130, 178]"
    both = [studies(from_file(tmp_path, rows, fixed))[backend, "wb"] for rows in (table, changed)]
    first, second = map(run_search, both)
    assert course(first) == course(second)
    assert score(both[0], "error", first) < 0.1 < score(both[1], "error", second)


@pytest.mark.parametrize("method", ["gb", "wb"])
def test_shuffled_labels_score_at_chance(studies, score, tmp_path, method):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(2200, 5)).round(3), columns=list("abcde"))
    table["y"] = rng.permutation((table["a"] > 0).map({True: "yes", False: "no"}))
    text = from_file(tmp_path, table, "dataset.data.test_rows = [200, 2200]")
    error = score(studies(text)["lightgbm", method], "error")
    assert error == pytest.approx(0.5, abs=3 * 0.5 / np.sqrt(2000))


@pytest.mark.parametrize("backend", LIBRARIES)
@pytest.mark.parametrize("kind", ["I", "In", "R", "Rn"])
@pytest.mark.parametrize("equal_step", ["true", "false"])
def test_with_one_output_every_beta_kind_learns(studies, score, backend, kind, equal_step):
    shrinkage = 0.3 if equal_step == "true" else 0.02
    keys = f'beta = "{kind}", extra_width = 15, shrinkage = {shrinkage}, max_rounds = 500'
    search = f"search = {{trials = 1, leaves = 4, {keys}}}"
    text = builtin("breast_cancer", search, f"protocol.equal_step = {equal_step}")
    assert score(studies(text)[backend, "wb"], "error") < 0.1


def test_the_order_in_which_fits_finish_changes_nothing(studies, run_search):
    study = studies(builtin("diabetes", "search.trials = 20"))["lightgbm", "wb"]
    delays = random.Random(0)

    async def dawdle(step):
        for _ in range(delays.randrange(30)):
            await asyncio.sleep(0)

    assert course(run_search(study)) == course(run_search(study, dawdle))


def test_scouts_race_and_the_best_walks_the_ladder_on_every_fold(studies, run_search):
    study = studies(builtin("diabetes"))["lightgbm", "gb"]
    result = run_search(study)
    scouts, rungs = result.trials[:-4], result.trials[-4:]
    assert len(result.trials) == study.trials
    assert {trial.state for trial in scouts} == {"complete", "pruned"}
    assert {next(iter(trial.folds)) for trial in scouts} == {0, 1, 2}

    best = leader_of(scouts).proposal.settings
    assert [t.proposal.settings for t in rungs] == [
        best | {"shrinkage": shrinkage} for shrinkage in (0.1, 0.04, 0.25, 0.625)
    ]
    assert [len(trial.folds) for trial in rungs] == [3] * 4
    assert result.best is leader_of(rungs)


def test_a_fold_that_is_classified_perfectly_still_stops(studies, run_search, tmp_path):
    table = pd.DataFrame({"x": np.arange(120) % 2 + np.arange(120) / 999, "y": ["a", "b"] * 60})
    text = from_file(tmp_path, table, "search.l2 = 1.0", "search.leaf_rows = 1")
    result = run_search(studies(text, trials=1)["xgboost", "gb"])
    assert {fold.ending for fold in result.best.folds.values()} == {"turned"}
    assert result.best.rounds < 1000


def test_tpe_proposes_most_of_the_default_scouts(studies, run_search, monkeypatch):
    proposed, propose = [], optuna.samplers.TPESampler.sample_relative

    def note(*arguments):
        proposed.append(propose(*arguments))
        return proposed[-1]

    monkeypatch.setattr(optuna.samplers.TPESampler, "sample_relative", note)
    run_search(studies(builtin("diabetes"))["lightgbm", "gb"])
    assert [len(settings) for settings in proposed] == [5] * 13


def test_methods_share_their_random_settings_and_datasets_do_not(studies, run_search):
    def drawn(data, method):
        study = studies(builtin(data, "search = {trials = 11, max_rounds = 2}"))["lightgbm", method]
        return [
            [trial.proposal.settings[name] for name in TREE_SETTINGS]
            for trial in run_search(study).trials[1:7]
        ]

    assert drawn("wine", "gb") == drawn("wine", "wb") != drawn("iris", "gb")


def test_wb_on_many_targets_scouts_at_a_step_that_holds(studies, run_search, tmp_path):
    x = np.random.default_rng(0).normal(size=(200, 3))
    table = pd.DataFrame(np.c_[x, x[:, :1] + x[:, 1:2] * np.arange(16) / 9]).add_prefix("c")
    table.to_csv(tmp_path / "data.csv", index=False)
    entry = f'dataset.data = {{path = "data.csv", target = {list(table)[3:]}}}'
    search = "search = {trials = 4, max_rounds = 40, leaves = 4}\nprotocol.inner_folds = 2"
    result = run_search(studies(f"{entry}\n{search}")["lightgbm", "wb"])
    assert max(trial.loss for trial in result.trials) < table.iloc[:, 3:].std().mean()


@pytest.mark.parametrize(
    ("keys", "method", "limits"),
    [
        ("leaves = [2, 3], row_sample = [0.95, 1.0], shrinkage = 0.3", "gb", set()),
        ("shrinkage = [0.001, 0.01], max_rounds = 50", "gb", {"shrinkage=high", "rounds=high"}),
        ("shrinkage = 0.01, max_rounds = 20, trials = 1", "wb", {"trees=high"}),
    ],
)
def test_only_limits_that_may_cost_something_are_marked(studies, run_search, keys, method, limits):
    study = studies(builtin("diabetes", f"search = {{{keys}}}"))["lightgbm", method]
    assert set(costly_limits(study, run_search(study))) == limits


def test_a_small_shrinkage_wins_where_it_is_better(studies, run_search, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(600, 8)).round(3), columns=list("abcdefgh"))
    table["y"] = (table.sum(axis=1) + rng.normal(size=600)).round(3)
    result = run_search(studies(from_file(tmp_path, table, "search.leaves = 16"))["xgboost", "gb"])
    assert result.best.proposal.settings["shrinkage"] < 0.1


def test_without_pruning_every_trial_runs_on_every_fold(studies, run_search):
    text = builtin("diabetes", "search = {trials = 9, prune = false, max_rounds = 20}")
    result = run_search(studies(text)["lightgbm", "gb"])
    assert [(trial.state, len(trial.folds)) for trial in result.trials] == [("complete", 3)] * 9


def test_more_trials_repeat_the_fits_of_fewer(studies, run_search):
    def fits(trials):
        seen = set()

        async def note(step):
            if step.most_rows:
                seen.add(digest(step.identity))

        run_search(studies(builtin("diabetes"), trials=trials)["lightgbm", "gb"], note)
        return seen

    assert set() < fits(12) < fits(24)


def test_gb_and_wb_get_the_same_folds_trees_and_step(studies):
    found = studies(builtin("wine"), methods=["gb", "wb", "gb-parallel"])
    gb, wb, parallel = (found["xgboost", method] for method in ("gb", "wb", "gb-parallel"))
    assert (gb.places, gb.trials) == (wb.places, wb.trials)
    settings = {"shrinkage": 0.3, "leaves": 4, "extra_width": 12, "beta": "R", "copies": 5}
    for study, width in ((gb, 3), (wb, 15), (parallel, 15)):
        shape = study.method.shape(settings)
        assert shape.width == width
        assert study.method.max_rounds(study.cell, settings) * width == 15_000
        assert shape.tree_shrinkage * width == pytest.approx(0.9)
    assert parallel.space["copies"].extremes == (1, 3)


@pytest.mark.parametrize("backend", LIBRARIES)
@pytest.mark.parametrize("data", ["diabetes", "breast_cancer", "linnerud"])
def test_native_agrees_with_gb_where_the_hessians_do(studies, score, backend, data):
    fixed = "shrinkage = 0.2, leaves = 4, row_sample = 1, column_sample = 1, max_rounds = 8"
    fixed += ", trials = 1"
    found = studies(builtin(data, f"search = {{{fixed}}}"), methods=["gb", "native"])
    gb = found[backend, "gb"]
    ours, native = (score(study, gb.tune_on) for study in (gb, found[backend, "native"]))
    assert native == pytest.approx(ours, rel=1e-3)


def test_narrow_and_learned_beta_can_be_searched(studies, run_search, score):
    search = "search = {trials = 6, extra_width = [-5, -1], beta_shrinkage = [0.001, 0.1]}"
    study = studies(builtin("wine", search))["xgboost", "wb"]
    result = run_search(study)
    assert {study.method.shape(t.proposal.settings).width for t in result.trials} == {1, 2}
    assert score(study, "error", result) < 0.2


def test_a_diverged_trial_is_recorded_and_never_wins(studies, run_search):
    search = "search = {trials = 3, shrinkage = [0.1, 1e9], first_trials = [{shrinkage = 1e9}, {shrinkage = 0.1}]}"  # noqa: E501
    result = run_search(studies(builtin("diabetes", search))["xgboost", "gb"])
    assert [trial.state for trial in result.trials[:2]] == ["diverged", "complete"]
    assert result.winner != 0

    hopeless = studies(builtin("diabetes", "search = {trials = 2, shrinkage = 1e9}"))
    with pytest.raises(HarnessError, match="every trial diverged"):
        run_search(hopeless["xgboost", "gb"])


def test_selection_on_test_reports_what_a_refit_gives(studies, run_search, score):
    text = builtin("wine", 'protocol.select_on = "test"', 'protocol.tune_on = "error"')
    study = studies(text, trials=4)["xgboost", "wb"]
    result = run_search(study)
    assert result.test.rounds == result.best.rounds
    assert score(study, "error", result) == min(trial.loss for trial in result.trials)


def test_a_library_parameter_replaces_our_setting_of_the_same_meaning(studies):
    study = studies(builtin("wine", "search.lightgbm = {eta = 0.05, min_data = [1, 9]}"))
    space = study["lightgbm", "gb"].space
    assert (space["shrinkage"].extremes, space["min_data_in_leaf"].extremes) == ((0.05,), (1, 9))
    assert "leaf_rows" not in space
    assert "leaf_rows" in study["xgboost", "gb"].space


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('methods = ["wbb"]', "did you mean 'wb'"),
        ('backends = ["xgbost"]', "did you mean 'xgboost'"),
        ("search.xgboost.max_dept = 3", "did you mean 'max_depth'"),
        ("search.xgboost.eta = [0, 1]", "above 0"),
        ('search.lightgbm.boosting = ["gbdt", "dart"]', "not supported"),
        ('protocol.tune_on = "rmse"', "cannot tune on rmse"),
        ("search.first_trials = [{leaves = 99}]", "outside the search space"),
        ("search.first_trials = [{leafs = 9}]", "did you mean 'leaves'"),
        ('protocol.loss = "poison"', "did you mean 'poisson'"),
        ('protocol.loss = "huber"', "is for regression"),
        ("search.beta_matrix = [[1, 0], [0, 1]]", r"shape \(q, 3\)"),
        ('backends = ["sklearn"]\nmethods = ["native"]', "does not exist on the sklearn"),
    ],
)
def test_mistakes_surface_before_any_fit(studies, line, message):
    with pytest.raises(ConfigError, match=f"test.toml.*{message}"):
        studies(builtin("wine", line))


AWKWARD = {
    "two rows of a class": {"x": range(22), "y": ["a"] * 10 + ["b"] * 10 + ["c"] * 2},
    "one row of a class": {"x": range(21), "y": ["a"] * 10 + ["b"] * 10 + ["c"]},
    "thirty rows": {"x": np.arange(30) % 7, "y": np.arange(30) % 7 + np.arange(30) / 99},
    "inf": {"x": [np.inf, *np.arange(59) % 7], "y": np.arange(60) / 7},
    "varies in one row": {"x": [1] + [0] * 39, "y": ["a", "b"] * 20},
}


@pytest.mark.parametrize("backend", [*LIBRARIES, "sklearn"])
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data_gives_finite_scores(studies, run_search, tmp_path, backend, case):
    text = from_file(tmp_path, pd.DataFrame(AWKWARD[case]), "search.max_rounds = 10")
    methods = ["wb"] if backend == "sklearn" else ["wb", "native"]
    for study in studies(text, backends=[backend], methods=methods, trials=2).values():
        assert np.isfinite(run_search(study).test.scores).all()


@pytest.mark.parametrize("backend", LIBRARIES)
def test_thirty_rows_are_enough_to_learn_from(studies, score, tmp_path, backend):
    table = pd.DataFrame({"x": [0.5, 1.5] * 15, "y": ["a", "b"] * 15})
    assert score(studies(from_file(tmp_path, table))[backend, "gb"], "error") == 0


def test_a_fit_does_not_depend_on_the_fits_before_it(studies, run_search):
    text = builtin(
        "diabetes", 'search = {trials = 2, xgboost = {tree_method = "approx", max_bin = 16}}'
    )
    found = studies(text)

    def after(*methods):
        fold._CACHE.by_key.clear()
        return [course(run_search(found["xgboost", method])) for method in methods][-1]

    assert after("wb") == after("gb", "wb")


@pytest.mark.parametrize("name", BACKENDS)
def test_the_synonyms_are_the_librarys_own(name):
    backend = get_backend(name)
    ours = backend.own_settings
    assert SYNONYMS[name] == {a: ours[c] for a, c in backend.aliases().items() if c in ours}


def test_a_later_setting_beats_an_earlier_synonym(studies):
    stumps = 'method.stumps = {base = "gb", leaves = 2}'
    text = builtin("wine", 'search.lightgbm = {num_leaves = [8, 32], boosting = "gbdt"}', stumps)
    found = studies(text, methods=["gb", "stumps"])
    leaves = [found["lightgbm", method].space["leaves"].extremes for method in ("gb", "stumps")]
    assert leaves == [(8, 32), (2,)]


@pytest.mark.parametrize("method", ["gb", "wb", "wb-fresh", "native"])
def test_one_trial_on_the_test_rows_is_not_fitted_twice(studies, run_search, method):
    text = builtin("wine", 'protocol.select_on = "test"', 'protocol.tune_on = "error"')
    steps = []

    async def count(step):
        steps.append(step)

    for (_, name), study in studies(text, methods=[method], trials=1).items():
        if name == method:
            steps.clear()
            result = run_search(study, count)
            best = result.best
            assert (len(steps), result.test.rounds) == (1, best.rounds)
            assert best.rounds < best.folds[0].rounds_grown
            refit = study.refit_step(best.proposal.settings, best.proposal.seed, best.rounds)
            np.testing.assert_array_equal(result.test.scores, run_step(refit, study.problem).scores)
