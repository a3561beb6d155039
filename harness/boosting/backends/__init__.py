"""The libraries that grow the trees. Each is imported only when a fit asks for it."""

from importlib import import_module

from harness.boosting.backends.base import Backend
from harness.errors import ConfigError, did_you_mean

BACKENDS = {
    "xgboost": "harness.boosting.backends.xgboost",
    "lightgbm": "harness.boosting.backends.lightgbm",
    "sklearn": "harness.boosting.backends.sklearn",
}


def get_backend(name: str) -> Backend:
    if name not in BACKENDS:
        raise ConfigError(f"unknown back end {name!r}; {did_you_mean(name, BACKENDS)}")
    return import_module(BACKENDS[name]).BACKEND
