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
    return {file for path in _import_paths(estimator) for file in _trace_imports(path, folder)[0]}


def _import_paths(estimator: UserEstimator) -> list[str]:
    return sorted({path for path in (estimator.classifier, estimator.regressor) if path})


def _module_name(import_path: str) -> str:
    return import_path.rpartition(":" if ":" in import_path else ".")[0]


@cache
def _revision(import_path: str, folder: Path) -> str:
    """Of the user's files, and of the releases of every package that they or the model use."""
    try:
        factory = resolve_name(import_path)
        model = factory()
        parts = [type(part) for part in (model, *model.get_params().values())]
    except Exception as error:  # the user's module may raise anything
        raise ConfigError(
            f"cannot build the estimator {import_path!r}: {type(error).__name__}: {error}"
        ) from error
    files, imported = _trace_imports(import_path, folder)
    if defined_in := getattr(sys.modules[factory.__module__], "__file__", None):
        files.add(Path(defined_in))
    modules = {*imported, *(thing.__module__ for thing in (factory, *parts))}
    owners = packages_distributions()
    packages = {name for module in modules for name in owners.get(module.partition(".")[0], ())}
    hashes = sorted(hashlib.sha256(file.read_bytes()).hexdigest() for file in files)
    return digest([hashes, {name: version(name) for name in packages}])


def _trace_imports(import_path: str, folder: Path) -> tuple[set[Path], set[str]]:
    """The files in `folder` that an import reaches, and the other modules that they import."""
    finder = ModuleFinder(path=[str(folder)])
    try:
        finder.import_hook(_module_name(import_path))
    except ImportError:  # it is installed, not in the folder
        return set(), set()
    except AttributeError:  # modulefinder cannot follow a namespace package
        raise ConfigError(
            f"{import_path}: add an __init__.py to each folder that it imports from"
        ) from None
    files = (getattr(module, "__file__", None) for module in finder.modules.values())
    return {Path(file) for file in files if file}, set(finder.badmodules)
