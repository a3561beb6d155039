"""The default search: cheap scouts choose the other settings, and then shrinkage is swept.

A fit costs in proportion to 1 / λ, yet which tree size or beta is best hardly depends on λ. So the
scouts race at one large λ, as rough fits. The best then walks a ladder of shrinkages in full, on
every fold: down while that pays, and up with the trials that are left.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

from harness.config.space import Range, Settings, fixed, is_fixed
from harness.sweep.strategies.sampled import FOLDS_PER_RACE, Sampled
from harness.sweep.study import Study
from harness.sweep.trial import Proposal, Trial, leader_of

SCOUT_SHRINKAGE = 0.25
RUNGS = 4
RUNG_RATIO = 2.5
WORTH_DESCENDING = 0.05
"""The share of the loss that a rung must gain for the next below it to be tried. The loss is close
to linear in λ, so that one gains about 1 / RUNG_RATIO as much, at RUNG_RATIO times the cost."""


class Descent(Sampled):
    def __init__(self, study: Study) -> None:
        shrinkage = study.space["shrinkage"]
        assert isinstance(shrinkage, Range)
        self._low, self._high = float(shrinkage.low), float(shrinkage.high)
        scouting = min(SCOUT_SHRINKAGE, study.method.steady_shrinkage)
        self._first_shrinkage = self._within_range(scouting / RUNG_RATIO)
        space = study.space | {"shrinkage": fixed(self._within_range(scouting))}
        super().__init__(study, space)

        self._first_scout = len(study.first_trials)
        free = study.trials - self._first_scout
        scouts = free - min(RUNGS, math.ceil(free / 2))
        has_choice = scouts > 1 and not all(map(is_fixed, space.values()))
        self._first_rung = self._first_scout + (scouts if has_choice else 0)

    @classmethod
    def suits(cls, study: Study) -> bool:
        # Without equal_step a shrinkage is another step at every width, and none is fair to all.
        cell = study.cell
        is_searched = isinstance(study.space.get("shrinkage"), Range)
        has_steps = is_searched and bool(study.method.shape(study.standard_settings).shrinkage)
        return has_steps and cell.search.prune and cell.selection.equal_step

    def next_wave(self, done: Sequence[Trial]) -> list[Proposal]:
        if (number := len(done)) >= self.study.trials:
            return []
        scouts = done[self._first_scout : self._first_rung]
        if number < self._first_rung:
            return self.race(scouts, number, self._first_rung, is_rough=True)

        best = leader_of(scouts)
        settings = best.proposal.settings if best else self.study.standard_settings
        rung = Proposal(number, "descent", settings, self.study.fit_seed())
        shrinkage = self._next_shrinkage(done[self._first_rung :])
        return [replace(rung, settings=settings | {"shrinkage": shrinkage})] if shrinkage else []

    def expected_fits(self) -> Iterator[tuple[Proposal, float]]:
        study, folds = self.study, len(self.study.places)
        yield from ((proposal, folds) for proposal in self.given_trials())
        scout = study.standard_settings | self.sampler.fixed_settings
        scouts = self._first_rung - self._first_scout
        yield Proposal(0, "scout", scout, 0, is_rough=True), scouts * min(folds, FOLDS_PER_RACE)
        for rung in (0, -1, 1, 2)[: study.trials - self._first_rung]:
            shrinkage = self._within_range(self._first_shrinkage * RUNG_RATIO**rung)
            settings = study.standard_settings | {"shrinkage": shrinkage}
            yield Proposal(0, "descent", settings, 0), folds + (rung == -1)

    def _next_shrinkage(self, rungs: Sequence[Trial]) -> float | None:
        if not rungs:
            return self._first_shrinkage
        losses = {_shrinkage_of(rung.proposal.settings): rung.loss for rung in rungs}
        lowest, *higher = sorted(losses)
        above = min((losses[shrinkage] for shrinkage in higher), default=math.inf)
        is_paying = losses[lowest] + WORTH_DESCENDING * abs(losses[lowest]) <= above
        if is_paying and lowest > self._low:
            return self._within_range(lowest / RUNG_RATIO)
        if (highest := max(losses)) < self._high:
            return self._within_range(highest * RUNG_RATIO)
        return None

    def _within_range(self, shrinkage: float) -> float:
        return min(max(float(f"{shrinkage:.3g}"), self._low), self._high)


def _shrinkage_of(settings: Settings) -> float:
    return cast(float, settings["shrinkage"])
