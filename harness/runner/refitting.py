"""One method, tuned and fitted on all of a dataset's rows, as a model to use."""

import pickle
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.config.cell import Cell
from harness.config.plan import FLOOR
from harness.config.search import Curves
from harness.config.space import Settings
from harness.data.splits import on_all_rows
from harness.errors import ConfigError, HarnessError, check_known
from harness.estimators import ModelFileError, fit_dataset
from harness.estimators.base import WideBoosting
from harness.estimators.storage import read_model_file
from harness.files import write_atomically
from harness.runner.replaying import Replay
from harness.runner.standalone import fit_standalone
from harness.runner.sweeping import SILENT, Observer, Sweeper, local_workers
from harness.runner.workspace import Job
from harness.sweep.driver import read_finished
from harness.sweep.problem import Problem
from harness.sweep.study import Study, make_studies

PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib")


@dataclass(frozen=True)
class Wanted:
    """Which model. What is left out is chosen from the results."""

    dataset: str | None = None
    backend: str | None = None
    method: str | None = None
    split: int | None = None
    """Take this outer split's recorded winner, in place of a new search."""
    save: Path | None = None


@dataclass(frozen=True)
class Refit:
    model: Any
    cell: Cell
    rows: int
    is_pickled: bool
    """Whether it was saved as a pickle, and not in our estimators' own format."""


def refit(job: Job, wanted: Wanted, jobs: int | None = None, observer: Observer = SILENT) -> Refit:
    if wanted.save:
        _refuse_other_file(wanted.save)
    replay = Replay(job)
    dataset = replay.dataset(wanted.dataset)
    cell = _choose_cell(replay, dataset.name, wanted)
    splitting = replay.results.manifest.datasets[dataset.name].splitting
    with replay.code.importable():
        replay.check_code(cell)
        problem = Problem(dataset, on_all_rows(dataset, splitting, cell.seed))
        [study] = make_studies(_for_tuning(cell), problem, "manifest.json")
        if wanted.split is None:
            settings, seed, rounds = _search(study, job, replay, jobs, observer)
        else:
            winner = replay.winner(cell, wanted.split)
            settings, seed, rounds = winner.settings, winner.seed, winner.rounds
        # A user's subclass of one of our methods inherits `spec`, however it changes the fit.
        if not cell.estimator and (spec := study.method.spec(settings, seed, rounds)):
            model: Any = fit_dataset(dataset, spec)
        else:
            model = fit_standalone(dataset, study.method, settings, seed, rounds, observer)
        is_pickled = wanted.save is not None and _save(model, wanted.save)
    return Refit(model, cell, len(dataset.targets), is_pickled)


def _choose_cell(replay: Replay, dataset: str, wanted: Wanted) -> Cell:
    """By default wb, or else the method that was compared first, on its best back end."""
    manifest, scores = replay.results.manifest, replay.results.scores
    cells = replay.cells(dataset)
    ran = dict.fromkeys(cell.method for cell in cells)
    preferred = ("wb", *(each.method for each in manifest.report.comparisons), *ran)
    method = wanted.method or next((m for m in preferred if m in ran and m != FLOOR), FLOOR)
    check_known([method], ran, f"{dataset} has no results for the method")
    by_backend = {cell.backend: cell for cell in cells if cell.method == method}
    if wanted.backend:
        check_known([wanted.backend], by_backend, f"{method} has no results on the back end")
        return by_backend[wanted.backend]
    metric = manifest.datasets[dataset].headline
    own = scores[(scores["dataset"] == dataset) & (scores["method"] == method)]
    means = own[own["metric"] == metric].groupby("backend")["value"].mean()
    ranked = means.sort_values(ascending=not manifest.metrics[metric].higher_is_better)
    return by_backend[next(iter(ranked.index), next(iter(by_backend)))]


def _for_tuning(cell: Cell) -> Cell:
    """There are no test rows to select on, and no report to draw curves in."""
    selection = cell.selection.updated({"select_on": "validation"}, "refit")
    return cell.model_copy(update={"selection": selection, "curves": Curves(shrinkage=())})


def _search(
    study: Study, job: Job, replay: Replay, jobs: int | None, observer: Observer
) -> tuple[Settings, int, int]:
    """The winner's settings, seed and rounds."""
    workers = local_workers(jobs, [study], observer)
    with job.workspace.checkpoint() as checkpoint:
        harvest = read_finished([study], checkpoint)
        with closing(Sweeper(checkpoint, replay.code, observer, workers)) as sweeper:
            sweeper.complete([study], harvest)
    if failure := harvest.failures.get(study.cell.name):
        raise HarnessError(f"{study.cell} failed: {failure}")
    result = harvest.results[study]
    return result.best.proposal.settings, result.best.proposal.seed, result.test.rounds


def _refuse_other_file(path: Path) -> None:
    """An earlier model may be replaced, but a slip must not cost the user's data."""
    if not path.is_file():
        return
    with path.open("rb") as file:
        if file.read(1) in (b"", pickle.PROTO):
            return
    try:
        read_model_file(path)
    except ModelFileError:
        raise ConfigError(f"{path} is not a model; save under another name, or delete it") from None


def _save(model: Any, path: Path) -> bool:
    """Returns whether the model had to be, or was asked to be, a pickle."""
    if isinstance(model, WideBoosting) and path.suffix not in PICKLE_SUFFIXES:
        with suppress(ModelFileError):  # a user's loss is code, which that format cannot hold
            model.save(path)
            return False
    try:
        write_atomically({path: pickle.dumps(model)})
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise HarnessError(f"the model cannot be pickled: {error}") from error
    return True
