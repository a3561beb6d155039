"""Anyone's scikit-learn-compatible estimator as a method."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Self

import numpy as np

from harness.boosting.backends.base import Features
from harness.boosting.losses import Array
from harness.config.cell import Cell
from harness.config.space import Settings, Space
from harness.data.dataset import Task
from harness.errors import ConfigError, check_known
from harness.methods.base import FinishedFit, Method, StagedFit
from harness.methods.constant import Constant
from harness.methods.fold import FoldData

SMALLEST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class Estimator(Method):
    import_path: str
    source_sha256: str
    has_predict_proba: bool

    @classmethod
    def of(cls, cell: Cell, task: Task, outputs: int) -> Self:
        assert cell.estimator is not None
        role = "regressor" if task == "regression" else "classifier"
        path = getattr(cell.estimator, role)
        if path is None or _kind(model := resolve_name(path)()) not in (role, None):
            raise ConfigError(f"{cell.dataset} needs a {role}; name one with the key `{role}`")
        space = cell.estimator.space
        check_known(space, model.get_params(), f"{path} has no parameter")
        # Whether there are probabilities can hang on a setting, such as SGDClassifier's loss.
        model.set_params(**{name: dimension.extremes[0] for name, dimension in space.items()})
        has_predict_proba = hasattr(model, "predict_proba")
        return cls(task, outputs, path, cell.estimator.source_sha256, has_predict_proba)

    @property
    def gives_probabilities(self) -> bool:
        return self.has_predict_proba

    def import_code(self) -> None:
        resolve_name(self.import_path)

    def space(self, cell: Cell) -> Space:
        assert cell.estimator is not None
        return dict(sorted(cell.estimator.space.items()))

    def start(self, fold: FoldData, settings: Settings, seed: int) -> StagedFit:
        rows = fold.rowset(native_as="one-hot")
        if not rows.train.shape[1]:
            return Constant(self.task, self.outputs).start(fold, settings, seed)
        assert rows.held_out is not None
        scores = [
            self._fit_and_score(self._build(settings, seed), rows.train, y, rows.held_out)
            for y in fold.targets.T
        ]
        return FinishedFit(np.hstack(scores))

    def _build(self, settings: Settings, seed: int) -> Any:
        model = resolve_name(self.import_path)()
        seeds = {name: seed for name in model.get_params() if name.endswith("random_state")}
        model.set_params(**(seeds | settings))
        return model

    def _fit_and_score(self, model: Any, train: Features, y: Array, held_out: Features) -> Array:
        """Raw scores for one target."""
        tags = _tags(model)
        if not (tags and tags.input_tags.allow_nan):
            train, held_out = _fill_with_training_medians(train, held_out)
        if self.task == "regression":
            model.fit(train, y)
            return np.reshape(model.predict(held_out), (-1, 1)).astype(np.float64)

        # Renumbered, since some classifiers refuse a gap where a fold lacks a class.
        present, labels = np.unique(y.astype(np.intp), return_inverse=True)
        classes = self.outputs if self.task == "multiclass" else 2
        probabilities = np.zeros((len(held_out), classes))
        if len(present) == 1:
            probabilities[:, present] = 1.0
        else:
            model.fit(train, labels)
            probabilities[:, present] = (
                model.predict_proba(held_out)
                if self.gives_probabilities
                else np.eye(len(present))[model.predict(held_out)]
            )
        logs = np.log(np.maximum(probabilities, SMALLEST_PROBABILITY))
        return logs if self.task == "multiclass" else logs[:, 1:] - logs[:, :1]


def _tags(model: Any) -> Any:
    return model.__sklearn_tags__() if hasattr(model, "__sklearn_tags__") else None


def _kind(model: Any) -> str | None:
    return tags.estimator_type if (tags := _tags(model)) else None


def _fill_with_training_medians(train: Features, held_out: Features) -> tuple[Features, Features]:
    if not (np.isnan(train).any() or np.isnan(held_out).any()):
        return train, held_out
    medians = np.nanmedian(train, axis=0)
    return np.where(np.isnan(train), medians, train), np.where(
        np.isnan(held_out), medians, held_out
    )
