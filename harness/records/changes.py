"""How the settings behind a recorded cell differ from today's."""

from collections.abc import Iterator, Mapping
from typing import Any

from harness.config.cell import Cell
from harness.config.datasets import DatasetEntry
from harness.config.plan import FLOOR
from harness.config.search import SYNONYMS
from harness.identity import canonical_json
from harness.records.manifest import DatasetRecord, Environment, Manifest


def changes_since(
    manifest: Manifest,
    recorded: Cell,
    current: Cell,
    dataset_now: DatasetRecord,
    environment: Environment,
) -> list[str]:
    """Phrases such as "search.trials 20 -> 30"."""
    before = _settings(recorded, manifest.datasets[recorded.dataset], manifest.environment)
    return list(describe_differences(before, _settings(current, dataset_now, environment)))


def _settings(cell: Cell, dataset: DatasetRecord, environment: Environment) -> dict[str, Any]:
    """All that bears on this cell's numbers."""
    other_libraries = SYNONYMS.keys() - {cell.backend}
    settings = cell.model_dump(mode="json", exclude={"search": other_libraries})
    settings["protocol"] = settings.pop("selection") | dataset.splitting.model_dump()
    if cell.base == FLOOR:
        del settings["search"], settings["curves"]
    entry = {key: dataset.entry.get(key) for key in DatasetEntry.model_fields if key != "tags"}
    versions = environment.libraries | {"numerics version": environment.numerics}
    return settings | {"data": dataset.sha256[:12], "entry": entry} | versions


def describe_differences(
    before: Mapping[str, Any], after: Mapping[str, Any], prefix: str = ""
) -> Iterator[str]:
    for key in dict.fromkeys([*before, *after]):
        old, new = before.get(key), after.get(key)
        if isinstance(old, Mapping) and isinstance(new, Mapping) and old.keys() == new.keys():
            yield from describe_differences(old, new, f"{prefix}{key}.")
        elif old != new:
            yield f"{prefix}{key} {_brief(old)} -> {_brief(new)}"


def _brief(value: Any) -> str:
    text = value if isinstance(value, str) else canonical_json(value)
    return text if len(text) <= 60 else f"{text[:57]}..."
