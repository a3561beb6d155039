"""What the sweep asks of a method, and the simplest method there is."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property, partial
from pkgutil import resolve_name
from typing import Any, ClassVar, Literal, Self

import numpy as np

from harness.boosting.losses import LOSS_FOR_TASK, LOSSES, Array, Loss
from harness.boosting.spec import FitSpec
from harness.config.cell import Cell
from harness.config.search import START_FROM, is_import_path
from harness.config.space import Settings, Space
from harness.data.dataset import Dataset, Task
from harness.data.encoding import Values
from harness.errors import ConfigError, check_known
from harness.methods.fold import FoldData

SMALLEST_PROBABILITY = 1e-15
_METRIC_OF_LOSS = {"poisson": "poisson_deviance", "huber": "huber", "quantile": "pinball"}

Failure = Literal["diverged", "died"]
Predictor = Callable[[Values], Array]
"""From rows as a dataset holds them, before `FoldData.encoder`, to their scores."""


@dataclass(frozen=True)
class Shape:
    """The model that some settings describe, for results/. What does not apply is left out."""

    shrinkage: float | None = None
    """The step of a whole round. A method that has one gets early stopping and the sweep of λ."""
    tree_shrinkage: float | None = None
    leaves: int | None = None
    width: int | None = None
    beta: str | None = None


class StagedFit(ABC):
    """A fit that can be scored after each round, so that B is read off a single one.

    The sweep calls `grow_round` and `held_out_scores` by turns, until it has seen enough.
    """

    trees_per_round: int | None = 1
    """None for a model that has no rounds to record."""
    tree_seconds: float = 0.0
    """The CPU time spent inside the library that grows the trees, where that is known."""

    @abstractmethod
    def grow_round(self) -> bool:
        """Add a round, or return False if there are no more to add."""

    @abstractmethod
    def held_out_scores(self) -> Array:
        """(held-out rows, d): values in the target's units, or log odds for classification.

        `Method.scores_from` turns probabilities into these.
        """

    def train_scores(self) -> Array:
        """The same for the training rows. Only `[curves] training_loss` asks for it."""
        raise NotImplementedError("[curves] training_loss needs the fit's train_scores")

    def predictor(self) -> Predictor | None:
        """The model so far, as a function that can be pickled.

        Given one, `refit` can save the model, and the report shows its size and its speed.
        """
        return None


class FinishedFit(StagedFit):
    """A fit with a single stage."""

    trees_per_round = None

    def __init__(self, scores: Array, predictor: Predictor | None = None) -> None:
        self._scores, self._predictor, self._is_grown = scores, predictor, False

    def grow_round(self) -> bool:
        was_grown, self._is_grown = self._is_grown, True
        return not was_grown

    def held_out_scores(self) -> Array:
        return self._scores

    def predictor(self) -> Predictor | None:
        return self._predictor


@dataclass(frozen=True)
class Method(ABC):
    """A way to fit a model, with the settings to search.

    A subclass must write `start`. The rest have defaults, and are called in this order:

    1. `of`, `check_data` and `space`, once for each dataset, before any fit.
    2. `shape`, `max_rounds` and `rough`, in the driver, to plan each fit.
    3. `import_code` and `start`, in a worker, for each fold of each trial and for the refit.

    The object is pickled for the workers. Its fields, the fold, the settings and the seed must
    decide a fit between them, since results are cached under those.
    """

    task: Task
    outputs: int
    """d: the number of classes, labels or targets, and 1 for two classes."""
    loss_name: str | None = None
    source_sha256: str = ""

    draws_curves: ClassVar[bool] = True
    """Whether it gets the curves of loss against rounds, if `shrinkage` is among its settings."""
    ignored_keys: ClassVar[frozenset[str]] = frozenset()
    """The keys of [search] that mean nothing to it, and so are refused in its [method] table."""

    @classmethod
    def of(cls, cell: Cell, task: Task, outputs: int, **own_fields: Any) -> Self:
        """A subclass with fields of its own passes them on to here."""
        return cls(task, outputs, cell.selection.loss, cell.source_sha256, **own_fields)

    def check_data(self, dataset: Dataset) -> None:
        """Raise ConfigError if the method cannot be fitted to this dataset."""
        self.encode(dataset.targets)

    def space(self, cell: Cell) -> Space:
        """The settings to search, by name. By default, the `space` of its [method] table."""
        return dict(sorted(cell.estimator.space.items())) if cell.estimator else {}

    @abstractmethod
    def start(self, fold: FoldData, settings: Settings, seed: int) -> StagedFit:
        """Begin a fit on the fold's training rows. `settings` has a value for each name of `space`,
        and all randomness must come from `seed`."""

    def shape(self, settings: Settings) -> Shape:
        given: dict[str, Any] = settings
        return Shape(given.get("shrinkage"), given.get("shrinkage"), given.get("leaves"))

    def max_rounds(self, cell: Cell, settings: Settings) -> int:
        return cell.search.max_rounds

    def rough(self, settings: Settings) -> Settings:
        """Settings for a cheaper fit that ranks much as the full one would."""
        return settings

    def import_code(self) -> None:  # noqa: B027
        """Called before the clock starts, so that no fit is charged for loading a library."""

    def spec(self, settings: Settings, seed: int, rounds: int) -> FitSpec | None:
        """The same fit as one of our estimators makes it, if one can."""
        return None

    def advice(self, failure: Failure) -> str:
        """The end of the message when every fit has diverged, or a worker keeps dying."""
        return ""

    @property
    def standard_settings(self) -> Settings:
        """Where a search begins. A setting that is not named here begins in mid range."""
        return START_FROM

    @property
    def steady_shrinkage(self) -> float:
        """The largest shrinkage at which a round does not overshoot."""
        return 1.0

    @property
    def library(self) -> str:
        """The back end that grows its trees, or nothing if it is the same under every one."""
        return ""

    @property
    def gives_probabilities(self) -> bool:
        return True

    @property
    def identity(self) -> dict[str, Any]:
        named = {each.name: getattr(self, each.name) for each in fields(self)}
        return {"kind": f"{type(self).__module__}.{type(self).__qualname__}"} | named

    @cached_property
    def loss(self) -> Loss:
        if self.loss_name is None:
            return LOSS_FOR_TASK[self.task]
        return FitSpec(loss=_find_loss(self.loss_name)).loss_for(self.task)

    def __getstate__(self) -> dict[str, Any]:
        # A user's loss may hold what cannot be pickled, so each process builds its own.
        return {name: value for name, value in vars(self).items() if name != "loss"}

    @property
    def loss_metric(self) -> str:
        """The metric that falls as the loss does. A user's loss is its own metric, unless
        it has a link of its own: other methods' scores could not be put into its terms."""
        if is_import_path(self.loss_name) and self._has_usual_link:
            return str(self.loss_name)
        name, at, number = (self.loss_name or "").partition("@")
        if name in _METRIC_OF_LOSS:
            return _METRIC_OF_LOSS[name] + at + number
        return "rmse" if self.task == "regression" else "log_loss"

    def encode(self, targets: Array) -> Array:
        """Y, (n, d), from targets as a fold holds them: classes become one-hot."""
        return self.loss.encode(targets, self.outputs)

    def scores_from(self, predictions: Array) -> Array:
        """Scores, from (n, d) values or probabilities; for two classes, the second one's."""
        if self.task == "regression":
            return predictions
        logs = np.log(np.maximum(predictions, SMALLEST_PROBABILITY))
        if self.task == "multiclass":
            return logs
        return logs - np.log(np.maximum(1 - predictions, SMALLEST_PROBABILITY))

    def scores_from_raw(self, raw: Array) -> Array:
        """Scores, from the loss's own, which differ where it has another link than the task's."""
        return raw if self._has_usual_link else self.scores_from(self.loss.link(raw))

    @property
    def _has_usual_link(self) -> bool:
        return type(self.loss).link is type(LOSS_FOR_TASK[self.task]).link

    def constant_fit(self, fold: FoldData) -> StagedFit:
        best = self.loss.best_constant(self.encode(fold.targets), fold.weights)
        scores = self.scores_from_raw(best[np.newaxis])
        return FinishedFit(scores.repeat(fold.held_out_rows, axis=0), partial(_for_each, scores))


