"""From a plan to studies. Every mistake in the configuration surfaces here, before any fit."""

from dataclasses import dataclass, field

import psutil

from harness.boosting.backends import BACKENDS
from harness.config.cell import Cell
from harness.config.plan import Plan
from harness.config.search import is_import_path
from harness.config.splitting import Splitting
from harness.data.dataset import Dataset
from harness.data.loading import load_datasets
from harness.data.splits import inner_folds_for, make_splits
from harness.errors import ConfigError, DataError, check_known
from harness.methods import METHODS
from harness.methods.user_code import UserCode
from harness.records.manifest import DatasetRecord
from harness.records.provenance import describe_dataset
from harness.runner.sweeping import SILENT, Observer
from harness.sweep.cost import workers_that_fit
from harness.sweep.metrics import find_metric
from harness.sweep.problem import Problem
from harness.sweep.study import Study, make_studies

MOST_SEARCHES, MOST_FITS = 10_000, 1_000_000
"""For one cell."""


@dataclass
class Work:
    plan: Plan
    code: UserCode
    datasets: dict[str, DatasetRecord] = field(default_factory=dict)
    missing: dict[str, DataError] = field(default_factory=dict)
    _studies: dict[str, list[Study]] = field(default_factory=dict)

    @property
    def studies(self) -> list[Study]:
        return [study for studies in self._studies.values() for study in studies]

    @property
    def cells(self) -> list[Cell]:
        return [study.cell for study in self.studies if study.split == 0]

    def add(self, dataset: Dataset, *, check_memory: bool) -> None:
        """Under `precision` it begins with one repeat."""
        splitting = self.plan.splitting(dataset.name)
        cells = [self.code.stamped(cell) for cell in self.plan.cells(dataset.name)]
        _check_size(dataset, splitting, max(cell.search.trials for cell in cells))
        studies, record = self._split(
            dataset, cells, 1 if splitting.precision else splitting.repeats
        )
        for study in (study for study in studies if study.split == 0):
            _check_size(dataset, splitting, study.trials)  # a grid's are known only now
            _check_own_keys(self.plan, study)
            if check_memory:
                workers_that_fit(study)
            if metric := self.plan.experiment.report.metric:
                find_metric(metric, study.method)
        self._studies[dataset.name], self.datasets[dataset.name] = studies, record

    def set_repeats(self, name: str, repeats: int) -> None:
        """The earlier repeats keep their splits, and so their fits."""
        cells = [cell for cell in self.cells if cell.dataset == name]
        dataset = self._studies[name][0].problem.dataset
        self._studies[name], self.datasets[name] = self._split(dataset, cells, repeats)

    def _split(
        self, dataset: Dataset, cells: list[Cell], repeats: int
    ) -> tuple[list[Study], DatasetRecord]:
        plan, splitting = self.plan, self.plan.splitting(dataset.name)
        in_use = splitting.model_copy(update={"repeats": repeats})
        problem = Problem(dataset, make_splits(dataset, in_use, plan.seed))
        studies = [study for cell in cells for study in make_studies(cell, problem, plan.where)]
        # Studies that share a back end and a split share binned folds, so they run together.
        studies.sort(key=lambda study: (study.cell.backend, study.split))
        entry = plan.entry(dataset.name)
        assert entry is not None
        return studies, describe_dataset(problem, entry, splitting)


def prepare(
    plan: Plan, *, check_memory: bool, observer: Observer = SILENT, code: UserCode | None = None
) -> Work:
    _check_names(plan)
    work = Work(plan, code or UserCode(plan.folder))
    if is_import_path(metric := plan.experiment.report.metric or ""):
        work.code.revision(metric)
    for name, loaded in load_datasets(plan.entries):
        try:
            if isinstance(loaded, DataError):
                raise loaded
            work.add(loaded, check_memory=check_memory)
        except DataError as error:
            work.missing[name] = error
            observer.notice(f"{name}: {error}", "failure")
            continue
        for note in work.datasets[name].notes:
            observer.notice(f"{name}: {note}", "detail")
        for caution in work.datasets[name].cautions:
            observer.notice(f"{name}: {caution}", "warning")
    return work


def _check_names(plan: Plan) -> None:
    """A misspelt name in a rule or a comparison would match nothing, in silence."""
    experiment, where = plan.experiment, plan.where
    for name in experiment.method.keys() & METHODS.keys():
        raise ConfigError(f"{where}: [method.{name}] takes a built-in name; choose another")
    methods = [
        *(name for dataset in plan.entries for name in plan.methods(dataset)),
        *(name for rule in plan.rules for name in rule.methods),
        *(name for pair in experiment.report.comparisons for name in (pair.method, pair.baseline)),
    ]
    backends = [
        *(name for dataset in (*plan.entries, *plan.overrides) for name in plan.backends(dataset)),
        *(name for rule in plan.rules for name in rule.backends),
    ]
    check_known(methods, [*METHODS, *experiment.method], f"{where}: unknown method")
    check_known(backends, BACKENDS, f"{where}: unknown back end")


def _check_own_keys(plan: Plan, study: Study) -> None:
    changes = plan.method_changes.get(study.cell.method)
    if changes and (ignored := sorted(changes.search.keys() & study.method.ignored_keys)):
        raise ConfigError(
            f"{changes.where}: {ignored[0]} has no effect on an estimator; give its own "
            "parameters in `space`"
        )


def _check_size(dataset: Dataset, splitting: Splitting, trials: int) -> None:
    """From the counts alone, since merely drawing a million splits would take long."""
    folds = len(dataset.fixed_splits) or (1 if splitting.holdout else splitting.outer_folds)
    are_repeated = folds == 1 or not (dataset.fixed_splits or dataset.time is not None)
    repeats = splitting.repeats if are_repeated else 1
    rows = min(len(dataset.targets), splitting.max_rows or len(dataset.targets))
    inner = splitting.inner_folds or inner_folds_for(rows)
    searches, product = folds * repeats, f"{folds:,} folds x {repeats:,} repeats"
    if (fits := searches * trials * inner) > MOST_FITS:
        raise DataError(
            f"{product} x {trials:,} trials x {inner:,} inner folds is {fits:,} fits for one "
            f"method, and the limit is {MOST_FITS:,}; lower one of them"
        )
    if searches > MOST_SEARCHES:
        raise DataError(
            f"{product} is {searches:,} searches for one method, and the limit is "
            f"{MOST_SEARCHES:,}; lower one of them"
        )
    if (needed := 8 * rows * searches * (inner + 1)) > psutil.virtual_memory().available:
        raise DataError(
            f"the row numbers of {product} x {inner:,} inner folds take {needed / 2**30:,.1f} GiB, "
            "which is more memory than is free; lower one of them, or set max_rows"
        )
