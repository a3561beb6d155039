"""What the driver asks of any set of workers."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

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


def run_to_end[ResultT](coroutine: Coroutine[Any, Any, ResultT]) -> ResultT:
    """Like asyncio.run, but in a thread of its own, since a notebook's has a loop running."""
    runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    loop = runner.get_loop()
    task = loop.create_task(coroutine)
    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(loop.run_until_complete, task).result()
        finally:
            loop.call_soon_threadsafe(task.cancel)  # after Ctrl-C it is still running
            thread.submit(runner.close)
