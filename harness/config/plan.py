"""An experiment, its datasets and the command line, resolved into cells."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.config.cell import Cell, UserEstimator
from harness.config.datasets import (
    DatasetEntry,
    Names,
    check_name,
    find_config,
    parse_entries,
    read_entries,
)
from harness.config.experiment import (
    Experiment,
    as_toml_values,
    experiment_name,
    find_experiment,
    names_a_file,
    names_data,
    plain_name,
    read_experiment,
    shipped_experiments,
)
from harness.config.overrides import CellRule, Changes, DatasetOverride, sort_keys
from harness.config.reading import Table, validate
from harness.config.search import Selection
from harness.config.splitting import Splitting
from harness.errors import ConfigError, check_known
from harness.identity import digest

FLOOR = "constant"
"""The method that every run includes."""

FROM_PYTHON = "the experiment"
LONGEST_NAME = 60


@dataclass(frozen=True)
class Request:
    """The caller's changes to an experiment."""

    datasets: Sequence[str] | None = None
    backends: Sequence[str] | None = None
    methods: Sequence[str] | None = None
    trials: int | None = None
    seed: int | None = None
    data: Mapping[str, object] = field(default_factory=dict)
    """Datasets passed from Python."""
    name: str | None = None
    """Of the folders under results/ and reports/."""
    entry: Mapping[str, Any] = field(default_factory=dict)
    """Keys such as `target`, for a data file that is run with no configuration."""

    @property
    def narrows(self) -> bool:
        return bool(self.datasets or self.backends or self.methods)


@dataclass(frozen=True)
class Plan:
    name: str
    path: Path | None
    """The experiment's file or the one data file; None for tables passed from Python."""
    config: Path | None
    """The datasets.toml, if one was read."""
    experiment: Experiment
    request: Request
    known_entries: Mapping[str, DatasetEntry]
    """Every entry that could be asked for, with its overrides applied."""
    overrides: Mapping[str, DatasetOverride]
    method_changes: Mapping[str, Changes]
    rules: Sequence[CellRule]

    @property
    def folder(self) -> Path:
        return (self.path.parent if self.path else Path()).absolute()

    @property
    def where(self) -> str:
        """To begin a message with."""
        return self.path.name if self.path else FROM_PYTHON

    @property
    def is_one_file(self) -> bool:
        return self.path is not None and not names_a_file(self.path.name)

    @property
    def seed(self) -> int:
        return self.experiment.seed if self.request.seed is None else self.request.seed

    @property
    def listed_datasets(self) -> Sequence[str]:
        """What runs when the command line does not say."""
        named = [*(self.experiment.datasets or self.experiment.dataset), *self.request.data]
        known = self.known_entries.items()
        return list(dict.fromkeys(named)) or [n for n, e in known if "large" not in e.tags]

    @property
    def entries(self) -> dict[str, DatasetEntry]:
        """Those to run. Naming SUITE/MEMBER narrows the suite's entry."""
        names = self.request.datasets or self.listed_datasets
        entries = {entry: self.known_entries[entry] for entry in map(self.entry_name, names)}
        for suite in entries.keys() - set(names):
            members = [n.removeprefix(f"{suite}/") for n in names if self.entry_name(n) == suite]
            entries[suite] = entries[suite].updated({"only": members}, "datasets")
        return entries

    def entry(self, dataset: str) -> DatasetEntry | None:
        """The keys by which a dataset is read."""
        name = self.entry_name(dataset)
        if (entry := self.known_entries.get(name)) is None or name == dataset:
            return entry
        return entry.for_member(dataset.removeprefix(f"{name}/"))

    def entry_name(self, dataset: str) -> str:
        """The entry that gave a dataset: its own, or for SUITE/TASK the suite's."""
        return _entry_name(dataset, self.known_entries)

    def backends(self, dataset: str) -> list[str]:
        own = [override.backends for override in self._overrides(dataset) if override.backends]
        chosen = self.request.backends or (own[-1] if own else self.experiment.backends)
        return list(dict.fromkeys(chosen))

    def methods(self, dataset: str) -> list[str]:
        own = [override.methods for override in self._overrides(dataset) if override.methods]
        chosen = self.request.methods or (own[-1] if own else self.experiment.methods)
        return list(dict.fromkeys([*chosen, FLOOR]))

    def splitting(self, dataset: str) -> Splitting:
        splitting = self._protocol(Splitting)
        for override in self._overrides(dataset):
            splitting = splitting.updated(override.splitting, override.changes.where)
        return splitting

    def cells(self, dataset: str) -> list[Cell]:
        backends, methods = self.backends(dataset), self.methods(dataset)
        return [self.cell(dataset, backend, name) for backend in backends for name in methods]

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
        estimator = _estimator(definition, f"{self.where} [method.{method}]")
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
            files=_files(definition, f"{self.where} [method.{method}]"),
        )

    def _changes(self, dataset: str, backend: str, method: str) -> Iterator[Changes]:
        """From the most general to the most particular."""
        yield self.method_changes.get(method, Changes())
        yield from (override.changes for override in self._overrides(dataset))
        for rule in self.rules:
            if any(rule.matches(n, backend, method) for n in (self.entry_name(dataset), dataset)):
                yield rule.changes

    def _overrides(self, dataset: str) -> list[DatasetOverride]:
        """A suite's before its member's."""
        names = dict.fromkeys([self.entry_name(dataset), dataset])
        return [self.overrides[name] for name in names if name in self.overrides]

    def _protocol[PartT: Table](self, part: type[PartT]) -> PartT:
        return part(**{key: getattr(self.experiment.protocol, key) for key in part.model_fields})


