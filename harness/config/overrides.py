"""Tables that change some keys for part of an experiment: [overrides.NAME] and [[cells]].

Keys may be written bare (`trials = 5`) or under their table's name (`search.trials = 5`).
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from harness.config.datasets import DatasetEntry, Names
from harness.config.reading import Table, validate
from harness.config.search import Curves, Search, Selection
from harness.config.splitting import Splitting
from harness.errors import ConfigError, did_you_mean

Keys = Mapping[str, Any]


@dataclass(frozen=True)
class Changes:
    """Keys that may differ from one cell to the next."""

    where: str = ""
    selection: Keys = field(default_factory=dict)
    search: Keys = field(default_factory=dict)
    curves: Keys = field(default_factory=dict)


class _Filter(Table):
    datasets: Names = ()
    backends: Names = ()
    methods: Names = ()


@dataclass(frozen=True)
class CellRule:
    changes: Changes
    datasets: tuple[str, ...]
    backends: tuple[str, ...]
    methods: tuple[str, ...]

    @classmethod
    def parse(cls, table: Keys, where: str) -> CellRule:
        keys = dict(table)
        chosen = validate(_Filter, _take(keys, _Filter.model_fields), where)
        return cls(sort_keys(keys, where, _Filter.model_fields), **dict(chosen))

    def matches(self, dataset: str, backend: str, method: str) -> bool:
        filters = ((dataset, self.datasets), (backend, self.backends), (method, self.methods))
        return all(name in allowed for name, allowed in filters if allowed)


@dataclass(frozen=True)
class DatasetOverride:
    changes: Changes = field(default_factory=Changes)
    entry: Keys = field(default_factory=dict)
    splitting: Keys = field(default_factory=dict)
    backends: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()

    @classmethod
    def parse(cls, table: Keys, where: str) -> DatasetOverride:
        keys = _flatten(table, ("dataset", "protocol", "search"), where)
        entry = _take(keys, DatasetEntry.model_fields)
        splitting = _take(keys, Splitting.model_fields)
        validate(Splitting, splitting, where)
        own = validate(_Filter, _take(keys, ["backends", "methods"]), where)
        others = ["backends", "methods", *DatasetEntry.model_fields, *Splitting.model_fields]
        return cls(sort_keys(keys, where, others), entry, splitting, own.backends, own.methods)


def sort_keys(table: Keys, where: str, other_valid_keys: Iterable[str]) -> Changes:
    """Hand each key to the table that owns it, and check its value there."""
    keys = _flatten(table, ("protocol", "search"), where)
    selection, search = _take(keys, Selection.model_fields), _take(keys, Search.model_fields)
    curves = keys.pop("curves", {})
    for key in keys:
        if key in Splitting.model_fields:
            raise ConfigError(f"{where}: methods share their splits; set {key!r} in [overrides]")
        valid = [*Selection.model_fields, *Search.model_fields, "curves", *other_valid_keys]
        raise ConfigError(f"{where}: unknown key {key!r}; {did_you_mean(key, valid)}")
    for owner, given in ((Selection, selection), (Search, search), (Curves, curves)):
        validate(owner, given, where)
    return Changes(where, selection, search, curves)


def _flatten(table: Keys, groups: Iterable[str], where: str) -> dict[str, Any]:
    keys = dict(table)
    for group in groups:
        if not isinstance(nested := keys.pop(group, {}), Mapping):
            raise ConfigError(f"{where}: {group} should be a table")
        if twice := sorted(nested.keys() & keys.keys()):
            raise ConfigError(f"{where}: {twice[0]!r} is given twice")
        keys |= nested
    return keys


def _take(keys: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: keys.pop(name) for name in names if name in keys}
