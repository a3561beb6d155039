"""Beta, the (q, d) matrix that mixes q tree outputs into d raw scores."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from harness.errors import ConfigError

Array = NDArray[np.float64]
BetaFunction = Callable[[int, int, Generator], ArrayLike]
"""Draws a beta, given q, d and a seeded generator."""

NORMALISED_KINDS = ("In", "Rn")
NOISE_RANK = 1e-4
"""Unsampled wide trees are near copies; directions of F this faint are rounding, not signal."""


@dataclass(frozen=True, eq=False)
class Beta:
    matrix: Array

    @property
    def width(self) -> int:
        return self.matrix.shape[0]

    @property
    def outputs(self) -> int:
        return self.matrix.shape[1]

    @cached_property
    def is_identity(self) -> bool:
        return np.array_equal(self.matrix, np.eye(self.outputs))

    @cached_property
    def _squared(self) -> Array:
        return np.square(self.matrix)

    @property
    def mean_squared_row_norm(self) -> float:
        """The factor by which beta multiplies the trees' hessians, on average."""
        return float(self._squared.sum(axis=1).mean())

    def mix(self, tree_outputs: NDArray[np.floating]) -> Array:
        """F beta: (n, q) to (n, d)."""
        return self._times(tree_outputs, self.matrix)

    def pull_back(self, per_score: Array) -> Array:
        """A beta^T: (n, d) to (n, q)."""
        return self._times(per_score, self.matrix.T)

    def pull_back_squared(self, per_score: Array) -> Array:
        """A (beta^2)^T, squared entry by entry."""
        return self._times(per_score, self._squared.T)

    def _times(self, rows: NDArray[np.floating], matrix: Array) -> Array:
        if self.is_identity:
            return np.asfortranarray(rows, dtype=np.float64)
        if len(matrix) == 1:  # an outer product, at which BLAS is slow
            return (matrix.T * rows.T).T
        return (matrix.T @ rows.T).T  # transposed twice for a column-major result


def uniform(width: int, outputs: int, random: Generator) -> Array:
    return random.random((width, outputs))


def uniform_with_identity(width: int, outputs: int, random: Generator) -> Array:
    matrix, corner = uniform(width, outputs, random), min(width, outputs)
    matrix[:corner, :corner] = np.eye(corner)
    return matrix


def stacked_identities(width: int, outputs: int, random: Generator) -> Array:
    """q / d trees for each output in every round, with no mixing."""
    if width % outputs:
        raise ConfigError(f'beta="stacked" needs a multiple of d = {outputs} trees, not {width}')
    return np.tile(np.eye(outputs), (width // outputs, 1))


def _unit_column_sums(matrix: Array) -> Array:
    return matrix / matrix.sum(axis=0)


BETA_KINDS: dict[str, BetaFunction] = {
    "I": uniform_with_identity,
    "In": lambda *arguments: _unit_column_sums(uniform_with_identity(*arguments)),
    "R": uniform,
    "Rn": lambda *arguments: _unit_column_sums(uniform(*arguments)),
    "stacked": stacked_identities,
}
"""The betas that are drawn once. A fresh one is drawn every round, by `fresh_betas`."""


def draw_beta(kind: str | BetaFunction, width: int, outputs: int, seed: int) -> Beta:
    draw = BETA_KINDS[kind] if isinstance(kind, str) else kind
    beta = checked_beta(draw(width, outputs, np.random.default_rng(seed)), outputs)
    if beta.width != width:
        raise ConfigError(f"the beta function was asked for {width} rows, and gave {beta.width}")
    return beta


def checked_beta(given: object, outputs: int) -> Beta:
    wanted = f"beta must be a kind, or a finite array of shape (q, {outputs}) for this target"
    try:
        matrix = np.array(given, dtype=np.float64, order="C")
    except TypeError, ValueError:
        raise ConfigError(f"{wanted}, not {given!r}") from None
    if matrix.ndim != 2 or matrix.shape[1] != outputs:
        raise ConfigError(f"{wanted}; its shape is {matrix.shape}")
    if not (np.isfinite(matrix).all() and matrix.any()):
        raise ConfigError(f"{wanted}; it holds NaN, an infinity or nothing but zeros")
    return Beta(matrix)


def fresh_betas(width: int, outputs: int, seed: int, *, shift_invariant: bool) -> Iterator[Beta]:
    """A new R for each round, rescaled to the hessians of GB.

    Every row of R leans along (1, ..., 1). Softmax ignores that direction. Other losses would
    overshoot in it and crawl in the rest, so for them R is centred on 0.
    """
    centre = 0.0 if shift_invariant else 0.5
    random = np.random.default_rng(seed)
    while True:
        drawn = Beta(uniform(width, outputs, random) - centre)
        yield match_identity_scale(drawn, shift_invariant=shift_invariant)


def match_identity_scale(beta: Beta, *, shift_invariant: bool) -> Beta:
    """Rescale beta so that its trees see hessians of GB's size, and so meet the same penalties.

    Softmax ignores a constant added to a row, so there only the centred rows count.
    """

    def size(matrix: Array) -> float:
        centred = matrix - matrix.mean(axis=1, keepdims=True) if shift_invariant else matrix
        return Beta(centred).mean_squared_row_norm

    if not (own_size := size(beta.matrix)):
        raise ConfigError("each row of beta is constant, so it cannot change a class's probability")
    return Beta(beta.matrix * np.sqrt(size(np.eye(beta.outputs)) / own_size))


def learn_beta(
    beta: Beta, tree_outputs: NDArray[np.floating], newton_step: Array, shrinkage: float
) -> Beta:
    """Move beta by `shrinkage` times the least-squares D in F D = the Newton step on Z."""
    direction, *_ = np.linalg.lstsq(tree_outputs.astype(np.float64), newton_step, NOISE_RANK)
    return Beta(beta.matrix + shrinkage * direction)