Argument = str | Mapping[str, Any]
"""A shipped experiment's name, an experiment's file, a data file, or an experiment's tables."""


def plan_name(argument: Argument, request: Request) -> str:
    """Tables from Python are named after their datasets, so that unrelated calls do not meet."""
    if request.name is not None:
        if request.name != Path(request.name).name or not request.name.strip("."):
            raise ConfigError(f"{request.name!r} cannot name an experiment")
        return request.name
    if isinstance(argument, str):
        return experiment_name(argument)
    datasets = {*(argument.get("datasets") or argument.get("dataset") or ()), *request.data}
    name = plain_name("-".join(sorted(map(str, datasets))) or "experiment")
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 9]}-{digest(name)[:8]}"


def make_plan(argument: Argument, config: Path | None, request: Request) -> Plan:
    path, experiment = _read(argument, request)
    if request.seed is not None:
        validate(Experiment, {"seed": request.seed}, "the arguments")
    where, folder = (str(path), path.parent) if path else (FROM_PYTHON, Path())
    entries = parse_entries(experiment.dataset, folder, where, request.data)

    def unknown(names: Iterable[str]) -> list[str]:
        return [name for name in names if _entry_name(name, entries) not in entries]

    # An experiment that defines its own datasets is immune to edits of datasets.toml.
    needs_config = not entries or unknown([*(request.datasets or ()), *(experiment.datasets or ())])
    config = find_config(config) if needs_config else None
    entries = (read_entries(config) if config else {}) | entries
    if not request.datasets:
        check_known(
            unknown(experiment.datasets or ()), entries, f"{where}: datasets: unknown dataset"
        )
    check_known(unknown(request.datasets or ()), entries, "--datasets: unknown dataset")

    overrides = {
        name: DatasetOverride.parse(table, f"{where} [overrides.{name}]")
        for name, table in experiment.overrides.items()
    }
    methods = {name: _method_changes(name, keys, where) for name, keys in experiment.method.items()}
    rules = [CellRule.parse(table, f"{where} [[cells]]") for table in experiment.cells]
    ruled = [name for rule in rules for name in rule.datasets]
    # A shipped experiment may cap a dataset that the user's datasets.toml does not have.
    if not (isinstance(argument, str) and argument in shipped_experiments()):
        check_known(unknown(overrides), entries, f"{where}: overrides: unknown dataset")
        check_known(unknown(ruled), entries, f"{where}: cells: unknown dataset")
    left_out = [name for names in experiment.report.without.values() for name in names]
    check_known(unknown(left_out), entries, f"{where}: report.without: unknown dataset")
    for name, override in overrides.items():
        entries |= _changed_entry(entries, name, override.entry, override.changes.where)
    for name in (*ruled, *left_out):  # A suite checks its members' names once it knows its own.
        entries |= _changed_entry(entries, name, {}, where)

    name = plan_name(argument, request)
    plan = Plan(name, path, config, experiment, request, entries, overrides, methods, rules)
    if not plan.entries:
        raise ConfigError(f"{config}: every entry is tagged large, or there is none")
    return plan


def _read(argument: Argument, request: Request) -> tuple[Path | None, Experiment]:
    if not isinstance(argument, str):
        return None, validate(Experiment, as_toml_values(argument), FROM_PYTHON)
    if not request.entry and not names_data(argument):
        path = find_experiment(argument)
        return path, read_experiment(path)
    if names_a_file(argument) or argument in shipped_experiments():
        option = next(iter(request.entry))
        raise ConfigError(f"--{option} goes with a data file; {argument} is an experiment")
    entry = {"path": Path(argument).name, **request.entry}
    return Path(argument), Experiment(dataset={experiment_name(argument): entry})


def _changed_entry(
    entries: Mapping[str, DatasetEntry], dataset: str, keys: Mapping[str, Any], where: str
) -> dict[str, DatasetEntry]:
    """The entry that holds a dataset, if any does, with some keys changed for that dataset."""
    if dataset in entries:
        return {dataset: entries[dataset].updated(keys, where)}
    if (suite := _entry_name(dataset, entries)) in entries:
        return {suite: entries[suite].with_member(dataset.removeprefix(f"{suite}/"), keys, where)}
    return {}


def _entry_name(dataset: str, entries: Mapping[str, DatasetEntry]) -> str:
    if dataset in entries:
        return dataset
    suites = (name for name, entry in entries.items() if entry.openml_suite)
    return next((name for name in suites if dataset.startswith(f"{name}/")), dataset)


_IMPORT_KEYS = ("estimator", "classifier", "regressor")


def _method_changes(name: str, table: Mapping[str, Any], file: str) -> Changes:
    where = f"{file} [method.{name}]"
    check_name(name, where)
    own_keys = ("base", "space", "files", *_IMPORT_KEYS)
    changes = sort_keys({k: v for k, v in table.items() if k not in own_keys}, where, own_keys)
    if ("base" in table) == any(key in table for key in _IMPORT_KEYS):
        raise ConfigError(f"{where}: give either `base`, a built-in method, or an `estimator`")
    if "base" in table and "space" in table:
        raise ConfigError(f"{where}: `space` is for an estimator; write search keys directly")
    return changes


class _Files(Table):
    files: Names = ()


def _files(table: Mapping[str, Any], where: str) -> tuple[str, ...]:
    return validate(_Files, {"files": table.get("files", ())}, where).files


def _estimator(table: Mapping[str, Any], where: str) -> UserEstimator | None:
    if not any(key in table for key in _IMPORT_KEYS):
        return None
    paths = {role: table.get(role, table.get("estimator")) for role in ("classifier", "regressor")}
    return validate(UserEstimator, paths | {"space": table.get("space", {})}, where)
