"""The course of one study: propose trials, race them fold by fold, refit the winner.

Trials overlap, yet nothing depends on which finishes first. Trial n is proposed from trials 0 to
n - LAG, and after its first fold it waits for trial n - 1 and races the best of 0 to n - 1.
"""

import asyncio
import math
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from harness.config.space import fixed
from harness.identity import canonical_json, derive_seed
from harness.methods.trees import TreeMethod
from harness.sweep.metrics import loss_metric
from harness.sweep.sampler import Sampler
from harness.sweep.schedule import Schedule, plan_schedule
from harness.sweep.step import Outcome, Step, StepError
from harness.sweep.stopping import Bound
from harness.sweep.study import Study, StudyResult
from harness.sweep.trial import Proposal, Stage, Trial, leader_of

LAG = 4
FOLDS_RACED_ALONE = 3
"""A trial still ahead after these is likely to finish, so its other folds run side by side."""

Run = Callable[[Step], Awaitable[Outcome]]


async def search(study: Study, run: Run, on_trial: Callable[[], None]) -> StudyResult:
    proposer = _Proposer(study)
    running: list[asyncio.Task[Trial]] = []
    async with asyncio.TaskGroup() as group:
        for number in range(study.trials):
            seen = [await trial for trial in running[: proposer.trials_seen_by(number)]]
            proposal = proposer.propose(number, seen)
            if (original := proposer.original_of(proposal)) is None:
                race = _race(study, proposal, leader_of(seen), running[:number], run)
            else:
                race = _repeat(proposal, running[original])
            running.append(group.create_task(race))
            running[-1].add_done_callback(lambda _: on_trial())
    trials = [trial.result() for trial in running]

    if (winner := leader_of(trials)) is None:
        raise StepError("every trial diverged; lower the shrinkage")
    proposal = winner.proposal
    if study.selects_on_test:
        test = replace(winner.folds[0], cpu_seconds=0.0, tree_seconds=0.0)
    else:
        test = await run(study.refit_step(proposal.settings, proposal.seed, winner.rounds))
    if test.ending == "diverged":
        raise StepError("the winner diverged when refitted; lower the shrinkage")
    return StudyResult(trials, proposal.number, test)


class _Proposer:
    """The user's first trials, then the sampler's, then under pruning the ladder of shrinkages."""

    def __init__(self, study: Study) -> None:
        self._study, space = study, study.space
        self._schedule = _schedule(study)
        self._ladder = self._schedule.ladder if self._schedule else ()
        self._sampled = study.trials - len(self._ladder)
        if self._schedule:
            space = space | {"shrinkage": fixed(self._schedule.scout_shrinkage)}
        self._sampler = Sampler(space)
        self._first_numbers: dict[str, int] = {}

    def original_of(self, proposal: Proposal) -> int | None:
        """The earlier trial with the same settings and seed, as is common in a small space."""
        key = canonical_json([proposal.settings, proposal.seed])
        first = self._first_numbers.setdefault(key, proposal.number)
        return None if first == proposal.number else first

    def trials_seen_by(self, number: int) -> int:
        lagged = max(0, number - LAG + 1)
        return lagged if number < self._sampled else max(lagged, self._sampled)

    def propose(self, number: int, seen: Sequence[Trial]) -> Proposal:
        study = self._study
        if number >= self._sampled:
            scouts = seen[: self._sampled]
            leader = (leader_of(scouts) or scouts[0]).proposal
            settings = leader.settings | {"shrinkage": self._ladder[number - self._sampled]}
            return Proposal(number, "descent", settings, leader.seed)

        for trial in seen[self._sampler.told :]:
            self._sampler.tell(trial)
        is_given = number < len(study.first_trials)
        given = study.first_trials[number] if is_given else {}
        settings = self._sampler.ask(derive_seed(study.seed, "sampler", number), given)
        stage: Stage = "given" if is_given else "scout" if self._schedule else "search"
        # Scouts share their random draws, so that a race between them is about their settings.
        seed = derive_seed(study.seed, "fit", 0 if stage == "scout" else number)
        return Proposal(number, stage, settings, seed)


def _schedule(study: Study) -> Schedule | None:
    # A raw shrinkage is another step at every width, so none would be fair to scout at.
    steps_alike = study.cell.selection.equal_step and isinstance(study.method, TreeMethod)
    if not (study.cell.search.prune and steps_alike):
        return None
    low_ends = {name: dimension.extremes[0] for name, dimension in study.space.items()}
    free_trials = study.trials - len(study.first_trials)
    return plan_schedule(study.space["shrinkage"], free_trials, study.method.samples(low_ends))


async def _repeat(proposal: Proposal, original: asyncio.Task[Trial]) -> Trial:
    trial = await original
    free = [replace(f, rounds_grown=0, cpu_seconds=0.0, tree_seconds=0.0) for f in trial.folds]
    return Trial(replace(proposal, stage="repeat"), trial.state, free)


async def _race(
    study: Study,
    proposal: Proposal,
    known_leader: Trial | None,
    earlier: Sequence[asyncio.Task[Trial]],
    run: Run,
) -> Trial:
    folds: list[Outcome] = []

    async def run_folds(count: int, rival: Trial | None) -> None:
        bound = _bound(study, proposal, folds, rival) if rival and count == 1 else None
        steps = [study.trial_step(proposal, len(folds) + i, bound) for i in range(count)]
        folds.extend(await asyncio.gather(*map(run, steps)))

    total = len(study.places)
    racing = study.cell.search.prune and proposal.stage != "given"
    await run_folds(*((1, known_leader) if racing else (total, None)))
    rival = leader_of([await trial for trial in earlier]) if racing else None
    while not any(fold.ending == "diverged" for fold in folds):
        if folds[-1].ending == "hopeless":
            return Trial(proposal, "pruned", folds)
        if len(folds) == total:
            return Trial(proposal, "complete", folds)
        if rival and _lead(folds, rival) <= 0:
            return Trial(proposal, "pruned", folds)
        alone = rival and len(folds) < FOLDS_RACED_ALONE
        await run_folds(1 if alone else total - len(folds), rival)
    return Trial(proposal, "diverged", folds)


def _lead(folds: Sequence[Outcome], rival: Trial) -> float:
    """How far ahead a trial is, summed over the folds that both have run."""
    return sum(theirs.loss - ours.loss for ours, theirs in zip(folds, rival.folds, strict=False))


def _bound(
    study: Study, proposal: Proposal, folds: Sequence[Outcome], rival: Trial
) -> Bound | None:
    ours, theirs = (study.method.shape(p.settings).shrinkage for p in (proposal, rival.proposal))
    if not (ours and theirs) or study.tune_on != loss_metric(study.method.task):
        return None  # only the loss falls smoothly enough to extrapolate
    to_match = rival.folds[len(folds)]
    return Bound(
        loss=to_match.loss + _lead(folds, rival),
        expected_rounds=math.ceil(to_match.rounds * theirs / ours),
        shortest_window=10 if study.method.samples(proposal.settings) else 3,
        retraces_leader=proposal.stage == "descent",
    )
