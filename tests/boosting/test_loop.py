from dataclasses import replace

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.tree import DecisionTreeRegressor

from harness.boosting.backends import BACKENDS, get_backend
from harness.boosting.backends.base import Rowset, TreeSettings
from harness.boosting.beta import draw_beta
from harness.boosting.loop import Boosting, DivergedError
from harness.boosting.losses import LOSS_FOR_TASK, Softmax
from harness.errors import ConfigError

LOADERS = {"regression": load_diabetes, "binary": load_breast_cancer, "multiclass": load_wine}
TREES = TreeSettings(shrinkage=0.2, leaves=4)
ROUNDS = 8


def data(task):
    x, y = LOADERS[task](return_X_y=True)
    return x.astype(np.float32), y


def boost(backend, task, x, y, trees=TREES, beta=None, loss=None, rounds=ROUNDS, **options):
    outputs = 3 if task == "multiclass" else 1
    loss = loss or LOSS_FOR_TASK[task]
    binned = get_backend(backend).bin(Rowset(x, [False] * x.shape[1], x), trees.params)
    beta = beta or draw_beta("I", outputs, outputs, 0)
    fit = Boosting(binned, loss.encode(y[:, None], outputs), loss, beta, trees, **options)
    for _ in range(rounds):
        fit.grow_round()
    return fit


class ScaledSoftmax(Softmax):
    """LightGBM 4 multiplies the hessian by d / (d - 1)."""

    def derivatives(self, predictions, y):
        gradient, hessian = super().derivatives(predictions, y)
        return gradient, hessian * y.shape[1] / (y.shape[1] - 1)


class AbsoluteSoftmax(Softmax):
    """XGBoost 3.5 takes the size of the gradient for the hessian."""

    def derivatives(self, predictions, y):
        return predictions - y, np.abs(predictions - y)


