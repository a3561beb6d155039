"""Wide boosting as scikit-learn estimators."""

from harness.estimators.classifier import WideBoostingClassifier
from harness.estimators.regressor import WideBoostingRegressor
from harness.estimators.storage import ModelFileError

__all__ = ["ModelFileError", "WideBoostingClassifier", "WideBoostingRegressor"]
