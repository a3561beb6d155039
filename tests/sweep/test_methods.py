"""Ours and anyone's methods, on equal terms."""

import pickle
import sys
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, load_wine
from sklearn.ensemble import GradientBoostingRegressor

import harness
from harness import WideBoostingClassifier
from harness.errors import ConfigError, HarnessError
from harness.methods import FoldData
from harness.runner.standalone import fit_standalone
from harness.runner.sweeping import SILENT
from harness.sweep.step import run_step
from harness.sweep.trial import Proposal

OWN_CODE = """
import sys
import numpy as np
from sklearn.dummy import DummyRegressor
from harness.boosting.losses import Loss
from harness.methods import Method, StagedFit
from harness.methods.boosted import WideMethod

def signs(width, outputs, random):
    return random.choice([-1.0, 1.0], (width, outputs)) + np.eye(width, outputs)

class HalfSquares(Loss):
    def units(self, y, weights):
        return y.std(axis=0)
    def per_row(self, scores, y):
        return np.square(scores - y).mean(axis=1) / 2
    def derivatives(self, predictions, y):
        return predictions - y, np.ones_like(y)

class Quits(DummyRegressor):
    def fit(self, X, y, sample_weight=None):
        sys.exit()

class LinearFit(StagedFit):
    def __init__(self, fold, step):
        rows = fold.rowset()
        self.train, self.held_out, self.step = rows.train, rows.held_out, step
        self.mean, self.slopes = fold.targets.mean(), np.zeros(rows.train.shape[1])
        self.residual = fold.targets[:, 0] - self.mean
    def grow_round(self):
        fits = self.residual @ self.train / np.square(self.train).sum(axis=0)
        best = np.abs(fits).argmax()
        self.slopes[best] += self.step * fits[best]
        self.residual -= self.step * fits[best] * self.train[:, best]
        return True
    def held_out_scores(self):
        return self.mean + self.held_out @ self.slopes[:, None]

class Stagewise(Method):
    def start(self, fold, settings, seed):
        return LinearFit(fold, settings["shrinkage"])

class Unfinished(Method):
    pass

class PlainLists(Stagewise):
    def space(self, cell):
        return {"shrinkage": [0.1, 1.0]}

class Variant(WideMethod):
    pass

class WithLambda(HalfSquares):
    def __init__(self):
        self.helper = lambda: None

class WithLevel(HalfSquares):
    def __init__(self, level):
        self.level = level
"""


@pytest.fixture
def study_of(studies, tmp_path, monkeypatch):
    (tmp_path / "own_code.py").write_text(OWN_CODE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)

    def make(data, table, trials=1, more=""):
        entry = data if "=" in data else f'builtin = "{data}"'
        lines = [f"dataset.data = {{{entry}}}", f"method.mine = {{{table}}}", more]
        caps = ["search.max_rounds = 80", "curves.max_rounds = 30" if more else ""]
        text = "\n".join(["protocol.inner_folds = 2", *caps, *lines])
        return studies(text, methods=["mine"], backends=["lightgbm"], trials=trials)[
            "lightgbm", "mine"
        ]

    yield make
    sys.modules.pop("own_code", None)


def outer_fold(study):
    return FoldData(study.problem.dataset, study.problem.fold(study.problem.place(0)))


@pytest.mark.parametrize("base", ["gb", "wb", "wb-fresh", "gb-parallel"])
def test_a_winner_is_exactly_an_estimator(study_of, run_search, base):
    study = study_of("wine", f'base = "{base}", max_rounds = 20', trials=6)
    result, rows = run_search(study), outer_fold(study).rows
    spec = study.method.spec(
        result.best.proposal.settings, result.best.proposal.seed, result.test.rounds
    )
    x, y = load_wine(return_X_y=True)
    model = WideBoostingClassifier(**spec.estimator_params(), n_jobs=1).fit(
        x[rows.train], y[rows.train]
    )
    assert model.decision_function(x[rows.held_out]) == pytest.approx(result.test.scores)


