"""What the boosting loop asks of a library: bin the data, grow trees on gradients, predict."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.boosting.backends import BACKENDS
from harness.boosting.losses import Array
from harness.errors import ConfigError, check_known

Features = NDArray[np.float32]
Outputs = NDArray[np.floating]
Params = Mapping[str, Any]
Cuts = tuple[NDArray[np.intp], Array]
"""The feature and the threshold of every split in some trees."""


class NativeRound(NamedTuple):
    held_out_scores: Outputs
    predict: Callable[[Features], Any]
    """The library's function that gives the raw scores of any rows."""
    cuts: Callable[[], Cuts | None]


@dataclass(frozen=True)
class TreeSettings:
    """What a back end is told of a fit. `FitSpec.tree_settings` works it out."""

    shrinkage: float
    leaves: int
    row_sample: float = 1.0
    column_sample: float = 1.0
    seed: int = 0
    threads: int = 1
    params: Params = field(default_factory=dict)
    """The library's own, by canonical name. They win over the fields above."""
    penalty_scale: float = 1.0
    """Multiplies those of the library's default penalties that are in units of the hessian."""
    row_hessian: float = 1.0
    """What one row weighs at most: XGBoost's default for the lightest leaf."""
    leaf_rows: int = 20
    """LightGBM's default for the fewest rows in a leaf. A given `leaf_rows` is in `params`."""
    largest_step: float = 0.0
    """A bound on each leaf's value before shrinkage, or 0 for none."""
    target_scale: float = 1.0
    """What the target was divided by, so that penalties in `params` keep their meaning."""

    def for_hessian_scale(self, scale: float) -> TreeSettings:
        """The same default penalties, for a beta that multiplies the hessians by `scale`."""
        return replace(
            self,
            penalty_scale=self.penalty_scale * scale,
            largest_step=self.largest_step / scale**0.5,
        )


@dataclass(frozen=True, eq=False)
class Rowset:
    """The rows that a fit trains on, and those that it scores after every round."""

    train: Features
    categorical: Sequence[bool]
    held_out: Features | None = None

    @property
    def held_out_rows(self) -> int:
        return 0 if self.held_out is None else len(self.held_out)


class Forest(ABC):
    """Finished trees, q per round."""

    @abstractmethod
    def outputs(self, features: Features, rounds: range) -> Outputs:
        """The sum of those rounds' trees, (n, q)."""

    def outputs_by_round(self, features: Features, rounds: range) -> Outputs:
        """Each of those rounds' outputs, side by side: (n, rounds x q)."""
        return np.hstack([self.outputs(features, range(index, index + 1)) for index in rounds])

    @abstractmethod
    def contributions(self, features: Features, rounds: range) -> Outputs:
        """SHAP values of `outputs`, (n, features + 1, q), with the base value last."""

    @abstractmethod
    def gains(self) -> Array:
        """The total gain of each feature's splits."""

    @abstractmethod
    def cuts(self) -> Cuts | None:
        """None if the outputs depend on more than the side of each threshold that a row is on."""

    @abstractmethod
    def dump(self) -> dict[str, Any]:
        """JSON values from which `Backend.restore` rebuilds the forest."""


class Grower(ABC):
    """Trees being grown. The arrays that it returns may be overwritten by the next round."""

    cpu_seconds = 0.0

    def grow(self, gradient: Array, hessian: Array, weights: Array | None) -> None:
        """Add q trees, given (n, q) derivatives."""
        if weights is not None:
            gradient, hessian = gradient * weights[:, None], hessian * weights[:, None]
        with self._timed():
            self._grow(gradient, hessian)

    @contextmanager
    def _timed(self) -> Iterator[None]:
        started = time.thread_time()
        yield
        self.cpu_seconds += time.thread_time() - started

    @abstractmethod
    def _grow(self, gradient: Array, hessian: Array) -> None: ...

    @abstractmethod
    def train_outputs(self) -> Outputs: ...

    @abstractmethod
    def held_out_outputs(self) -> Outputs:
        """(0, q) if no rows are held out."""

    @abstractmethod
    def forest(self, rounds: int) -> Forest: ...


