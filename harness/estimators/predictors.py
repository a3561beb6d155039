"""The classifier and the regressor, and how either is fitted on a whole dataset."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils import Tags

from harness.boosting.backends.base import Rowset
from harness.boosting.losses import Array, Logistic
from harness.boosting.model import Model
from harness.boosting.spec import FitSpec
from harness.data.dataset import Dataset
from harness.estimators.base import WideBoosting
from harness.estimators.features import dataset_reader
from harness.estimators.storage import Fitted
from harness.estimators.targets import Target, describe_classes, describe_dataset, describe_values
from harness.estimators.training import Training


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
        if target.task != "binary":
            return target.loss.link(scores)
        positive = target.loss.link(scores)
        # 1 - p loses a small probability to rounding, but a user's link need not be symmetric.
        negative = target.loss.link(-scores) if type(target.loss) is Logistic else 1 - positive
        return np.hstack([negative, positive])

    def _labels(self, scores: Array) -> NDArray[Any]:
        task = self._fitted.target.task
        if task == "multiclass":
            return self.classes_[scores.argmax(axis=1)]
        is_positive = (self._fitted.target.loss.link(scores) > 0.5).astype(np.intp)
        return is_positive if task == "multilabel" else self.classes_[is_positive[:, 0]]

    def _describe_target(self, y: Any, spec: FitSpec) -> Target:
        return describe_classes(y, spec)

    def _adopt(self, fitted: Fitted) -> Self:
        self.classes_ = fitted.target.classes
        return super()._adopt(fitted)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class WideBoostingRegressor(MultiOutputMixin, RegressorMixin, WideBoosting):
    __doc__ = f"""A regressor, by default under squared error. Predictions have the shape of y.

    {WideBoosting.__doc__}"""

    def predict(self, X: Any) -> Array:
        return self._values(self._scores(X))

    def staged_predict(self, X: Any) -> Iterator[Array]:
        return map(self._values, self._staged_scores(X))

    def _describe_target(self, y: Any, spec: FitSpec) -> Target:
        return describe_values(y, spec)

    def _values(self, scores: Array) -> Array:
        return self._shaped(self._fitted.target.values(scores))


def fit_dataset(
    dataset: Dataset, spec: FitSpec, n_jobs: int | None = None
) -> WideBoostingClassifier | WideBoostingRegressor:
    """The fit that a benchmark would make on all the rows, as an estimator.

    It takes the dataset's raw table, reads it by the dataset's rules, and undoes `transform`.
    """
    kind = WideBoostingRegressor if dataset.task == "regression" else WideBoostingClassifier
    estimator = kind(**spec.estimator_params(), categories=dataset.encoding, n_jobs=n_jobs)
    target = describe_dataset(dataset, spec)
    y = target.loss.encode(dataset.targets, dataset.outputs)
    reader, features = dataset_reader(dataset, spec.library_params)
    rows = Rowset(features, reader.encoder.categorical)
    training = Training(spec, dataset.task, rows, y, dataset.weights, estimator._threads)
    training = training.with_defaults_chosen()
    model, losses = training.run()
    reader = reader.thinned(model.forest)
    target, model = _with_sorted_classes(target, model)
    estimator.feature_names_in_ = np.array([column.name for column in dataset.columns], object)
    return estimator._adopt(Fitted(spec.backend, reader, target, model, losses, training.choices))


def _with_sorted_classes(target: Target, model: Model) -> tuple[Target, Model]:
    """scikit-learn's metrics take the columns of `predict_proba` to be in sorted order."""
    order = np.argsort(target.classes)
    if target.task == "multiclass":
        model = model.rearranged(np.eye(len(order))[:, order])
    elif target.task == "binary" and order[0] and type(target.loss).link is Logistic.link:
        model = model.rearranged(-np.eye(1))
    else:
        return target, model
    return replace(target, classes=target.classes[order]), model
