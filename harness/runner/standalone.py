"""A method that is none of our estimators, fitted on a whole dataset and ready to predict."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.metaestimators import available_if

from harness.boosting.losses import Array
from harness.boosting.spec import FitSpec
from harness.config.space import Settings
from harness.data.dataset import Dataset
from harness.data.encoding import Values
from harness.data.splits import Fold
from harness.estimators.features import InputColumns, as_table
from harness.estimators.targets import Target, describe_dataset
from harness.methods import FoldData, Method, StagedFit
from harness.runner.sweeping import Observer


@dataclass(frozen=True)
class StandaloneModel:
    """It takes the dataset's raw table, and reads it by the dataset's rules."""

    columns: InputColumns
    target: Target
    scorer: Callable[[Values], Array]
    gives_probabilities: bool

    @property
    def classes_(self) -> NDArray[Any]:
        return np.sort(self.target.classes)

    def predict(self, X: Any) -> NDArray[Any]:
        if self.target.task == "regression":
            return self.target.values(self._scores(X)).reshape(-1, *self.target.row_shape)
        probabilities = self._probabilities(X)
        if self.target.task == "multilabel":
            return (probabilities > 0.5).astype(np.intp)
        return self.classes_[probabilities.argmax(axis=1)]

    @available_if(lambda self: self.gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """A column for each of `classes_`, or for each label."""
        return self._probabilities(X)

    def _probabilities(self, X: Any) -> Array:
        scores, link = self._scores(X), self.target.loss.link
        is_binary = self.target.task == "binary"
        probabilities = np.hstack([link(-scores), link(scores)]) if is_binary else link(scores)
        return probabilities[:, np.argsort(self.target.classes)]

    def _scores(self, X: Any) -> Array:
        return self.scorer(self.columns.read(as_table(X)))


@dataclass(frozen=True)
class _Recipe:
    """All that decides a fit. Called with new rows, it makes the fit again and scores them."""

    dataset: Dataset
    method: Method
    settings: Settings
    seed: int
    rounds: int

    def fit(self, held_out: Values) -> StagedFit:
        known = self.dataset.values
        values = np.vstack([known, held_out.astype(known.dtype)])
        train, new = np.split(np.arange(len(values)), [len(known)])
        # A name of its own, or the fold would be taken for one whose bins are cached.
        fold = FoldData(replace(self.dataset, values=values), Fold(train, new, uuid4().hex))
        fit = self.method.start(fold, self.settings, self.seed)
        for _ in range(self.rounds):
            if not fit.grow_round():
                break
        return fit

    def __call__(self, values: Values) -> Array:
        return self.fit(values).held_out_scores()


def fit_standalone(
    dataset: Dataset, method: Method, settings: Settings, seed: int, rounds: int, observer: Observer
) -> StandaloneModel:
    recipe = _Recipe(dataset, method, settings, seed, rounds)
    scorer = recipe.fit(dataset.values[:1]).predictor()
    if scorer is None:
        observer.notice(
            "This method scores only rows that it is given when a fit begins. The model therefore "
            "holds the training data, and fits again at each call of predict.",
            "warning",
        )
    columns = InputColumns(dataset.columns, is_named=True, is_from_dataset=True)
    target = describe_dataset(dataset, FitSpec())
    gives_probabilities = dataset.task != "regression" and method.gives_probabilities
    return StandaloneModel(columns, target, scorer or recipe, gives_probabilities)
