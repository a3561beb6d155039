"""The libraries that grow the trees. Each is imported only when a fit asks for it."""

from importlib import import_module

from harness.boosting.backends.base import Backend
from harness.errors import check_known

BACKENDS = {
    "xgboost": "harness.boosting.backends.xgboost",
    "lightgbm": "harness.boosting.backends.lightgbm",
    "sklearn": "harness.boosting.backends.sklearn",
}


def get_backend(name: str) -> Backend:
    check_known([name], BACKENDS, "unknown back end")
    return import_module(BACKENDS[name]).BACKEND
