"""What the sweep asks of a method."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Protocol, Self

from harness.boosting.losses import LOSS_FOR_TASK, Array, Loss
from harness.config.cell import Cell
from harness.config.space import Settings, Space
from harness.data.dataset import Task
from harness.methods.fold import FoldData


@dataclass(frozen=True)
class Shape:
    """The model that some settings describe. A method without trees leaves it empty."""

    shrinkage: float | None = None
    tree_shrinkage: float | None = None
    leaves: int | None = None
    width: int | None = None
    beta: str | None = None


class StagedFit(Protocol):
    """A fit that can be scored after each round, so that B is read off a single one."""

    def grow_round(self) -> None: ...

    def held_out_scores(self) -> Array:
        """Raw scores, (n, d)."""

    @property
    def tree_seconds(self) -> float: ...


@dataclass(frozen=True)
class FinishedFit:
    """A method with a single stage."""

    scores: Array
    tree_seconds: float = 0.0

    def grow_round(self) -> None:
        """The work is already done."""

    def held_out_scores(self) -> Array:
        return self.scores


@dataclass(frozen=True)
class Method(ABC):
    """Its fields are all that decides a fit besides the data, the settings and the seed."""

    task: Task
    outputs: int

    draws_curves: ClassVar[bool] = False

    @classmethod
    def of(cls, cell: Cell, task: Task, outputs: int) -> Self:
        return cls(task, outputs)

    @property
    def loss(self) -> Loss:
        return LOSS_FOR_TASK[self.task]

    @property
    def identity(self) -> dict[str, Any]:
        return {"kind": type(self).__name__} | asdict(self)

    @property
    def gives_probabilities(self) -> bool:
        return True

    def import_code(self) -> None:  # noqa: B027
        """Called before the clock starts, so that no fit is charged for loading a library."""

    @abstractmethod
    def space(self, cell: Cell) -> Space: ...

    @abstractmethod
    def start(self, fold: FoldData, settings: Settings, seed: int) -> StagedFit: ...

    def shape(self, settings: Settings) -> Shape:
        return Shape()

    def samples(self, settings: Settings) -> bool:
        """Whether trees see random rows or columns."""
        return False

    def max_rounds(self, cell: Cell, settings: Settings) -> int:
        return 1