class Binned(ABC):
    """A rowset in the library's own format, built once and shared by any number of fits."""

    @abstractmethod
    def grower(self, width: int, settings: TreeSettings) -> Grower: ...


class Backend(ABC):
    """A library that grows trees. `BACKENDS` holds its names for our settings."""

    name: ClassVar[str]
    reserved: ClassVar[frozenset[str]] = frozenset()
    """Parameters that would change the model behind the loop's back, or reach outside it."""
    binning: ClassVar[frozenset[str]] = frozenset()
    """Parameters that are frozen into binned data."""
    target_powers: ClassVar[Mapping[str, int]] = {}
    """Parameters in units of the target to some power."""

    @property
    def own_settings(self) -> Mapping[str, str]:
        """Our settings, by the library's canonical names for them."""
        return {names[0]: ours for ours, names in BACKENDS[self.name].same.items()}

    @abstractmethod
    def aliases(self) -> Mapping[str, str]:
        """Every accepted parameter name, with its canonical name."""

    @abstractmethod
    def bin(self, rows: Rowset, params: Params, threads: int = 1) -> Binned: ...

    @abstractmethod
    def restore(self, dumped: Mapping[str, Any]) -> Forest: ...

    def native(
        self,
        rows: Rowset,
        labels: Array,
        loss: str,
        outputs: int,
        settings: TreeSettings,
        weights: Array | None = None,
    ) -> Iterator[NativeRound]:
        """Round after round of the library's own objective, for one target."""
        raise ConfigError(f"the {self.name} back end has no native objective")

    def canonical(self, params: Params) -> dict[str, Any]:
        """Checked and renamed, since the libraries ignore a misspelt or repeated parameter."""
        aliases, renamed = self.aliases(), {}
        check_known(params, aliases, f"{self.name} has no parameter")
        for given, value in params.items():
            if aliases[given] in self.reserved:
                raise ConfigError(f"the {self.name} parameter {given!r} is set by the harness")
            if aliases[given] in renamed:
                raise ConfigError(f"{self.name} gets {aliases[given]!r} twice, once as {given!r}")
            renamed[aliases[given]] = value
        return renamed

    def can_share_bins(self, params: Params) -> bool:
        """Whether a fit leaves binned data as it found it."""
        return True

    def default_penalties(self, settings: TreeSettings) -> dict[str, Any]:
        """The library's parameters that regularise a leaf, where `params` does not set them."""
        return {}

    def library_params(self, settings: TreeSettings) -> dict[str, Any]:
        """Our settings under the library's names, then the user's parameters on top."""
        ours = {theirs: getattr(settings, name) for theirs, name in self.own_settings.items()}
        rescaled = {
            name: settings.params[name] / settings.target_scale**power
            for name, power in self.target_powers.items()
            if name in settings.params
        }
        return self.default_penalties(settings) | ours | dict(settings.params) | rescaled


@dataclass(frozen=True)
class NoForest(Forest):
    """F is zero, so the model predicts its start."""

    width: int
    features: int

    def outputs(self, features: Features, rounds: range) -> Outputs:
        return np.zeros((len(features), self.width))

    def contributions(self, features: Features, rounds: range) -> Outputs:
        return np.zeros((len(features), self.features + 1, self.width))

    def gains(self) -> Array:
        return np.zeros(self.features)

    def cuts(self) -> Cuts:
        return np.zeros(0, np.intp), np.zeros(0)

    def dump(self) -> dict[str, Any]:
        return asdict(self)


@dataclass
class _NoGrower(Grower):
    rows: Rowset
    width: int

    def _grow(self, gradient: Array, hessian: Array) -> None:
        """There is nothing to split on."""

    def train_outputs(self) -> Outputs:
        return np.zeros((len(self.rows.train), self.width))

    def held_out_outputs(self) -> Outputs:
        return np.zeros((self.rows.held_out_rows, self.width))

    def forest(self, rounds: int) -> Forest:
        return NoForest(self.width, self.rows.train.shape[1])


@dataclass(frozen=True)
class Unsplittable(Binned):
    """The stand-in for any library when no feature can be split on."""

    rows: Rowset

    def grower(self, width: int, settings: TreeSettings) -> Grower:
        return _NoGrower(self.rows, width)
