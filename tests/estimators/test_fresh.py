import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.tree import DecisionTreeRegressor

from harness import WideBoostingClassifier

pytestmark = pytest.mark.filterwarnings("error")
libraries = pytest.mark.parametrize("library", ["xgboost", "lightgbm"])


@pytest.fixture(autouse=True)
def _several_blocks(monkeypatch):
    monkeypatch.setattr("harness.boosting.model.TREES_AT_ONCE", 12)
    monkeypatch.setattr("harness.boosting.model.ROWS_AT_ONCE", 100)


def test_each_round_fits_the_residual_through_its_own_beta(regressor):
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 3)).astype(np.float32)
    y = X @ random.normal(size=(3, 2))
    y = (y - y.mean(axis=0)) / y.std(axis=0)
    model = regressor("sklearn", beta="fresh", extra_width=1, random_state=3).fit(X, y)

    scores, draws = np.zeros_like(y), np.random.default_rng(3)
    for _ in range(model.rounds):
        beta = draws.random((3, 2)) - 0.5
        steps = (y - scores) @ beta.T / np.square(beta).sum(axis=1)
        trees = [DecisionTreeRegressor(max_leaf_nodes=4).fit(X, step) for step in steps.T]
        scores += 0.1 * np.column_stack([tree.predict(X) for tree in trees]) @ beta
    np.testing.assert_allclose(model.predict(X), scores, atol=1e-6)
    np.testing.assert_allclose(np.square(model.beta_).reshape(8, -1).sum(axis=1), 3)


@libraries
def test_every_view_of_the_model_agrees(library, problem, raw_scores, tmp_path):
    make, X, y = problem
    model = make(library, beta="fresh", extra_width=1, column_sample=0.7).fit(X, y)
    scores = raw_scores(model, X)
    close = {"atol": 1e-5 * np.abs(scores).max()}
    stages = list(getattr(model, "staged_decision_function", model.staged_predict)(X))
    np.testing.assert_allclose(stages[-1], scores, **close)
    np.testing.assert_allclose(model.shap_values(X).sum(axis=1), scores, **close)
    rebuilt = model.intercept_ + model.transform(X) @ model.beta_ * model.target_scale_
    np.testing.assert_allclose(rebuilt.squeeze(), scores, **close)
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(raw_scores(type(model).load(tmp_path / "model"), X), scores)


@pytest.mark.parametrize("extra_width", [-1, 0, 4])
def test_early_stopping_keeps_the_fit_of_the_best_round(backend, extra_width, classifier, shop):
    X, y = shop[0], np.digitize(shop[1] + 2 * np.sin(np.arange(240)), [0, 2])
    options = {"beta": "fresh", "extra_width": extra_width, "shrinkage": 0.3, "leaves": 12}
    stopped = classifier(backend, rounds=200, early_stopping_rounds=3, **options)
    stopped.fit(X[:160], y[:160], eval_set=(X[160:], y[160:]))
    assert stopped.rounds_ == len(stopped.validation_loss_) - 3
    assert stopped.beta_.shape == (stopped.rounds_ * (3 + extra_width), 3)
    refitted = classifier(backend, rounds=stopped.rounds_, **options).fit(X[:160], y[:160])
    np.testing.assert_array_equal(stopped.predict_proba(X), refitted.predict_proba(X))


def test_with_one_output_it_is_gradient_boosting(backend, classifier, shop):
    X, y = shop[0], shop[1] > 2
    fresh = classifier(backend, beta="fresh", extra_width=None, row_sample=0.8).fit(X, y)
    plain = classifier(backend, extra_width=0, row_sample=0.8).fit(X, y)
    np.testing.assert_array_equal(fresh.decision_function(X), plain.decision_function(X))


@pytest.mark.parametrize(
    ("options", "beta"),
    [
        ({}, "fresh"),
        ({"extra_width": 0}, "I"),
        ({"beta_shrinkage": 0.01}, "I"),
        ({"backend_params": {"mc": [0, 0, 1, 0]}}, "I"),
    ],
)
def test_beta_is_fresh_by_default_unless_an_option_needs_a_fixed_one(
    regressor, shop, options, beta
):
    X, y = shop[0], np.column_stack([shop[1], shop[0]["size [cm]"]])
    model = regressor("lightgbm", **{"extra_width": None} | options)
    by_default = model.fit(X, y).predict(X)
    np.testing.assert_array_equal(by_default, model.set_params(beta=beta).fit(X, y).predict(X))


def test_monotone_constraints_that_could_not_hold_are_refused(regressor, shop):
    model = regressor("lightgbm", beta="fresh", backend_params={"mc": [0, 0, 1, 0]})
    with pytest.raises(ValueError, match="would not bind"):
        model.fit(shop[0], np.column_stack([shop[1], -shop[1]]))


def assert_predicts_what_it_validated(model, X, y):
    model.fit(X, y, eval_set=(X, y))
    *_, last = stages = list(model.staged_predict_proba(X))
    losses = [-np.log(stage[np.arange(len(y)), y]).mean() for stage in stages]
    np.testing.assert_allclose(model.validation_loss_, losses, rtol=1e-5)
    np.testing.assert_allclose(model.predict_proba(X), last, atol=1e-6)
    return losses


def test_rounds_that_lightgbm_drops_keep_later_trees_with_their_betas(classifier):
    X, y = load_wine(return_X_y=True)
    X = np.column_stack([X[:, 6], np.eye(len(X), 8) + np.eye(len(X), 8, -8)])  # only one can split
    params = {"min_data_in_bin": 1, "enable_bundle": False}
    model = classifier("lightgbm", beta="fresh", extra_width=0, rounds=40, column_sample=0.1)
    losses = assert_predicts_what_it_validated(model.set_params(backend_params=params), X, y)
    assert 10 < (np.diff(losses) == 0).sum() < 37
    np.testing.assert_allclose(
        model.shap_values(X).sum(axis=1), model.decision_function(X), atol=1e-9
    )


def test_float32_sums_do_not_drift_over_many_small_rounds(monkeypatch):
    monkeypatch.setattr("harness.boosting.model.TREES_AT_ONCE", 256)
    model = WideBoostingClassifier("xgboost", 0.005, 600, 2, beta="fresh", random_state=0, n_jobs=1)
    assert_predicts_what_it_validated(model, *load_wine(return_X_y=True))


@pytest.mark.parametrize(
    ("library", "params"),
    [("xgboost", {"multi_strategy": "multi_output_tree"}), ("lightgbm", {"linear_tree": True})],
)
def test_other_kinds_of_tree(library, params, classifier):
    model = classifier(library, beta="fresh", backend_params=params)
    assert_predicts_what_it_validated(model, *load_wine(return_X_y=True))
