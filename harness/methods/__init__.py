"""A method is a search space plus a staged fit. Ours and users' share the interface."""

from harness.config.cell import Cell
from harness.data.dataset import Task
from harness.errors import check_known
from harness.methods.base import Method
from harness.methods.boosted import GradientBoosting, ParallelBoosting, WideBoosting
from harness.methods.constant import Constant
from harness.methods.estimator import Estimator
from harness.methods.native import Native

METHODS: dict[str, type[Method]] = {
    "gb": GradientBoosting,
    "wb": WideBoosting,
    "gb-parallel": ParallelBoosting,
    "native": Native,
    "constant": Constant,
}


def method_for(cell: Cell, task: Task, outputs: int) -> Method:
    if cell.estimator is not None:
        return Estimator.of(cell, task, outputs)
    check_known([cell.base], METHODS, "unknown method")
    return METHODS[cell.base].of(cell, task, outputs)