@pytest.mark.parametrize(
    ("task", "objective"),
    [
        ("regression", {"objective": "reg:squarederror", "base_score": 0}),
        ("binary", {"objective": "binary:logistic", "base_score": 0.5}),
        ("multiclass", {"objective": "multi:softprob", "num_class": 3, "base_score": 0}),
    ],
)
def test_identity_beta_matches_native_xgboost(task, objective):
    x, y = data(task)
    # At the default weight of 1, rounding would decide whether three rows of 1/3 make a leaf.
    penalties = {"reg_alpha": 3.0, "gamma": 0.1, "min_child_weight": 0.9}
    shape = {"eta": 0.2, "max_leaves": 4, "max_depth": 0, "grow_policy": "lossguide", "nthread": 1}
    native = xgb.train(objective | shape | penalties, xgb.DMatrix(x, y), ROUNDS)
    loss = AbsoluteSoftmax() if task == "multiclass" else None
    ours = boost("xgboost", task, x, y, replace(TREES, params=penalties), loss=loss, start="zero")
    expected = native.predict(xgb.DMatrix(x), output_margin=True, strict_shape=True)
    np.testing.assert_allclose(ours.held_out_scores(), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("task", LOADERS)
def test_identity_beta_matches_native_lightgbm(task):
    x, y = data(task)
    params = {"objective": task, "num_class": 3 if task == "multiclass" else 1, "verbosity": -1}
    params |= {"learning_rate": 0.2, "num_leaves": 4, "num_threads": 1}
    native = lgb.train(params, lgb.Dataset(x, y), ROUNDS).predict(x, raw_score=True)
    ours = boost("lightgbm", task, x, y, loss=ScaledSoftmax() if task == "multiclass" else None)
    np.testing.assert_allclose(ours.held_out_scores().squeeze(), native, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_weights_mean_the_same_to_the_native_objective(library):
    x, y = data("regression")
    weights, rows = 1.0 + 3 * (y > 150), Rowset(x, [False] * 10, x)
    native = get_backend(library).native(rows, y, "squared", 1, TREES, weights)
    ours = boost(library, "regression", x, y, rounds=1, weights=weights)
    np.testing.assert_allclose(ours.held_out_scores(), next(native).held_out_scores, rtol=0.02)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("task", ["regression", "binary"])
def test_with_one_output_and_no_penalties_width_is_only_step_size(backend, task):
    x, y = data(task)
    free = replace(TREES, penalty_scale=0.0)
    wide = boost(backend, task, x, y, replace(free, shrinkage=0.04), draw_beta("R", 5, 1, 1))
    narrow = boost(backend, task, x, y, free)
    np.testing.assert_allclose(wide.held_out_scores(), narrow.held_out_scores(), 1e-4, 1e-4)


def test_sklearn_back_end_is_the_textbook_algorithm():
    x, y = data("regression")
    ours = boost("sklearn", "regression", x, y, start="zero", rounds=30).held_out_scores()[:, 0]

    prediction, residual = np.zeros(len(y)), y.copy()
    for _ in range(30):
        tree = DecisionTreeRegressor(max_leaf_nodes=4, random_state=0).fit(x, residual)
        prediction += 0.2 * tree.predict(x)
        residual -= 0.2 * tree.predict(x)
    np.testing.assert_allclose(ours, prediction)

    reference = GradientBoostingRegressor(
        init="zero", learning_rate=0.2, n_estimators=30, max_leaf_nodes=4, max_depth=None
    )
    np.testing.assert_allclose(ours, reference.fit(x, y).predict(x))


class AnotherProcessorsSoftmax(Softmax):
    def link(self, scores):
        exact = super().link(scores)
        return np.where(exact.view(np.int64) % 3, exact, np.nextafter(exact, 0))


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_last_bit_of_a_gradient_decides_no_split(backend):
    x, y = data("multiclass")
    fits = [
        boost(backend, "multiclass", x[::2], y[::2], replace(TREES, leaves=8), loss=loss)
        for loss in (Softmax(), AnotherProcessorsSoftmax())
    ]
    np.testing.assert_allclose(*(fit.model().scores(x[1::2]) for fit in fits), atol=1e-6)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_model_replays_each_round_of_its_fit(backend):
    x, y = data("multiclass")
    x[::7, 0] = np.nan
    trees = replace(TREES, row_sample=0.7, column_sample=0.5)
    fit = boost(
        backend, "multiclass", x, y, trees, draw_beta("R", 5, 3, 0), rounds=0, beta_shrinkage=0.1
    )
    seen = []
    for _ in range(ROUNDS):
        fit.grow_round()
        seen.append(fit.held_out_scores())
    np.testing.assert_allclose(list(fit.model().staged_scores(x)), seen, atol=1e-5)
    np.testing.assert_allclose(fit.model(3).scores(x), seen[2], atol=1e-5)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("scale", [1e-6, 1e9])
def test_the_unit_of_the_target_does_not_matter(backend, scale):
    x, y = data("regression")
    plain, scaled = (boost(backend, "regression", x, y * s).held_out_scores() for s in (1, scale))
    np.testing.assert_allclose(scaled / scale, plain, rtol=1e-5)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("columns", [0, 2])
def test_with_nothing_to_split_on_the_model_predicts_the_mean(backend, columns):
    y = np.arange(30.0)
    fit = boost(backend, "regression", np.zeros((30, columns), np.float32), y)
    np.testing.assert_allclose(fit.held_out_scores(), y.mean(), rtol=1e-6)


@pytest.mark.parametrize("backend", BACKENDS)
def test_overflow_is_an_error(backend):
    with pytest.raises(DivergedError):
        boost(backend, "regression", *data("regression"), replace(TREES, shrinkage=50.0), rounds=50)


@pytest.mark.parametrize(
    ("backend", "params", "message"),
    [
        ("xgboost", {"num_leaves": 3}, "did you mean 'max_leaves'"),
        ("lightgbm", {"eta": 0.1, "learning_rate": 0.2}, "twice"),
        ("lightgbm", {"application": "binary"}, "set by the harness"),
    ],
)
def test_parameters_that_the_library_would_ignore_are_refused(backend, params, message):
    with pytest.raises(ConfigError, match=message):
        get_backend(backend).canonical(params)


def test_the_lean_matrix_for_large_data_grows_the_same_trees(monkeypatch):
    x, y = data("binary")
    x[:, 0], x[::5, 1] = np.arange(len(x)) % 4, np.nan
    rows, loss = Rowset(x[:400], [True] + [False] * 29, x[400:]), LOSS_FOR_TASK["binary"]

    def held_out_scores():
        binned = get_backend("xgboost").bin(rows, {})
        fit = Boosting(binned, y[:400, None] * 1.0, loss, draw_beta("R", 3, 1, 0), TREES)
        for _ in range(ROUNDS):
            fit.grow_round()
        return fit.held_out_scores()

    plain = held_out_scores()
    monkeypatch.setattr("harness.boosting.backends.xgboost.MOST_CELLS_UNBINNED", 0)
    np.testing.assert_array_equal(held_out_scores(), plain)
