"""The versions that decide a number."""

from functools import cache
from importlib.metadata import PackageNotFoundError, version

NUMERICS_VERSION = 3
"""Raise this with any change that moves a score; tests/sweep/test_golden.py insists."""

_DISTRIBUTIONS = {
    "lightgbm": ("lightgbm",),
    "numpy": ("numpy",),
    "optuna": ("optuna",),
    "scikit-learn": ("scikit-learn",),
    "scipy": ("scipy",),
    "xgboost": ("xgboost", "xgboost-cpu"),
}


@cache
def library_versions() -> dict[str, str]:
    return {library: _installed(names) for library, names in _DISTRIBUTIONS.items()}


def numerics() -> dict[str, str]:
    return library_versions() | {"harness numerics": str(NUMERICS_VERSION)}


def _installed(distributions: tuple[str, ...]) -> str:
    for name in distributions:
        try:
            return version(name)
        except PackageNotFoundError:
            continue
    return "not installed"