def test_with_one_output_a_fresh_beta_is_gb(study_of, run_search):
    gb, fresh = (
        run_search(study_of("diabetes", f'base = "{base}"', 6)) for base in ("gb", "wb-fresh")
    )
    assert (gb.test.scores == fresh.test.scores).all()


@pytest.mark.parametrize(
    "beta",
    ['beta = "own_code.signs"', "beta_matrix = [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, -1, 0]]"],
)
def test_a_users_beta_gets_the_search_and_the_curves(study_of, run_search, score, beta):
    study = study_of("wine", f'base = "wb", {beta}', trials=6, more="curves.shrinkage = [0.5]")
    result = run_search(study)
    assert {trial.proposal.stage for trial in result.trials} == {"scout", "descent"}
    assert len(result.curves) == 1
    assert score(study, "error", result) < 0.1


def test_a_users_loss_that_is_ours_gives_our_fit(study_of, run_search):
    ours = run_search(study_of("diabetes", 'base = "wb"'))
    theirs = run_search(study_of("diabetes", 'base = "wb", loss = "own_code.HalfSquares"'))
    assert theirs.test.scores == pytest.approx(ours.test.scores, rel=1e-4)


def test_a_loss_that_cannot_be_pickled_still_reaches_the_workers(study_of):
    method = study_of("diabetes", 'base = "gb", loss = "own_code.WithLambda"').method
    assert type(pickle.loads(pickle.dumps(method)).loss) is type(method.loss)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('estimator = "own_code.Unfinished"', "cannot set up own_code.Unfinished.*start"),
        ('estimator = "own_code.PlainLists"', "parse_dimension"),
        ('estimator = "own_code.Variant", space.leaves = 3', "would ignore space.leaves"),
        ('estimator = "lightgbm.LGBMRegressor", leaves = 3', "leaves has no effect"),
        ('base = "gb", loss = "own_code.WithLevel"', "with no arguments.*level"),
    ],
)
def test_a_mistake_in_a_users_method_is_named_before_any_fit(study_of, table, message):
    with pytest.raises(ConfigError, match=message):
        study_of("diabetes", table)


@pytest.mark.parametrize(("other", "metric"), [("hinge", "error"), ("modified_huber", "log_loss")])
def test_probabilities_are_used_only_if_every_setting_gives_them(study_of, other, metric):
    space = f'space.loss = ["log_loss", "{other}"]'
    study = study_of("wine", f'estimator = "sklearn.linear_model.SGDClassifier", {space}')
    assert study.tune_on == metric


def test_a_quantile_fit_is_tuned_on_its_own_loss(study_of, run_search):
    study = study_of("diabetes", 'base = "gb", loss = "quantile@0.9", leaves = 2')
    targets = study.problem.dataset.targets[outer_fold(study).rows.held_out]
    assert study.tune_on == "pinball@0.9"
    assert 0.8 < (targets < run_search(study).test.scores).mean() < 0.97


def test_a_poisson_fit_is_scored_in_counts(study_of, score):
    assert score(study_of("diabetes", 'base = "gb", loss = "poisson"'), "rmse") < 65


def test_a_staged_estimator_gets_its_rounds_chosen(study_of, run_search):
    space = "space = {learning_rate = 0.5, n_estimators = 60}"
    study = study_of(
        "diabetes", f'estimator = "sklearn.ensemble.GradientBoostingRegressor", {space}'
    )
    result, fold = run_search(study), outer_fold(study)
    assert result.test.rounds < 15

    rounds, seed, rows = result.test.rounds, result.best.proposal.seed, fold.rowset()
    short = GradientBoostingRegressor(learning_rate=0.5, n_estimators=rounds, random_state=seed)
    expected = short.fit(rows.train, fold.targets[:, 0]).predict(rows.held_out)
    assert result.test.scores[:, 0] == pytest.approx(expected)

    fit = study.method.start(fold, result.best.proposal.settings, seed)
    assert all(fit.grow_round() for _ in range(rounds))
    predict = pickle.loads(pickle.dumps(fit.predictor()))
    assert predict(study.problem.dataset.values[fold.rows.held_out])[:, 0] == pytest.approx(
        expected
    )


