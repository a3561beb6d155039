"""Beta, the (q, d) matrix that mixes q tree outputs into d raw scores."""

from dataclasses import dataclass
from functools import cached_property
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from harness.config.search import BetaKind
from harness.errors import check_known

Array = NDArray[np.float64]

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


def draw_beta(kind: str, width: int, outputs: int, seed: int) -> Beta:
    """R is uniform on (0, 1), and I has an identity in its top left corner.

    In and Rn then divide each column by its sum.
    """
    check_known([kind], get_args(BetaKind), "unknown beta kind")
    matrix = np.random.default_rng(seed).random((width, outputs))
    if kind.startswith("I"):
        corner = min(width, outputs)
        matrix[:corner, :corner] = np.eye(corner)
    if kind in NORMALISED_KINDS:
        matrix /= matrix.sum(axis=0)
    return Beta(matrix)


def stack_identities(copies: int, outputs: int) -> Beta:
    """GB for one copy; for more, that many trees per output and round, with no mixing."""
    return Beta(np.tile(np.eye(outputs), (copies, 1)))


def match_identity_scale(beta: Beta, *, shift_invariant: bool) -> Beta:
    """Rescale beta so that its trees see hessians of GB's size, and so meet the same penalties.

    Softmax ignores a constant added to a row, so there only the centred rows count.
    """

    def size(matrix: Array) -> float:
        centred = matrix - matrix.mean(axis=1, keepdims=True) if shift_invariant else matrix
        return Beta(centred).mean_squared_row_norm

    return Beta(beta.matrix * np.sqrt(size(np.eye(beta.outputs)) / size(beta.matrix)))


def learn_beta(
    beta: Beta, tree_outputs: NDArray[np.floating], newton_step: Array, shrinkage: float
) -> Beta:
    """Move beta by `shrinkage` times the least-squares D in F D = the Newton step on Z."""
    direction, *_ = np.linalg.lstsq(tree_outputs.astype(np.float64), newton_step, NOISE_RANK)
    return Beta(beta.matrix + shrinkage * direction)
