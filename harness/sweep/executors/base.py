"""What the driver asks of any set of workers."""

from typing import Protocol

from harness.sweep.problem import Problem
from harness.sweep.step import Outcome, Step


class WorkerLostError(Exception):
    """The process that ran a step died. The step itself may be blameless."""


class Executor(Protocol):
    @property
    def workers(self) -> int: ...

    async def run(self, step: Step, problem: Problem) -> Outcome:
        """Raises what the step raised, or WorkerLostError. `problem` is sent only once."""

    def close(self) -> None:
        """Stop at once, without waiting for steps in flight."""