def test_a_method_subclass_gets_the_sweep_of_shrinkage(study_of, run_search, score):
    table = 'estimator = "own_code.Stagewise", space.shrinkage = [0.01, 1.0]'
    study = study_of("diabetes", table, trials=4, more="curves.shrinkage = [0.5]")
    result = run_search(study)
    assert [trial.proposal.stage for trial in result.trials] == ["descent"] * 4
    assert (len(result.curves), result.test.trees_per_round) == (1, 1)
    assert score(study, "rmse", result) < 62


def test_catboost_runs_by_its_import_path_and_leaves_no_trace(study_of, score, tmp_path, capfd):
    pytest.importorskip("catboost", reason="it has no build for Python 3.15")
    space = "space = {iterations = 30, depth = [2, 3], learning_rate = 0.3}"
    study = study_of("wine", f'estimator = "catboost.CatBoostClassifier", {space}', trials=2)
    assert score(study, "error") < 0.1
    assert not (tmp_path / "catboost_info").exists()
    assert capfd.readouterr().out == ""


def test_one_tree_for_all_outputs_is_counted_once(studies, run_search):
    keys = 'search = {trials = 1, max_rounds = 3, xgboost.multi_strategy = "multi_output_tree"}'
    found = studies(f'dataset.data.builtin = "wine"\n{keys}', methods=["gb", "native"])
    assert [run_search(found["xgboost", m]).test.trees_per_round for m in ("gb", "native")] == [
        1,
        1,
    ]


def test_a_fit_that_calls_exit_fails_with_no_advice_about_shrinkage(study_of, run_search):
    with pytest.raises(ExceptionGroup) as failure:
        run_search(study_of("diabetes", 'estimator = "own_code.Quits"'))
    assert failure.group_contains(HarnessError, match="^SystemExit: $")


WEIGHTED = 'path = "data.csv", target = "y", weight = "w", duplicates = "apart"'


@pytest.mark.parametrize(
    "table",
    [
        *(f'base = "{base}"' for base in ("gb", "wb", "native", "constant")),
        'estimator = "sklearn.linear_model.Ridge"',
    ],
)
def test_every_method_honours_the_weights(study_of, run_search, tmp_path, table):
    noise = np.random.default_rng(0).normal(size=(200, 2))
    rows = {"x": noise[:, 0], "y": np.arange(200) % 2 * 10 + noise[:, 1] / 9}
    pd.DataFrame(rows | {"w": np.arange(200) % 2 * 8 + 1}).to_csv(
        tmp_path / "data.csv", index=False
    )
    assert run_search(study_of(WEIGHTED, table)).test.scores.mean() == pytest.approx(9, abs=0.4)


@pytest.mark.parametrize("data", ["wine", "breast_cancer", "linnerud"])
def test_the_native_predictor_repeats_the_held_out_scores(studies, data):
    found = studies(f'dataset.data.builtin = "{data}"', methods=["native"])
    for study in (found["xgboost", "native"], found["lightgbm", "native"]):
        problem, settings = study.problem, study.standard_settings | {"leaf_rows": 2}
        fold = FoldData(problem.dataset, problem.fold(problem.place(0)))
        fit = study.method.start(fold, settings, seed=0)
        assert all(fit.grow_round() for _ in range(5))
        predict = pickle.loads(pickle.dumps(fit.predictor()))
        ours, theirs = predict(problem.dataset.values[fold.rows.held_out]), fit.held_out_scores()
        link = study.method.loss.link
        np.testing.assert_allclose(link(ours), link(theirs), rtol=1e-6)


