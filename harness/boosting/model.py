"""A finished model."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harness.boosting.backends.base import Features, Forest
from harness.boosting.beta import Beta
from harness.boosting.losses import Array


@dataclass(frozen=True, eq=False)
class Readout:
    """Raw scores are start + (F beta) scale; the scale undoes a standardised target."""

    start: Array
    scale: Array

    def scores(self, tree_outputs: NDArray[np.floating], beta: Beta) -> Array:
        return self.start + beta.mix(tree_outputs) * self.scale


@dataclass(frozen=True, eq=False)
class Model:
    forest: Forest
    beta_by_round: tuple[Beta, ...]
    """One object repeated, unless beta was learned."""
    readout: Readout

    @property
    def rounds(self) -> int:
        return len(self.beta_by_round)

    @property
    def beta(self) -> Beta:
        return self.beta_by_round[-1]

    def embed(self, features: Features) -> NDArray[np.floating]:
        """F(X), (n, q)."""
        return self.forest.outputs(features, range(self.rounds))

    def scores(self, features: Features) -> Array:
        return self.readout.scores(self.embed(features), self.beta)

    def staged_scores(self, features: Features) -> Iterator[Array]:
        tree_outputs = np.zeros((len(features), self.beta.width))
        for index, beta in enumerate(self.beta_by_round):
            tree_outputs += self.forest.outputs(features, range(index, index + 1))
            yield self.readout.scores(tree_outputs, beta)

    def contributions(self, features: Features) -> Array:
        """SHAP values, (n, features + 1, d). The last is the base value; they sum to the scores."""
        values = self.forest.contributions(features) @ self.beta.matrix * self.readout.scale
        values[:, -1] += self.readout.start
        return values
