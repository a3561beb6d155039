"""Finding the code behind a user's estimator, so that it can be hashed and sent to workers."""

import hashlib
import sys
from functools import cache
from importlib.metadata import packages_distributions, version
from modulefinder import ModuleFinder
from pathlib import Path
from pkgutil import resolve_name

from harness.config.cell import Cell, UserEstimator
from harness.errors import ConfigError
from harness.identity import digest


def with_source_hash(cell: Cell, folder: Path) -> Cell:
    """Import the cell's estimator, looking first in the experiment file's `folder`."""
    if cell.estimator is None:
        return cell
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))  # spawned workers inherit it
    revisions = [_revision(path, folder) for path in _import_paths(cell.estimator)]
    estimator = cell.estimator.model_copy(update={"source_sha256": digest(revisions)})
    return cell.model_copy(update={"estimator": estimator})


def local_files(estimator: UserEstimator, folder: Path) -> set[Path]:
    """The user's own files that the estimator needs."""
    return {file for path in _import_paths(estimator) for file in _local_imports(path, folder)}


def _import_paths(estimator: UserEstimator) -> list[str]:
    return sorted({path for path in (estimator.classifier, estimator.regressor) if path})


def _module_name(import_path: str) -> str:
    return import_path.rpartition(":" if ":" in import_path else ".")[0]


@cache
def _revision(import_path: str, folder: Path) -> str:
    try:
        factory = resolve_name(import_path)
        factory().get_params()
    except Exception as error:  # the user's module may raise anything
        raise ConfigError(
            f"cannot build the estimator {import_path!r}: {type(error).__name__}: {error}"
        ) from error
    files = _local_imports(import_path, folder)
    defined_in = getattr(sys.modules[factory.__module__], "__file__", None)
    files |= {Path(defined_in)} if defined_in else set()
    package = factory.__module__.partition(".")[0]
    releases = sorted(version(name) for name in packages_distributions().get(package, ()))
    return digest([releases, sorted(hashlib.sha256(f.read_bytes()).hexdigest() for f in files)])


def _local_imports(import_path: str, folder: Path) -> set[Path]:
    """The module's file, and those that it imports in turn, as far as they lie in `folder`."""
    finder = ModuleFinder(path=[str(folder)])
    try:
        finder.import_hook(_module_name(import_path))
    except ImportError:  # it is installed, not in the folder
        return set()
    files = (getattr(module, "__file__", None) for module in finder.modules.values())
    return {Path(file) for file in files if file}
