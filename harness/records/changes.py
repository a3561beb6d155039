"""How the settings behind a recorded cell differ from today's."""

from collections.abc import Iterator, Mapping
from typing import Any

from harness.config.cell import Cell
from harness.config.splitting import Splitting
from harness.identity import canonical_json
from harness.records.manifest import Environment, Manifest


def changes_since(
    manifest: Manifest,
    recorded: Cell,
    current: Cell,
    splitting: Splitting,
    data_sha256: str | None,
    environment: Environment,
) -> list[str]:
    """Phrases such as "search.trials 20 -> 30". Data that was not loaded counts as unchanged."""
    dataset = manifest.datasets[recorded.dataset]
    before = _settings(recorded, dataset.splitting, dataset.sha256, manifest.environment)
    after = _settings(current, splitting, data_sha256 or dataset.sha256, environment)
    return list(describe_differences(before, after))


def _settings(
    cell: Cell, splitting: Splitting, data_sha256: str, environment: Environment
) -> dict[str, Any]:
    settings = cell.model_dump(mode="json")
    protocol = settings.pop("selection") | splitting.model_dump()
    return settings | {"protocol": protocol, "data": data_sha256[:12]} | versions(environment)


def versions(environment: Environment) -> dict[str, Any]:
    return environment.libraries | {"numerics version": environment.numerics}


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
