import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from harness import WideBoostingClassifier, WideBoostingRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

QUICK = {"rounds": 3, "shrinkage": 0.4, "extra_width": 1, "leaves": 8, "n_jobs": 1}
# The checks' tables have a few dozen rows, which LightGBM would not split by default.
PARAMS = {"xgboost": None, "lightgbm": {"min_data_in_leaf": 2}, "sklearn": None}
NOT_EXACT = dict.fromkeys(
    (f"check_sample_weight_equivalence_on_{layout}_data" for layout in ("dense", "sparse")),
    "Bins, row counts, float32 sums and ties between splits tell a weight from a repeated row.",
)


@pytest.mark.parametrize("width", [{}, {"extra_width": None}], ids=["wide", "fresh"])
@pytest.mark.parametrize("backend", PARAMS)
@pytest.mark.parametrize("kind", [WideBoostingClassifier, WideBoostingRegressor])
def test_estimator_checks(kind, backend, width):
    estimator = kind(backend, backend_params=PARAMS[backend], **QUICK | width)
    results = estimator_checks.check_estimator(
        estimator, expected_failed_checks=NOT_EXACT, on_skip=None, on_fail=None
    )
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert failed == {}
    assert sum(result["status"] == "passed" for result in results) > 50


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform,
    ],
)
def test_optional_checks_of_names(check):
    check("WideBoostingRegressor", WideBoostingRegressor(**QUICK))


def test_grid_search_over_a_pipeline():
    X, y = load_wine(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), WideBoostingClassifier(random_state=0, **QUICK))
    grid = {"wideboostingclassifier__beta": ["I", np.eye(3)]}
    search = GridSearchCV(pipeline, grid, cv=3, scoring="roc_auc_ovr", error_score="raise")
    assert search.fit(X, y).cv_results_["mean_test_score"].min() > 0.95


def test_embedding_feeds_a_later_step():
    X, y = load_wine(return_X_y=True)
    pipeline = make_pipeline(WideBoostingClassifier(random_state=0, **QUICK), LogisticRegression())
    assert pipeline.fit(X, y).score(X, y) > 0.95
    assert pipeline[-1].n_features_in_ == 4
