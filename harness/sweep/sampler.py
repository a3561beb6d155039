"""Settings drawn at random at first and by Optuna's TPE later, as a pure function of a seed."""

import math
from collections.abc import Iterable, Sequence
from typing import cast

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from optuna.trial import FrozenTrial, TrialState

from harness.config.space import Choice, Range, Settings, Space, is_fixed
from harness.identity import derive_seed
from harness.sweep.trial import Trial

optuna.logging.set_verbosity(optuna.logging.ERROR)

RANDOM_DRAWS = 6
_NUDGE = 1e-11
"""TPE sorts the values that it is told, and numpy's order for equal ones depends on the processor.
So a range is told as a share of its length, which each trial moves by its own multiple of this."""


class Sampler:
    def __init__(self, space: Space, seed: int) -> None:
        self._space, self._seed = space, seed
        self._study = optuna.create_study(pruner=optuna.pruners.NopPruner())
        self._told = 0
        self._distributions: dict[str, BaseDistribution] = {
            name: CategoricalDistribution(each.choices)
            if isinstance(each, Choice)
            else FloatDistribution(0, 1)
            for name, each in space.items()
            if not is_fixed(each)
        }

    @property
    def fixed_settings(self) -> Settings:
        return {name: each.extremes[0] for name, each in self._space.items() if is_fixed(each)}

    def ask(self, done: Sequence[Trial], draws: Iterable[int]) -> list[Settings]:
        """The draws with these numbers. `done` begins with the trials of the previous call."""
        for trial in done[self._told :]:
            self._study.add_trial(self._as_told(trial))
        self._told = len(done)
        return [self._draw(n) if n < RANDOM_DRAWS else self._propose(n) for n in draws]

    def _as_told(self, trial: Trial) -> FrozenTrial:
        """A pruned trial counts as complete, since its loss is on the scale of the others.

        TPE would try a failed trial again, so a diverged one is told as pruned, which ranks last.
        """
        params = {name: trial.proposal.settings[name] for name in self._distributions}
        for name, dimension in self._space.items():
            if isinstance(dimension, Range):
                share = dimension.share_of(cast(float, params[name]))
                params[name] = share + math.copysign(_NUDGE * trial.proposal.number, 0.5 - share)
        diverged = trial.state == "diverged"
        return optuna.trial.create_trial(
            state=TrialState.PRUNED if diverged else TrialState.COMPLETE,
            value=None if diverged else trial.loss,
            params=params,
            distributions=self._distributions,
        )

    def _draw(self, number: int) -> Settings:
        """A Latin hypercube, seeded by each setting's name, so that methods with different spaces
        draw the same values for the settings that they share."""
        settings = {}
        for name, dimension in self._space.items():
            random = np.random.default_rng(derive_seed(self._seed, "draw", name))
            strata = random.permutation(RANDOM_DRAWS) + random.random(RANDOM_DRAWS)
            settings[name] = dimension.at(float(strata[number]) / RANDOM_DRAWS)
        return settings

    def _propose(self, number: int) -> Settings:
        # A fresh sampler each time: Optuna does not store its random state, so a resumed study
        # would go another way. The last two options are spelt out because their defaults changed.
        self._study.sampler = optuna.samplers.TPESampler(
            seed=derive_seed(self._seed, "sampler", number),
            n_startup_trials=1,
            multivariate=True,
            constant_liar=False,
        )
        asked = self._study.ask(self._distributions)
        self._study.tell(asked, state=TrialState.FAIL)  # ignored; `ask` adds the real one later
        drawn = self.fixed_settings | asked.params
        return {
            name: each.at(cast(float, drawn[name])) if isinstance(each, Range) else drawn[name]
            for name, each in self._space.items()
        }
