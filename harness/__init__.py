"""Fair, reproducible benchmarks of gradient boosting against wide boosting."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.api import load_data, refit, run, verify
    from harness.estimators import WideBoostingClassifier, WideBoostingRegressor
    from harness.records import load_results

__all__ = [
    "WideBoostingClassifier",
    "WideBoostingRegressor",
    "load_data",
    "load_results",
    "refit",
    "run",
    "verify",
]

# Imported on first use, so that `harness --help` and the workers do not pay for them.
_HOMES = {
    "WideBoostingClassifier": "harness.estimators",
    "WideBoostingRegressor": "harness.estimators",
    "load_data": "harness.api",
    "load_results": "harness.records",
    "refit": "harness.api",
    "run": "harness.api",
    "verify": "harness.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