class Constant(Method):
    """The floor: every row gets the training prior or mean."""

    def start(self, fold: FoldData, settings: Settings, seed: int) -> StagedFit:
        return self.constant_fit(fold)


def is_method_class(named: object) -> bool:
    """What else a user names as an `estimator` must build a scikit-learn-compatible model."""
    return isinstance(named, type) and issubclass(named, Method)


def _for_each(scores: Array, rows: Values) -> Array:
    return scores.repeat(len(rows), axis=0)


def _find_loss(name: str) -> Loss:
    """A name such as "poisson" or "quantile@0.9", or the import path of a Loss or of its class."""
    if is_import_path(name):
        found = resolve_name(name)
        try:
            loss = found() if isinstance(found, type) else found
        except (Exception, SystemExit) as error:  # the user's class may raise anything
            raise ConfigError(
                f"cannot build the loss {name!r} with no arguments: {type(error).__name__}: {error}"
            ) from error
        if not isinstance(loss, Loss):
            raise ConfigError(f"the loss {name!r} is not a harness.boosting.losses.Loss")
        return loss
    kind, *numbers = name.split("@")
    check_known([kind], LOSSES, "unknown loss")
    try:
        options = [float(number) for number in numbers]
        return LOSSES[kind](*options)
    except ConfigError:
        raise
    except TypeError, ValueError:
        raise ConfigError(
            f"loss = {name!r}: only huber and quantile take a number, as in quantile@0.9"
        ) from None
