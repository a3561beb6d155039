"""Wide boosting for two classes, many classes or several labels."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from harness.boosting.losses import Array
from harness.estimators.base import WideBoosting
from harness.estimators.fitted import Fitted
from harness.estimators.targets import Target, describe_classes


class WideBoostingClassifier(ClassifierMixin, WideBoosting):
    # help() and editors show only a class's own docstring.
    __doc__ = f"""A classifier. y holds labels, or one column of 0 and 1 for each of several labels.

    {WideBoosting.__doc__}"""

    def decision_function(self, X: Any) -> Array:
        """Raw scores: (n,) for two classes, and otherwise (n, d)."""
        return self._shaped(self._scores(X))

    def predict_proba(self, X: Any) -> Array:
        """(n, classes), or for several labels the probability of each."""
        return self._probabilities(self._scores(X))

    def predict(self, X: Any) -> NDArray[Any]:
        return self._labels(self._scores(X))

    def staged_decision_function(self, X: Any) -> Iterator[Array]:
        return map(self._shaped, self._staged_scores(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Array]:
        return map(self._probabilities, self._staged_scores(X))

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        return map(self._labels, self._staged_scores(X))

    def _probabilities(self, scores: Array) -> Array:
        target = self._fitted.target
        return target.loss.link(np.hstack([-scores, scores]) if target.task == "binary" else scores)

    def _labels(self, scores: Array) -> NDArray[Any]:
        task = self._fitted.target.task
        if task == "multiclass":
            return self.classes_[scores.argmax(axis=1)]
        is_positive = (scores > 0).astype(np.intp)
        return is_positive if task == "multilabel" else self.classes_[is_positive[:, 0]]

    def _describe_target(self, y: Any) -> Target:
        return describe_classes(y)

    def _adopt(self, fitted: Fitted) -> Self:
        self.classes_ = fitted.target.classes
        return super()._adopt(fitted)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
