"""The recorded trials as Optuna studies, for optuna-dashboard."""

import json

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy.exc import SQLAlchemyError

from harness.config.cell import Cell
from harness.config.space import Choice, Dimension, Range, Settings, Space, is_fixed
from harness.errors import ConfigError
from harness.methods import method_for
from harness.records.tables import CELL
from harness.runner.replaying import Replay
from harness.runner.sweeping import SILENT, Observer
from harness.runner.workspace import Job

_IS_ZERO = CategoricalDistribution((False, True))


def export(job: Job, url: str, observer: Observer = SILENT) -> int:
    """Returns how many studies were added to the storage at `url`."""
    replay = Replay(job)
    results, manifest = replay.results, replay.results.manifest
    cells = {record.cell.name: record.cell for record in manifest.cells}
    try:
        storage = optuna.storages.RDBStorage(url)
    except (SQLAlchemyError, ImportError) as error:
        raise ConfigError(f"--storage takes a URL such as sqlite:///studies.db: {error}") from error

    existing, added = set(optuna.get_all_study_names(storage)), 0
    for (*cell_name, split), trials in results.trials.groupby([*CELL, "split"]):
        cell = cells[tuple(cell_name)]
        if (name := f"{manifest.name} / {cell} / split {split}") in existing:
            observer.notice(f"{name} is already there, and is left as it is", "warning")
            continue
        space = _space(replay, cell, json.loads(trials["settings"].iloc[0]))
        # A scout's rough fit cannot win, so one that beat the winner must not be Optuna's best.
        ranked = trials.sort_values(["loss", "trial"])
        is_ahead = ~(ranked["trial"] == replay.winner(cell, split).rows["trial"].iloc[0]).cummax()
        trials = trials.assign(state=trials["state"].mask(is_ahead, "pruned"))
        optuna.create_study(storage=storage, study_name=name).add_trials(
            _frozen_trial(space, json.loads(row.settings), row.state, row.loss, int(row.folds))
            for row in trials.itertuples()
        )
        added += 1
    return added


def _space(replay: Replay, cell: Cell, settings: Settings) -> Space:
    """A user's code is imported only where the manifest does not hold the whole space."""
    if cell.estimator and cell.estimator.space.keys() == settings.keys():
        return cell.estimator.space
    dataset = replay.results.manifest.datasets[cell.dataset]
    with replay.code.importable():
        replay.check_code(cell)
        return method_for(cell, dataset.task, dataset.outputs).space(cell)


def _frozen_trial(
    space: Space, settings: Settings, state: str, loss: float, folds: int
) -> FrozenTrial:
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
