"""Runs many studies at once, through the checkpoint. One cell's failure stops no other."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from harness.sweep.checkpoint import Checkpoint
from harness.sweep.executors.base import Executor, WorkerLostError
from harness.sweep.problem import Problem
from harness.sweep.step import Outcome, Step, StepError
from harness.sweep.study import Study, StudyResult

ATTEMPTS = 3

CellName = tuple[str, str, str]
OnProgress = Callable[[Study, float | None], None]
"""Told the CPU seconds of each of a study's fits as it ends, and then None as the study does."""


@dataclass
class Harvest:
    results: dict[Study, StudyResult] = field(default_factory=dict)
    failures: dict[CellName, str] = field(default_factory=dict)

    def is_missing(self, study: Study) -> bool:
        return study not in self.results


def read_finished(studies: Sequence[Study], checkpoint: Checkpoint) -> Harvest:
    """What the checkpoint already holds."""
    found = {study: checkpoint.get(study.identity, StudyResult) for study in studies}
    return Harvest({study: result for study, result in found.items() if result})


async def run_step_safely(step: Step, problem: Problem, executor: Executor) -> Outcome:
    for _ in range(ATTEMPTS):
        try:
            return await executor.run(step, problem)
        except WorkerLostError, MemoryError:
            continue
    raise StepError(f"its worker died {ATTEMPTS} times{step.method.advice('died')}")


@dataclass
class Driver:
    checkpoint: Checkpoint
    executor: Executor
    harvest: Harvest
    on_progress: OnProgress

    async def run(self, studies: Sequence[Study]) -> None:
        # Few studies at a time and in order, so that workers keep their binned folds. The workers
        # are counted anew each time, since a cluster's may join late.
        active: set[asyncio.Task[None]] = set()
        try:
            async with asyncio.TaskGroup() as group:
                for study in studies:
                    while len(active) > self.executor.workers:
                        _, active = await asyncio.wait(active, return_when=asyncio.FIRST_COMPLETED)
                    active.add(group.create_task(self._run_one(study)))
        except ExceptionGroup as errors:
            raise _first(errors) from None

    async def _run_one(self, study: Study) -> None:
        try:
            if study.cell.name not in self.harvest.failures:
                self.harvest.results[study] = await self._search(study)
        except* StepError as group:
            self.harvest.failures.setdefault(study.cell.name, str(_first(group)))
        self.on_progress(study, None)

    async def _search(self, study: Study) -> StudyResult:
        from harness.sweep.search import search  # imports Optuna, which a finished run does without

        identity = study.identity
        if (result := self.checkpoint.get(identity, StudyResult)) is None:
            result = await search(study, partial(self._step, study))
            self.checkpoint.put(identity, result)
        return result

    async def _step(self, study: Study, step: Step) -> Outcome:
        identity = step.identity
        if (outcome := self.checkpoint.get(identity, Outcome)) is None:
            outcome = await run_step_safely(step, study.problem, self.executor)
            self.checkpoint.put(identity, outcome)
        self.on_progress(study, outcome.cpu_seconds)
        return outcome


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
