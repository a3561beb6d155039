"""One search: a cell on one outer split, with everything that decides its result."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from harness.config.cell import Cell
from harness.config.space import Settings, Space, is_fixed
from harness.errors import ConfigError, did_you_mean
from harness.identity import derive_seed
from harness.methods import method_for
from harness.methods.base import Method
from harness.methods.trees import BETA_SETTINGS, TREE_SETTINGS, TreeMethod
from harness.sweep.metrics import loss_metric, metrics_for
from harness.sweep.problem import Place, Problem
from harness.sweep.step import Outcome, Returns, Step
from harness.sweep.stopping import Bound, curve_patience, search_patience
from harness.sweep.trial import Proposal, Trial


@dataclass(frozen=True)
class StudyResult:
    trials: list[Trial]
    winner: int
    test: Outcome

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
        return {
            "method": self.method.identity,
            "space": {name: dimension.model_dump() for name, dimension in self.space.items()},
            "search": self.cell.search.model_dump(mode="json") if self.space else None,
            "selection": self.cell.selection.model_dump(),
            "seed": self.seed,
            "folds": [place.identity for place in (*self.places, self.problem.place(self.split))],
            "blocks": self._needs_blocks,
        }

    @cached_property
    def seed(self) -> int:
        """From what is fitted, not from what it is called, so that variants differ only as told."""
        backend = self.method.backend if isinstance(self.method, TreeMethod) else ""
        return derive_seed(self.cell.seed, self.cell.base, backend, self.split)

    @property
    def selects_on_test(self) -> bool:
        return self.cell.selection.select_on == "test"

    @cached_property
    def places(self) -> list[Place]:
        """The folds that trials are scored on."""
        if self.selects_on_test:
            return [self.problem.place(self.split)]
        return self.problem.inner_places(self.split)

    @property
    def trials(self) -> int:
        """With nothing to search there is still B to choose, which takes one trial."""
        return 1 if all(map(is_fixed, self.space.values())) else self.cell.search.trials

    @cached_property
    def tune_on(self) -> str:
        metric, recorded = self.cell.selection.tune_on, metrics_for(self.method)
        if metric != "loss":
            return metric
        return loss if (loss := loss_metric(self.method.task)) in recorded else recorded[0]

    @cached_property
    def first_trials(self) -> list[Settings]:
        """Each without the settings that belong to other methods or back ends."""
        given = self.cell.search.first_trials if isinstance(self.method, TreeMethod) else ()
        return [{k: v for k, v in settings.items() if k in self.space} for settings in given]

    def trial_step(self, proposal: Proposal, fold: int, bound: Bound | None) -> Step:
        shrinkage = self.method.shape(proposal.settings).shrinkage
        sampled = self.method.samples(proposal.settings)
        return Step(
            self.places[fold],
            self.method,
            proposal.settings,
            proposal.seed,
            self.method.max_rounds(self.cell, proposal.settings),
            self.tune_on,
            search_patience(shrinkage, sampled)
            if shrinkage and self.cell.search.early_stopping
            else None,
            bound,
            "metrics" if self.selects_on_test else "loss",
        )

    def refit_step(self, settings: Settings, seed: int, rounds: int) -> Step:
        returns: Returns = "metrics and blocks" if self._needs_blocks else "metrics"
        place = self.problem.place(self.split)
        return Step(place, self.method, settings, seed, rounds, returns=returns)

    @property
    def curve_shrinkages(self) -> list[float]:
        drawn = self.method.draws_curves and self.split == 0
        return sorted(set(self.cell.curves.shrinkage)) if drawn else []

    def curve_step(self, winner: Proposal, shrinkage: float) -> Step:
        return Step(
            self.problem.place(self.split, inner=0),
            self.method,
            winner.settings | {"shrinkage": shrinkage},
            winner.seed,
            self.cell.curves.max_rounds,
            loss_metric(self.method.task),
            curve_patience(shrinkage),
            returns="curve",
        )

    @property
    def _needs_blocks(self) -> bool:
        splits = self.problem.splits
        several_rows = len(splits.outer[self.split].fold.held_out) > 1
        return splits.design == "fixed" and len(splits.outer) > 1 and several_rows


def make_studies(cell: Cell, problem: Problem, where: str) -> list[Study]:
    """One per outer split. Any mistake in the cell's settings shows here, before the first fit."""
    dataset = problem.dataset
    try:
        method = method_for(cell, dataset.task, dataset.outputs)
        space = method.space(cell)
        studies = [Study(cell, problem, s.index, method, space) for s in problem.splits.outer]
        _check_metric(studies[0])
        for settings in cell.search.first_trials if isinstance(method, TreeMethod) else ():
            _check_first_trial(settings, cell, space)
    except ConfigError as error:
        raise ConfigError(f"{where}: {cell}: {error}") from None
    return studies


def _check_metric(study: Study) -> None:
    if study.tune_on not in (recorded := metrics_for(study.method)):
        raise ConfigError(
            f"cannot tune on {study.tune_on}; choose from loss, {', '.join(recorded)}"
        )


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
