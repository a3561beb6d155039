"""Wide boosting for one numeric target or several."""

from collections.abc import Iterator
from typing import Any

from sklearn.base import MultiOutputMixin, RegressorMixin

from harness.boosting.losses import Array
from harness.estimators.base import WideBoosting
from harness.estimators.targets import Target, describe_values


class WideBoostingRegressor(MultiOutputMixin, RegressorMixin, WideBoosting):
    __doc__ = f"""A regressor under squared error. Predictions have the shape of y.

    {WideBoosting.__doc__}"""

    def predict(self, X: Any) -> Array:
        return self._shaped(self._scores(X))

    def staged_predict(self, X: Any) -> Iterator[Array]:
        return map(self._shaped, self._staged_scores(X))

    def _describe_target(self, y: Any) -> Target:
        return describe_values(y)
