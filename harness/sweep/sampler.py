"""Optuna's TPE as a pure function of a seed and the trials that it has been told of."""

from collections.abc import Mapping

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState

from harness.config.space import Choice, Dimension, Range, Settings, Space, Value, is_fixed
from harness.sweep.trial import Trial

optuna.logging.set_verbosity(optuna.logging.ERROR)

_IS_ZERO = CategoricalDistribution((False, True))


class Sampler:
    def __init__(self, space: Space) -> None:
        self._space = space
        self._study = optuna.create_study(pruner=optuna.pruners.NopPruner())
        self.told = 0

    def tell(self, trial: Trial) -> None:
        settings, folds = trial.proposal.settings, len(trial.folds)
        self._study.add_trial(frozen_trial(self._space, settings, trial.state, trial.loss, folds))
        self.told += 1

    def ask(self, seed: int, given: Mapping[str, Value]) -> Settings:
        """Settings for the whole space, of which `given` fixes some."""
        # A fresh sampler each time: Optuna does not store its random state, so a resumed study
        # would go another way. The two options are spelt out because their defaults have changed.
        self._study.sampler = optuna.samplers.TPESampler(
            seed=seed, multivariate=True, constant_liar=False
        )
        asked = self._study.ask()
        settings = {
            name: given[name] if name in given else _suggest(asked, name, dimension)
            for name, dimension in self._space.items()
        }
        self._study.tell(asked, state=TrialState.FAIL)  # ignored; `tell` adds the real one later
        return settings


def _suggest(trial: optuna.Trial, name: str, dimension: Dimension) -> Value:
    if isinstance(dimension, Choice):
        only = is_fixed(dimension)
        return dimension.choices[0] if only else trial.suggest_categorical(name, dimension.choices)
    if dimension.or_zero and trial.suggest_categorical(f"{name} is 0", _IS_ZERO.choices):
        return 0
    if dimension.whole:
        return trial.suggest_int(name, int(dimension.low), int(dimension.high), log=dimension.log)
    value = trial.suggest_float(name, dimension.low, dimension.high, log=dimension.log)
    # The last bits of exp and log differ between machines, and must not reach the results.
    return min(max(float(f"{value:.4g}"), dimension.low), dimension.high)


def frozen_trial(
    space: Space, settings: Settings, state: str, loss: float, folds: int
) -> FrozenTrial:
    """TPE ranks pruned trials by how far they got. It would ignore a failed one and try it again,
    so a diverged trial is told as pruned before its first fold, which ranks last."""
    params: Settings = {}
    distributions: dict[str, BaseDistribution] = {}
    for name, dimension in space.items():
        if isinstance(dimension, Range) and dimension.or_zero:
            params[f"{name} is 0"], distributions[f"{name} is 0"] = settings[name] == 0, _IS_ZERO
            if settings[name] == 0:
                continue
        if not is_fixed(dimension):
            params[name], distributions[name] = settings[name], _distribution(dimension)
    return optuna.trial.create_trial(
        state=TrialState.COMPLETE if state == "complete" else TrialState.PRUNED,
        value=loss if state == "complete" else None,
        params=params,
        distributions=distributions,
        intermediate_values={} if state == "diverged" else {folds: loss},
    )


def _distribution(dimension: Dimension) -> BaseDistribution:
    if isinstance(dimension, Choice):
        return CategoricalDistribution(dimension.choices)
    if dimension.whole:
        return IntDistribution(int(dimension.low), int(dimension.high), log=dimension.log)
    return FloatDistribution(dimension.low, dimension.high, log=dimension.log)
