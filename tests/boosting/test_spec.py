import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_wine

from harness.boosting.backends import BACKENDS, get_backend
from harness.boosting.backends.base import Rowset
from harness.boosting.losses import Loss, Quantile
from harness.boosting.spec import FitSpec, constructor_call
from harness.errors import ConfigError

X, CLASSES = load_wine(return_X_y=True)
X = X.astype(np.float32)
SMALL = FitSpec(shrinkage=0.1 / 3, rounds=4, leaves=4, extra_width=2, row_sample=0.8, seed=11)


def signs(width, outputs, random):
    return random.choice([-1.0, 1.0], (width, outputs))


def fitted(spec, task="multiclass"):
    y = spec.loss_for(task).encode(CLASSES[:, None], 3 if task == "multiclass" else 1)
    binned = get_backend(spec.backend).bin(Rowset(X, [False] * 13, X), spec.library_params)
    fit = spec.begin(binned, y, task)
    for _ in range(spec.rounds):
        fit.grow_round()
    return fit


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_stated_names_are_the_librarys_own(backend):
    library, aliases = BACKENDS[backend], get_backend(backend).aliases()
    for names in (*library.same.values(), *library.penalties.values()):
        assert set(names) == {alias for alias, name in aliases.items() if name == names[0]}


@pytest.mark.parametrize(
    ("backend", "task", "params"),
    [
        ("xgboost", "regression", {"min_child_weight": 50, "reg_lambda": 3.0}),
        ("xgboost", "multiclass", {"min_child_weight": 1.0, "lambda": 3.0}),
        ("lightgbm", "multiclass", {"min_child_samples": 50, "lambda_l2": 3.0}),
        ("sklearn", "multiclass", {"min_samples_leaf": 50}),
    ],
)
def test_leaf_rows_and_l2_are_the_librarys_parameters_which_win(backend, task, params):
    def scores(**changes):
        return fitted(replace(SMALL, backend=backend, **changes), task).held_out_scores()

    portable = scores(leaf_rows=50, l2=3.0)
    np.testing.assert_array_equal(portable, scores(leaf_rows=1, l2=90.0, backend_params=params))
    assert not np.allclose(portable, scores())


def test_trees_per_round_is_what_the_library_grows():
    for strategy in ("one_output_per_tree", "multi_output_tree"):
        spec = replace(SMALL, backend_params={"multi_strategy": strategy})
        grown = fitted(spec).model().forest.dump()["model"].count('"tree_param"')
        assert grown == spec.rounds * spec.trees_per_round(3)


@pytest.mark.parametrize(
    ("task", "changes"),
    [
        ("multiclass", {"beta": "R", "rescale_beta": True, "leaf_rows": 7, "l2": 0.3}),
        ("multiclass", {"backend": "lightgbm", "beta": "stacked", "extra_width": 3}),
        ("multiclass", {"backend": "lightgbm", "beta": "fresh", "column_sample": np.float64(0.6)}),
        ("multiclass", {"backend": "sklearn", "beta": np.arange(12.0).reshape(4, 3) ** 0.5}),
        ("multiclass", {"leaves": 0, "beta": "In", "backend_params": {"max_depth": 2}}),
        ("regression", {"loss": Quantile(0.8), "start": "zero", "beta_shrinkage": 0.01}),
    ],
)
def test_the_constructor_call_is_the_same_fit(task, changes):
    spec, names = replace(SMALL, **changes), {}
    exec(constructor_call(spec, task), names)
    model = names["model"].fit(X, CLASSES)
    scores = getattr(model, "decision_function", model.predict)(X)
    np.testing.assert_array_equal(scores, fitted(spec, task).model().scores(X).squeeze())


def test_a_function_is_written_by_its_import_path():
    source = constructor_call(FitSpec(beta=signs), "binary", categories="codes")
    assert source.startswith(f"import {__name__}\n")
    assert f"beta={__name__}.signs," in source
    assert "categories='codes'," in source
    with pytest.raises(ConfigError, match="no import path"):
        constructor_call(FitSpec(beta=lambda *shape: 1), "binary")


def test_describing_a_fit_imports_no_library():
    script = """
import sys
from harness.boosting.spec import FitSpec, constructor_call
spec = FitSpec("lightgbm", beta="I", backend_params={"eta": 0.5})
constructor_call(spec, "binary"), spec.trees_per_round(3), spec.tree_shrinkage(3)
print({"xgboost", "lightgbm", "sklearn", "harness.config", "harness.data"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_a_beta_function_gets_the_shape_and_the_seed():
    drawn = replace(SMALL, beta=signs).first_beta("multilabel", 3).matrix
    np.testing.assert_array_equal(drawn, signs(5, 3, np.random.default_rng(11)))
    with pytest.raises(ConfigError, match="asked for 5 rows, and gave 3"):
        replace(SMALL, beta=lambda q, d, random: np.eye(d)).first_beta("multilabel", 3)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"beta": "stacked"}, "multiple of d = 3"),
        ({"beta": "fresh", "beta_shrinkage": 0.1}, "serves one round"),
        ({"beta": np.ones((2, 3)), "rescale_beta": True}, "each row of beta is constant"),
        ({"backend": "lightgbm", "leaves": 0}, "only the xgboost"),
        ({"leaf_rows": 0}, "leaf_rows must be"),
        ({"l2": -1}, "l2 must be"),
        ({"loss": "poison"}, "did you mean 'poisson'"),
        ({"loss": "huber"}, "for regression, not for multiclass"),
        ({"loss": Quantile}, "a name or a Loss object"),
    ],
)
def test_impossible_specifications_are_refused(changes, message):
    with pytest.raises(ConfigError, match=message):
        fitted(replace(SMALL, **changes))


def test_a_loss_for_classes_needs_a_link():
    class Exponential(Loss):
        tasks = ("binary",)
        per_row = derivatives = None

    with pytest.raises(ConfigError, match="needs a `link`"):
        FitSpec(loss=Exponential()).loss_for("binary")
