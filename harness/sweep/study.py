"""One search: a cell on one outer split, with everything that decides its result."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import Any

from harness.config.cell import Cell
from harness.config.search import Curves, Search
from harness.config.space import Settings, Space, is_fixed, listed_values, value_near
from harness.errors import ConfigError, did_you_mean
from harness.identity import derive_seed
from harness.methods import method_for
from harness.methods.base import Method
from harness.methods.trees import BETA_SETTINGS, TREE_SETTINGS
from harness.sweep.metrics import find_metric, recorded_metrics
from harness.sweep.problem import Place, Problem
from harness.sweep.step import Outcome, Step
from harness.sweep.stopping import Bound, curve_patience, search_patience
from harness.sweep.trial import Proposal, Trial

ROUGH_ROWS, ROUGH_SHARE = 4000, 0.2
"""A rough fit sees this many rows, or this share of them if that is more."""
ROUGH_DISTANCE = 60
"""In shrinkage x rounds. Settings that only creep on past this would cost too much in full."""
FEWEST_CURVE_FOLDS = 3
WIDTH_SHRINKAGE = 0.2
"""Of the fits behind `[curves] width_ratio`, whose other settings are the standard ones."""


@dataclass(frozen=True)
class Curve:
    settings: Settings
    folds: int
    outcome: Outcome


@dataclass(frozen=True)
class StudyResult:
    trials: list[Trial]
    winner: int
    test: Outcome
    """The winner's refit on all the training rows."""
    grid: dict[int, Outcome] = field(default_factory=dict)
    """In a grid, the refit of each trial that did not diverge, by its number."""
    curves: list[Curve] = field(default_factory=list)
    widths: list[StudyResult] = field(default_factory=list)
    """Of the study's `width_grids`, in order."""

    @property
    def best(self) -> Trial:
        return self.trials[self.winner]


