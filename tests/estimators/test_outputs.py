import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning


def test_raw_scores_are_the_embedding_times_beta(problem, raw_scores):
    make, X, y = problem
    model = make(beta_shrinkage=0.01).fit(X, y)
    rebuilt = model.intercept_ + model.transform(X) @ model.beta_ * model.target_scale_
    np.testing.assert_allclose(rebuilt.squeeze(), raw_scores(model, X), atol=1e-9)


def test_one_target_needs_no_scale(regressor, shop):
    assert regressor().fit(*shop).target_scale_ == pytest.approx([1.0])


def test_each_stage_is_the_fit_of_that_many_rounds(backend, classifier, shop):
    X, y = shop[0], np.digitize(shop[1], [0, 2])
    options = {"beta_shrinkage": 0.02, "extra_width": -1}
    long, short = (classifier(backend, rounds=rounds, **options).fit(X, y) for rounds in (6, 3))
    for method in ("predict", "predict_proba", "decision_function"):
        stages = list(getattr(long, f"staged_{method}")(X))
        assert len(stages) == 6
        np.testing.assert_allclose(stages[2], getattr(short, method)(X), atol=1e-5)
        np.testing.assert_allclose(stages[5], getattr(long, method)(X), atol=1e-5)


@pytest.mark.parametrize(
    ("library", "categories"), [("xgboost", "native"), ("lightgbm", "one-hot")]
)
def test_shap_values_sum_to_the_raw_scores(library, categories, problem, raw_scores):
    make, X, y = problem
    model = make(library, categories=categories).fit(X, y)
    values, scores = model.shap_values(X), raw_scores(model, X)
    assert values.shape == (240, 5, *scores.shape[1:])
    np.testing.assert_allclose(values.sum(axis=1), scores, atol=1e-5 * np.abs(scores).max())
    assert not values[:, 0].any()


@pytest.mark.parametrize("categories", ["native", "one-hot", "codes"])
def test_importances_belong_to_the_input_columns(backend, categories, regressor, shop):
    importances = regressor(backend, categories=categories).fit(*shop).feature_importances_
    assert importances.sum() == pytest.approx(1)
    assert importances.argsort()[::-1][:2].tolist() == [1, 2]
    assert importances[0] == 0


def test_with_nothing_to_split_on_the_model_is_the_prior(backend, classifier, tmp_path):
    X, y = np.ones((8, 2)), [0, 0, 0, 1] * 2
    with pytest.warns(ConvergenceWarning):
        classifier(backend).fit(X, y).save(tmp_path / "model")
    model = classifier().load(tmp_path / "model")
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], 0.25)
    np.testing.assert_allclose(model.shap_values(X)[0], [0, 0, np.log(1 / 3)])
    assert not model.feature_importances_.any()
