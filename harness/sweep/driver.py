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


@dataclass
class Harvest:
    results: dict[Study, StudyResult] = field(default_factory=dict)
    curves: dict[Study, dict[float, Outcome]] = field(default_factory=dict)
    failures: dict[CellName, str] = field(default_factory=dict)

    def is_missing(self, study: Study) -> bool:
        return study not in self.curves


def read_finished(studies: Sequence[Study], checkpoint: Checkpoint) -> Harvest:
    """What the checkpoint already holds."""
    harvest = Harvest()
    for study in studies:
        if (result := checkpoint.get(study.identity, StudyResult)) is None:
            continue
        steps = _curve_steps(study, result)
        found = {key: checkpoint.get(step.identity, Outcome) for key, step in steps.items()}
        if None not in found.values():
            harvest.results[study] = result
            harvest.curves[study] = {key: curve for key, curve in found.items() if curve}
    return harvest


async def run_step_safely(step: Step, problem: Problem, executor: Executor) -> Outcome:
    for _ in range(ATTEMPTS):
        try:
            return await executor.run(step, problem)
        except (WorkerLostError, MemoryError):
            continue
    raise StepError(
        f"its worker died {ATTEMPTS} times; if memory ran out, lower --jobs or max_rows"
    )


@dataclass
class Driver:
    checkpoint: Checkpoint
    executor: Executor
    harvest: Harvest
    on_progress: Callable[[Study, int], None]
    """Told how many more of a study's trials and curves are done."""

    def run(self, studies: Sequence[Study]) -> None:
        try:
            asyncio.run(self._run_all(studies))
        except ExceptionGroup as group:
            raise _first(group) from None

    async def _run_all(self, studies: Sequence[Study]) -> None:
        # Few studies at a time and in order, so that workers keep their binned folds. The workers
        # are counted anew each time, since a cluster's may join late.
        active: set[asyncio.Task[None]] = set()
        async with asyncio.TaskGroup() as group:
            for study in studies:
                while len(active) > self.executor.workers:
                    _, active = await asyncio.wait(active, return_when=asyncio.FIRST_COMPLETED)
                active.add(group.create_task(self._run_one(study)))

    async def _run_one(self, study: Study) -> None:
        if study.cell.name in self.harvest.failures:
            return
        try:
            result = await self._search(study)
            steps = _curve_steps(study, result)
            curves = await asyncio.gather(*(self._curve(study, step) for step in steps.values()))
        except* StepError as group:
            self.harvest.failures.setdefault(study.cell.name, str(_first(group)))
        else:
            self.harvest.results[study] = result
            self.harvest.curves[study] = dict(zip(steps, curves, strict=True))

    async def _search(self, study: Study) -> StudyResult:
        from harness.sweep.search import search  # imports Optuna, which a finished run does without

        if (result := self.checkpoint.get(study.identity, StudyResult)) is None:
            run = partial(self._step, study.problem)
            result = await search(study, run, partial(self.on_progress, study, 1))
            self.checkpoint.put(study.identity, result)
        else:
            self.on_progress(study, study.trials)
        return result

    async def _curve(self, study: Study, step: Step) -> Outcome:
        outcome = await self._step(study.problem, step)
        self.on_progress(study, 1)
        return outcome

    async def _step(self, problem: Problem, step: Step) -> Outcome:
        identity = step.identity
        if (outcome := self.checkpoint.get(identity, Outcome)) is None:
            outcome = await run_step_safely(step, problem, self.executor)
            self.checkpoint.put(identity, outcome)
        return outcome


def _curve_steps(study: Study, result: StudyResult) -> dict[float, Step]:
    winner = result.best.proposal
    return {shrinkage: study.curve_step(winner, shrinkage) for shrinkage in study.curve_shrinkages}


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
