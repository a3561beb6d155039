"""A fitted model holds its trees, not its training rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from harness.data.encoding import Encoder


def skewed(rows, seed=0):
    """Nearly all the values of `amount` are crowded, and `shop` moves it to another column."""
    random = np.random.default_rng(seed)
    amount, shop = random.lognormal(0, 5, rows), random.choice(["a", "b", "c"], rows)
    y = np.sin(np.log(amount)) + (shop == "a")
    amount[:3] = 1, 1 + 1e-12, np.nan
    return pd.DataFrame({"constant": 0, "shop": shop, "amount": amount}), y


def test_the_size_of_a_model_does_not_grow_with_its_rows(regressor, backend):
    small, large = (len(pickle.dumps(regressor(backend).fit(*skewed(n)))) for n in (2000, 20_000))
    assert large < 1.2 * small


@pytest.mark.parametrize(
    ("library", "params"),
    [
        ("lightgbm", {}),
        ("lightgbm", {"zero_as_missing": True}),
        ("lightgbm", {"linear_tree": True}),
        ("xgboost", {}),
        ("xgboost", {"tree_method": "exact", "max_depth": 4, "grow_policy": "depthwise"}),
        ("xgboost", {"multi_strategy": "multi_output_tree"}),
        ("sklearn", {}),
    ],
)
def test_what_a_model_forgets_changes_no_prediction(
    regressor, library, params, monkeypatch, tmp_path
):
    X, y = skewed(4000)
    rows = pd.concat([X, skewed(4000, seed=1)[0]])
    model = regressor(library, leaves=16, categories="one-hot", backend_params=params)
    model.fit(X, y).save(tmp_path / "thin.json.gz")
    thin = type(model).load(tmp_path / "thin.json.gz").predict(rows)

    monkeypatch.setattr(Encoder, "thinned", lambda self, *trees: self)
    np.testing.assert_array_equal(thin, model.fit(X, y).predict(rows))
    assert len(model._fitted.reader.encoder.features[-1].spread.crowded) > 3000


def test_a_model_other_than_trees_has_no_cuts(regressor):
    X, y = np.random.default_rng(0).random((2, 50, 1))
    model = regressor("sklearn", backend_params={"estimator": Ridge()}).fit(X, y)
    assert model._fitted.model.forest.cuts() is None
