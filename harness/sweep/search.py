"""The course of one search: a strategy proposes waves of trials, and each runs fold by fold.

A wave depends only on the waves before it, so nothing hangs on which fit finishes first.
"""

import asyncio
import math
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from statistics import fmean

import numpy as np

from harness.identity import canonical_json
from harness.sweep.step import Outcome, Step, StepError
from harness.sweep.stopping import Bound
from harness.sweep.strategies import strategy_for
from harness.sweep.study import Curve, Study, StudyResult
from harness.sweep.trial import Proposal, Trial, leader_of

Run = Callable[[Step], Awaitable[Outcome]]


async def search(study: Study, run: Run) -> StudyResult:
    """Run the trials, refit the winner, and draw the curves that go with it."""
    trials = await _run_trials(study, run)
    if (winner := leader_of(trial for trial in trials if not trial.proposal.is_rough)) is None:
        raise StepError(f"every trial diverged{study.method.advice('diverged')}")

    best, scored = winner.proposal, [winner]
    if study.is_grid:
        scored = [trial for trial in trials if trial.state == "complete"]
    curve_steps = study.curve_steps(best.settings, best.seed)
    refits, curves, widths = await asyncio.gather(
        asyncio.gather(*(_refit(study, trial, trial is winner, run) for trial in scored)),
        asyncio.gather(*map(run, curve_steps)),
        asyncio.gather(*(search(grid, run) for grid in study.width_grids)),
    )
    tests = {trial.proposal.number: refit for trial, refit in zip(scored, refits, strict=True)}
    if tests[best.number].ending == "diverged":
        raise StepError(f"the winner diverged when refitted{study.method.advice('diverged')}")
    return StudyResult(
        trials,
        best.number,
        tests[best.number],
        grid=tests if study.is_grid else {},
        curves=[
            Curve(step.settings, 1 + len(step.in_lockstep), fit)
            for step, fit in zip(curve_steps, curves, strict=True)
        ],
        widths=widths,
    )


async def _refit(study: Study, trial: Trial, is_winner: bool, run: Run) -> Outcome:
    if (fit := trial.folds[0]).scores is not None:
        return Outcome(
            "capped", math.nan, fit.rounds, fit.rounds, fit.trees_per_round, scores=fit.scores
        )
    step = study.refit_step(trial.proposal.settings, trial.proposal.seed, study.refit_rounds(trial))
    # Saving a large model and predicting with it afresh take a while, so one split stands for all.
    return await run(replace(step, measures_model=is_winner and study.split == 0))


async def _run_trials(study: Study, run: Run) -> list[Trial]:
    strategy = strategy_for(study)
    trials: list[Trial] = []
    first_runs: dict[str, asyncio.Task[Trial]] = {}
    while wave := strategy.propose(trials):
        async with asyncio.TaskGroup() as group:
            running = []
            for proposal in wave:
                key = canonical_json([proposal.settings, proposal.seed, proposal.is_rough])
                if key in first_runs:  # as is common in a small space
                    running.append(group.create_task(_repeat(proposal, first_runs[key])))
                    continue
                rival = None if proposal.rival is None else trials[proposal.rival]
                first_runs[key] = group.create_task(_run_trial(study, proposal, rival, run))
                running.append(first_runs[key])
        trials += [task.result() for task in running]
    return trials


async def _repeat(proposal: Proposal, original: asyncio.Task[Trial]) -> Trial:
    trial = await original
    free = {
        number: replace(fold, rounds_grown=0, cpu_seconds=0.0, tree_seconds=0.0)
        for number, fold in trial.folds.items()
    }
    return replace(trial, proposal=replace(proposal, stage="repeat"), folds=free)


async def _run_trial(study: Study, proposal: Proposal, rival: Trial | None, run: Run) -> Trial:
    count = len(study.places)
    if rival is None:
        steps = [study.trial_step(proposal, number) for number in range(count)]
        return _conclude(proposal, dict(enumerate(await asyncio.gather(*map(run, steps)))))

    # Each race opens on another fold, so that no leader is kept by its luck on one.
    folds: dict[int, Outcome] = {}
    for number in ((proposal.number + turn) % count for turn in range(count)):
        to_match = rival.folds[number].loss - _lag(folds, rival)
        bound = _bound(study, proposal, rival, number, to_match)
        fold = folds[number] = await run(study.trial_step(proposal, number, bound))
        if fold.ending == "diverged":
            break
        if fold.ending == "hopeless" or (fold.loss >= to_match and len(folds) < count):
            estimate = rival.loss + _lag(folds, rival) / len(folds)
            return replace(_conclude(proposal, folds), state="pruned", loss=estimate)
    return _conclude(proposal, folds)


def _lag(folds: Mapping[int, Outcome], rival: Trial) -> float:
    """How far behind a trial is, summed over the folds that it has run."""
    return sum(fold.loss - rival.folds[number].loss for number, fold in folds.items())


def _bound(study: Study, proposal: Proposal, rival: Trial, fold: int, loss: float) -> Bound | None:
    ours, theirs = (study.method.shape(p.settings).shrinkage for p in (proposal, rival.proposal))
    if not (ours and theirs) or study.tune_on != study.method.loss_metric:
        return None  # only the loss falls smoothly enough to extrapolate
    return Bound(loss, expected_rounds=math.ceil(rival.folds[fold].rounds * theirs / ours))


def _conclude(proposal: Proposal, folds: Mapping[int, Outcome]) -> Trial:
    """B is the mean of the folds' best rounds, and every fold is judged there.

    Each fold's own least loss would flatter a ragged curve, and so a large shrinkage. A fold that
    stopped before B counts with its last loss.
    """
    summaries = {number: replace(fold, curve=[]) for number, fold in folds.items()}
    if any(fold.ending == "diverged" for fold in folds.values()):
        return Trial(proposal, "diverged", summaries, math.inf, 0)
    rounds = round(fmean(fold.rounds for fold in folds.values()))
    loss = fmean(np.interp(rounds, *np.array(fold.curve).T) for fold in folds.values())
    return Trial(proposal, "complete", summaries, loss, rounds)