@dataclass(frozen=True, eq=False)
class Study:
    cell: Cell
    problem: Problem
    split: int
    method: Method
    space: Space

    @property
    def identity(self) -> dict[str, Any]:
        places = (*self.places, self.problem.place(self.split))
        return {
            "method": self.method.identity,
            "space": {name: dimension.model_dump() for name, dimension in self.space.items()},
            "search": self.cell.search.model_dump(mode="json"),
            "selection": self.cell.selection.model_dump(),
            "seed": self.seed,
            "folds": [place.identity for place in places],
            "curves": [step.identity for step in self.curve_steps(self.standard_settings, 0)],
            "widths": [grid.identity for grid in self.width_grids],
        }

    @cached_property
    def seed(self) -> int:
        """Shared by the methods on one back end and split, so that they differ only as told.

        It comes from the training targets, not from the dataset's name or its test rows.
        """
        train = self.problem.fold(self.problem.place(self.split)).train
        targets = hashlib.sha256(self.problem.dataset.targets[train].tobytes()).hexdigest()
        return derive_seed(self.cell.seed, self.method.library, self.split, targets)

    def fit_seed(self, number: int = 0) -> int:
        return derive_seed(self.seed, "fit", number)

    @property
    def selects_on_test(self) -> bool:
        return self.cell.selection.select_on == "test"

    @property
    def needs_no_refit(self) -> bool:
        """It would repeat the only trial. Beside many trials it costs too little to matter."""
        return self.selects_on_test and self.trials == 1

    @property
    def is_grid(self) -> bool:
        return self.cell.search.sampler == "grid" and bool(self.space)

    @cached_property
    def places(self) -> list[Place]:
        """The folds that trials are scored on."""
        if self.selects_on_test:
            return [self.problem.place(self.split)]
        return self.problem.inner_places(self.split)

    @property
    def trials(self) -> int:
        """At most. With nothing to search there is still B to choose, which takes one trial."""
        if self.is_grid:
            return math.prod(len(listed_values(dimension)) for dimension in self.space.values())
        return 1 if all(map(is_fixed, self.space.values())) else self.cell.search.trials

    @cached_property
    def tune_on(self) -> str:
        if (metric := self.cell.selection.tune_on) != "loss":
            return metric
        has_loss = find_metric(self.method.loss_metric, self.method).applies_to(self.method)
        return self.method.loss_metric if has_loss else "error"

    @cached_property
    def standard_settings(self) -> Settings:
        """The point of the space that is nearest to what does well on most data."""
        wanted = self.method.standard_settings
        return {name: value_near(each, wanted.get(name)) for name, each in self.space.items()}

    @cached_property
    def first_trials(self) -> list[Settings]:
        """Each without the settings that belong to other methods or back ends."""
        given = self.cell.search.first_trials if self.method.library else ()
        return [{k: v for k, v in settings.items() if k in self.space} for settings in given]

    def trial_step(self, proposal: Proposal, fold: int, bound: Bound | None = None) -> Step:
        method, settings, place = self.method, proposal.settings, self.places[fold]
        shrinkage = method.shape(settings).shrinkage
        rows, rounds = len(self.problem.fold(place).train), method.max_rounds(self.cell, settings)
        if proposal.is_rough and shrinkage:
            rounds = min(rounds, math.ceil(ROUGH_DISTANCE / shrinkage))
        return Step(
            place,
            method,
            method.rough(settings) if proposal.is_rough else settings,
            proposal.seed,
            rounds,
            self.tune_on,
            search_patience(shrinkage) if shrinkage and self.cell.search.early_stopping else None,
            bound,
            most_rows=max(ROUGH_ROWS, int(ROUGH_SHARE * rows)) if proposal.is_rough else None,
            keeps_scores=self.needs_no_refit,
        )

    def refit_rounds(self, trial: Trial) -> int:
        """A refit has more rows than the folds had, and so overfits later."""
        refit, *folds = (
            len(self.problem.fold(place).train)
            for place in (self.problem.place(self.split), *self.places)
        )
        rounds = round(trial.rounds * math.sqrt(refit / fmean(folds)))
        return min(rounds, self.method.max_rounds(self.cell, trial.proposal.settings))

    def refit_step(self, settings: Settings, seed: int, rounds: int) -> Step:
        return Step(self.problem.place(self.split), self.method, settings, seed, rounds)

    def curve_steps(self, settings: Settings, seed: int) -> list[Step]:
        """On the first split: `settings` at each shrinkage and tree size that [curves] lists."""
        if self.split or not self.method.draws_curves or "shrinkage" not in settings:
            return []
        curves, search = self.cell.curves, self.cell.search
        stops = search.early_stopping if curves.early_stopping is None else curves.early_stopping
        places = self.problem.inner_places(0)
        if len(places) == 1:
            splits = self.problem.splits.outer[:FEWEST_CURVE_FOLDS]
            places = [self.problem.place(split.index, inner=0) for split in splits]
        sizes: list[Settings] = [{"leaves": leaves} for leaves in sorted(set(curves.leaves))]
        return [
            Step(
                places[0],
                self.method,
                settings | size | {"shrinkage": shrinkage},
                seed,
                curves.max_rounds,
                self.method.loss_metric,
                curve_patience(shrinkage) if stops else None,
                in_lockstep=tuple(places[1:]),
                scores_training_rows=curves.training_loss,
            )
            for size in (sizes if sizes and "leaves" in settings else [{}])
            for shrinkage in sorted(set(curves.shrinkage))
        ]

    @cached_property
    def width_grids(self) -> list[Study]:
        """Beside wb's search: wb and gb-parallel at each width that [curves] lists."""
        ratios = self.cell.curves.width_ratio
        if not ratios or self.cell.method != "wb" or self.method.outputs == 1 or self.is_grid:
            return []
        shrinkage = min(WIDTH_SHRINKAGE, self.method.steady_shrinkage)
        keys = {"sampler": "grid", "shrinkage": shrinkage, "width_ratio": {"choices": ratios}}
        if (bins := self.space.get("max_bin")) and is_fixed(bins):
            keys[self.cell.backend] = {"max_bin": bins}
        search = Search.model_validate(keys | {"max_rounds": self.cell.search.max_rounds})
        shared = {"search": search.as_grid(), "curves": Curves(shrinkage=())}
        cells = (
            self.cell.model_copy(update=shared | {"method": name, "base": name})
            for name in ("wb", "gb-parallel")
        )
        return [_study(cell, self.problem, self.split) for cell in cells]


def _study(cell: Cell, problem: Problem, split: int) -> Study:
    method = method_for(cell, problem.dataset.task, problem.dataset.outputs)
    return Study(cell, problem, split, method, method.space(cell))


def make_studies(cell: Cell, problem: Problem, where: str) -> list[Study]:
    """One per outer split. Any mistake in the cell's settings shows here, before the first fit."""
    try:
        first = _study(cell, problem, 0)
        first.method.check_data(problem.dataset)
        _check_metric(first)
        for settings in cell.search.first_trials if first.method.library else ():
            _check_first_trial(settings, cell, first.space)
    except ConfigError as error:
        raise ConfigError(f"{where}: {cell}: {error}") from None
    return [replace(first, split=split.index) for split in problem.splits.outer]


def _check_metric(study: Study) -> None:
    if not find_metric(study.tune_on, study.method).applies_to(study.method):
        names = ", ".join(metric.name for metric in recorded_metrics(study.method))
        raise ConfigError(f"cannot tune on {study.tune_on}; choose from loss, {names}")


def _check_first_trial(settings: Mapping[str, Any], cell: Cell, space: Space) -> None:
    search = cell.search
    libraries = search.xgboost | search.lightgbm | search.sklearn
    elsewhere = {*TREE_SETTINGS, *BETA_SETTINGS, *libraries} - getattr(search, cell.backend).keys()
    for name, value in settings.items():
        if name not in space and name not in elsewhere:
            raise ConfigError(
                f"first_trials: unknown setting {name!r}; {did_you_mean(name, space)}"
            )
        if name in space and not space[name].allows(value):
            raise ConfigError(f"first_trials: {name} = {value!r} is outside the search space")