def test_a_fit_with_no_predictor_is_saved_with_its_data(study_of):
    study = study_of(
        'builtin = "diabetes"', 'estimator = "own_code.Stagewise", space.shrinkage = 0.5'
    )
    dataset = study.problem.dataset
    model = fit_standalone(dataset, study.method, {"shrinkage": 0.5}, 0, 20, SILENT)
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    predicted = pickle.loads(pickle.dumps(model)).predict(X)
    assert np.corrcoef(predicted, y)[0, 1] > 0.6


def test_no_fit_pays_for_the_bins_that_others_share(studies, monkeypatch):
    study = studies('dataset.data.builtin = "iris"\nseed = 71')["lightgbm", "gb"]
    clock, make_rows = [0.0], FoldData.rowset

    def slow_rowset(fold):
        clock[0] += 1
        return make_rows(fold)

    monkeypatch.setattr(time, "thread_time", lambda: clock[0])
    monkeypatch.setattr(FoldData, "rowset", slow_rowset)
    trial = study.trial_step(Proposal(0, "search", study.standard_settings, 0), 0)
    refit = study.refit_step(study.standard_settings, 0, rounds=2)
    seconds = [run_step(step, study.problem).cpu_seconds for step in (trial, trial, refit, refit)]
    assert (seconds, clock) == (pytest.approx([0, 0, 1, 1]), [2])


def test_a_model_that_cannot_weigh_rows_is_refused(study_of, tmp_path):
    rows = {"x": np.arange(60) % 7, "y": np.arange(60) / 3, "w": np.arange(60) % 2 + 1}
    pd.DataFrame(rows).to_csv(tmp_path / "data.csv", index=False)
    with pytest.raises(ConfigError, match="takes no sample_weight"):
        study_of(WEIGHTED, 'estimator = "sklearn.neighbors.KNeighborsRegressor"')


def test_a_users_loss_is_tuned_on_recorded_and_verified(study_of, tmp_path):
    experiment = {
        "dataset": {"diabetes": {"builtin": "diabetes"}},
        "backends": ["lightgbm"],
        "methods": ["gb", "mine"],
        "method": {"mine": {"base": "gb", "loss": "own_code.HalfSquares"}},
        "protocol": {"outer_folds": 2, "inner_folds": 1},
        "search": {"trials": 1, "max_rounds": 5},
        "curves": {"shrinkage": []},
    }
    results = harness.run(experiment, out=tmp_path, jobs=1, progress=False)
    scores = results.scores.pivot(index=["method", "split"], columns="metric", values="value")
    assert scores["own_code.HalfSquares"].to_numpy() == pytest.approx(scores["rmse"] ** 2 / 2)
    tuned = {record.cell.method: record.tuned_on for record in results.manifest.cells}
    assert (tuned["gb"], tuned["mine"]) == ("rmse", "own_code.HalfSquares")
    assert harness.verify(results, jobs=1, progress=False)


@pytest.mark.parametrize("method", ["gb", "native"])
def test_a_predictor_does_not_carry_a_skewed_column(studies, tmp_path, method):
    amount = np.r_[1, 1 + 1e-12, np.random.default_rng(0).lognormal(0, 5, 20_000)]
    pd.DataFrame({"amount": amount, "y": np.log(amount)}).to_csv(tmp_path / "data.csv", index=False)
    found = studies('dataset.data = {path = "data.csv", target = "y"}', methods=[method])
    for study in (found["xgboost", method], found["lightgbm", method]):
        problem = study.problem
        fold = FoldData(problem.dataset, problem.fold(problem.place(0)))
        fit = study.method.start(fold, study.standard_settings, seed=0)
        assert fit.grow_round()
        saved = pickle.dumps(fit.predictor())
        assert len(saved) < 4 * fold.train_rows
        scores = pickle.loads(saved)(problem.dataset.values[fold.rows.held_out])
        np.testing.assert_allclose(scores, fit.held_out_scores(), atol=1e-6)
