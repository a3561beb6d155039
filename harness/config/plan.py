"""An experiment, its datasets and the command line, resolved into cells."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from harness.config.cell import Cell, UserEstimator
from harness.config.datasets import (
    DatasetEntry,
    check_name,
    find_config,
    parse_entries,
    read_entries,
)
from harness.config.experiment import (
    Experiment,
    experiment_name,
    find_experiment,
    names_a_file,
    read_experiment,
)
from harness.config.overrides import CellRule, Changes, DatasetOverride, sort_keys
from harness.config.reading import Table, validate
from harness.config.search import Selection
from harness.config.splitting import Splitting
from harness.errors import ConfigError, check_known

FLOOR = "constant"
"""The method that every run includes."""

PartT = TypeVar("PartT", bound=Table)


@dataclass(frozen=True)
class Request:
    """The command line's changes to an experiment."""

    datasets: Sequence[str] | None = None
    backends: Sequence[str] | None = None
    methods: Sequence[str] | None = None
    trials: int | None = None
    seed: int | None = None

    @property
    def narrows(self) -> bool:
        return bool(self.datasets or self.backends or self.methods)


@dataclass(frozen=True)
class Plan:
    name: str
    path: Path
    experiment: Experiment
    request: Request
    known_entries: Mapping[str, DatasetEntry]
    """Every entry that could be asked for, with its overrides applied."""
    overrides: Mapping[str, DatasetOverride]
    method_changes: Mapping[str, Changes]
    rules: Sequence[CellRule]

    @property
    def folder(self) -> Path:
        return self.path.parent.absolute()

    @property
    def seed(self) -> int:
        return self.experiment.seed if self.request.seed is None else self.request.seed

    @property
    def backends(self) -> list[str]:
        return list(dict.fromkeys(self.request.backends or self.experiment.backends))

    @property
    def listed_datasets(self) -> Sequence[str]:
        """What runs when the command line does not say."""
        return (
            self.experiment.datasets
            or tuple(self.experiment.dataset)
            or [name for name, entry in self.known_entries.items() if "large" not in entry.tags]
        )

    @property
    def entries(self) -> dict[str, DatasetEntry]:
        names = self.request.datasets or self.listed_datasets
        return {name: self.known_entries[name] for name in names}

    def entry_name(self, dataset: str) -> str:
        """The entry that gave a dataset: its own, or for SUITE/TASK the suite's."""
        if dataset in self.known_entries:
            return dataset
        suites = (name for name, entry in self.known_entries.items() if entry.openml_suite)
        return next((name for name in suites if dataset.startswith(f"{name}/")), dataset)

    def methods(self, dataset: str) -> list[str]:
        chosen = self.request.methods or self._override(dataset).methods or self.experiment.methods
        return list(dict.fromkeys([*chosen, FLOOR]))

    def splitting(self, dataset: str) -> Splitting:
        override = self._override(dataset)
        return self._protocol(Splitting).updated(override.splitting, override.changes.where)

    def cells(self, dataset: str) -> list[Cell]:
        methods = self.methods(dataset)
        return [self.cell(dataset, backend, name) for backend in self.backends for name in methods]

    def cell(self, dataset: str, backend: str, method: str) -> Cell:
        selection = self._protocol(Selection)
        search, curves = self.experiment.search, self.experiment.curves
        for changes in self._changes(dataset, backend, method):
            selection = selection.updated(changes.selection, changes.where)
            search = search.updated(changes.search, changes.where)
            curves = curves.updated(changes.curves, changes.where)
        if self.request.trials is not None:
            search = search.updated({"trials": self.request.trials}, "--trials")
        definition = self.experiment.method.get(method, {})
        estimator = _estimator(definition, f"{self.path} [method.{method}]")
        return Cell(
            dataset=dataset,
            backend=backend,
            method=method,
            base="estimator" if estimator else str(definition.get("base", method)),
            seed=self.seed,
            selection=selection,
            search=search,
            curves=curves,
            estimator=estimator,
        )

    def _changes(self, dataset: str, backend: str, method: str) -> Iterator[Changes]:
        """From the most general to the most particular."""
        yield self.method_changes.get(method, Changes())
        yield self._override(dataset).changes
        entry = self.entry_name(dataset)
        yield from (rule.changes for rule in self.rules if rule.matches(entry, backend, method))

    def _override(self, dataset: str) -> DatasetOverride:
        return self.overrides.get(self.entry_name(dataset), DatasetOverride())

    def _protocol(self, part: type[PartT]) -> PartT:
        return part(**{key: getattr(self.experiment.protocol, key) for key in part.model_fields})


def make_plan(argument: str, config: Path | None, request: Request) -> Plan:
    path = find_experiment(argument)
    experiment = read_experiment(path)
    entries = parse_entries(experiment.dataset, path.parent, str(path))
    wanted = [*(request.datasets or ()), *(experiment.datasets or ())]
    # An experiment that defines its own datasets is immune to edits of datasets.toml.
    if not entries or set(wanted) - entries.keys():
        entries = read_entries(find_config(config)) | entries
    if not request.datasets:
        check_known(wanted, entries, f"{path}: datasets: unknown dataset")
    check_known(request.datasets or (), entries, "--datasets: unknown dataset")

    overrides = {
        name: DatasetOverride.parse(table, f"{path} [overrides.{name}]")
        for name, table in experiment.overrides.items()
    }
    methods = {name: _method_changes(name, keys, path) for name, keys in experiment.method.items()}
    rules = [CellRule.parse(table, f"{path} [[cells]]") for table in experiment.cells]
    # A shipped experiment may cap a dataset that the user's datasets.toml does not have.
    if names_a_file(argument):
        check_known(list(overrides), entries, f"{path}: overrides: unknown dataset")
        check_known(
            [name for r in rules for name in r.datasets], entries, f"{path}: cells: unknown dataset"
        )
    for name in overrides.keys() & entries.keys():
        entries[name] = entries[name].updated(overrides[name].entry, overrides[name].changes.where)

    plan = Plan(
        experiment_name(argument), path, experiment, request, entries, overrides, methods, rules
    )
    if not plan.entries:
        raise ConfigError(f"{find_config(config)}: every entry is tagged large, or there is none")
    return plan


_IMPORT_KEYS = ("estimator", "classifier", "regressor")


def _method_changes(name: str, table: Mapping[str, Any], path: Path) -> Changes:
    where = f"{path} [method.{name}]"
    check_name(name, where)
    own_keys = ("base", "space", *_IMPORT_KEYS)
    changes = sort_keys({k: v for k, v in table.items() if k not in own_keys}, where, own_keys)
    if ("base" in table) == any(key in table for key in _IMPORT_KEYS):
        raise ConfigError(f"{where}: give either `base`, a built-in method, or an `estimator`")
    if "base" in table and "space" in table:
        raise ConfigError(f"{where}: `space` is for an estimator; write search keys directly")
    return changes


def _estimator(table: Mapping[str, Any], where: str) -> UserEstimator | None:
    if not any(key in table for key in _IMPORT_KEYS):
        return None
    paths = {role: table.get(role, table.get("estimator")) for role in ("classifier", "regressor")}
    return validate(UserEstimator, paths | {"space": table.get("space", {})}, where)
