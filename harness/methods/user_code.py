"""The user's own code: found from import paths, hashed, and frozen for the length of a run.

Each module is read once. The driver and every worker import from those bytes, so a result always
belongs to the hash that it is stored under, whatever is edited meanwhile.
"""

import ast
import copy
import hashlib
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.metadata import packages_distributions, version
from importlib.util import resolve_name as absolute_name
from importlib.util import spec_from_file_location
from pathlib import Path
from pkgutil import resolve_name
from types import CodeType
from typing import Self
from uuid import uuid4

import psutil

from harness.config.cell import Cell
from harness.data.cache import hash_file
from harness.errors import ConfigError, HarnessError
from harness.identity import digest
from harness.methods.base import is_method_class

INSTALLED = {"site-packages", "dist-packages"}
CLOCK_SLACK_SECONDS = 2


class _FrozenSource(SourceFileLoader):
    def __init__(self, name: str, path: str) -> None:
        super().__init__(name, path)
        self.source = Path(path).read_bytes()
        # No other run's import will do, since the module may read data as it is imported.
        self.reading = uuid4()

    def get_code(self, name: str) -> CodeType:
        return compile(self.source, self.path, "exec", dont_inherit=True)


@dataclass
class UserCode:
    """An import finder for the user's modules, which can be pickled and sent to workers."""

    folder: Path
    """The experiment's, where modules are looked for first."""
    specs: dict[str, ModuleSpec] = field(default_factory=dict)
    watched: dict[Path, tuple[str, int]] = field(default_factory=dict)
    """Files that cannot be frozen, each with its hash and its time of writing."""
    _revisions: dict[str, str] = field(default_factory=dict)

    @contextmanager
    def importable(self) -> Iterator[Self]:
        """Afterwards the caller has its own search path and its own modules back."""
        path, modules = list(sys.path), dict(sys.modules)
        invalidate_caches()
        self.install()
        try:
            yield self
        finally:
            sys.path[:] = path
            sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self]
            for name in _within(self.specs, modules):
                if not isinstance(getattr(modules[name], "__loader__", None), _FrozenSource):
                    sys.modules[name] = modules[name]

    def install(self) -> None:
        """From now on this process imports the frozen modules, in place of any older ones."""
        sys.meta_path[:] = [self, *(f for f in sys.meta_path if not isinstance(f, UserCode))]
        stale = {name for name, spec in self.specs.items() if not _is_current(name, spec)}
        # A package holds on to its modules, and they to each other, so they all go together.
        for name in _within(stale, sys.modules):
            if name in stale or not self._has_imported(name):
                del sys.modules[name]

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return copy.copy(self.specs.get(name))

    def stamped(self, cell: Cell) -> Cell:
        """The cell with the hash of all that its fits run and read. Needs `importable`."""
        if not cell.import_paths and not cell.files:
            return cell
        hashes = []
        for name in cell.files:
            if not (path := self.folder / Path(name).expanduser()).exists():
                raise ConfigError(f"[method.{cell.method}]: files: there is no file {path}")
            files = sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
            hashes += [f"{file.relative_to(path)} {self._watch(file)}" for file in files]
        models = (cell.estimator.classifier, cell.estimator.regressor) if cell.estimator else ()
        hashes += [self.revision(path, is_a_model=path in models) for path in cell.import_paths]
        return cell.model_copy(update={"source_sha256": digest(hashes)})

    def revision(self, import_path: str, *, is_a_model: bool = False) -> str:
        """Of the user's modules behind a path, and of the releases of the packages they use."""
        if import_path in self._revisions:
            return self._revisions[import_path]
        module = import_path.rpartition(":" if ":" in import_path else ".")[0]
        if module.partition(".")[0] == "__main__":
            raise ConfigError(
                f"workers cannot import {import_path!r} from a script or a notebook; move it to "
                "a module beside the experiment, such as my_models.py"
            )
        if str(self.folder) not in sys.path[:1]:
            sys.path.insert(0, str(self.folder))
        self._trace(module, set())
        self.install()
        try:
            things = [resolve_name(import_path)]
            if is_a_model and not is_method_class(things[0]):
                model = things[0]()
                things += [type(part) for part in (model, *model.get_params().values())]
        except (Exception, SystemExit) as error:  # the user's module may raise anything
            action = "build the estimator" if is_a_model else "import"
            raise ConfigError(
                f"cannot {action} {import_path!r}: {type(error).__name__}: {error}"
            ) from error
        homes = [getattr(thing, "__module__", None) or module for thing in things]
        reached, frozen = set[str](), len(self.specs)
        for name in (module, *homes):
            self._trace(name, reached)
        if len(self.specs) > frozen:  # importing led to more modules, as by extending sys.path
            for name in _within(reached & self.specs.keys(), sys.modules):
                del sys.modules[name]
            return self.revision(import_path, is_a_model=is_a_model)

        hashes = {spec.origin: self._hash(spec) for spec in map(self.specs.get, reached) if spec}
        if defined_in := getattr(sys.modules.get(homes[0]), "__file__", None):
            hashes.setdefault(defined_in, hash_file(Path(defined_in)))
        tops = {name.partition(".")[0] for name in reached} - self.specs.keys()
        packages = {name: version(name) for top in tops for name in _owners().get(top, ())}
        self._revisions[import_path] = digest([sorted(filter(None, hashes.values())), packages])
        return self._revisions[import_path]

    def check_watched(self) -> None:
        """Called after each fit and before it is stored."""
        for path, (_, written) in self.watched.items():
            if not path.exists() or path.stat().st_mtime_ns != written:
                raise HarnessError(
                    f"{path} changed during the run. Nothing that read it since was kept; run the "
                    "same command to go on."
                )

    def _watch(self, path: Path) -> str:
        if path not in self.watched:
            written = path.stat().st_mtime_ns
            self.watched[path] = hash_file(path), written
        return self.watched[path][0]

    def _hash(self, spec: ModuleSpec) -> str | None:
        if isinstance(spec.loader, _FrozenSource):
            return hashlib.sha256(spec.loader.source).hexdigest()
        return self._watch(Path(spec.origin)) if spec.origin else None

    def _trace(self, name: str, reached: set[str]) -> None:
        """Add a module to `reached`, and if it is the user's, freeze it and follow its imports."""
        if not name or name in reached:
            return
        reached.add(name)
        parent = name.rpartition(".")[0]
        self._trace(parent, reached)
        if name not in self.specs:
            search = self.specs[parent].submodule_search_locations if parent in self.specs else None
            if (parent and not search) or not (found := _find_own(name, search)):
                return
            self.specs[name] = found
        if isinstance(loader := self.specs[name].loader, _FrozenSource):
            with suppress(SyntaxError, ValueError):  # importing it will say so
                for imported in _imports(loader.source, self.specs[name].parent or ""):
                    self._trace(imported, reached)

    def _has_imported(self, name: str) -> bool:
        loader = getattr(sys.modules[name], "__loader__", None)
        return name in self.specs and isinstance(loader, _FrozenSource)


def _within(names: Iterable[str], modules: Iterable[str]) -> list[str]:
    """The modules that share a top-level package with one of the names."""
    packages = {name.partition(".")[0] for name in names}
    return [name for name in list(modules) if name.partition(".")[0] in packages]


def _find_own(name: str, search: Sequence[str] | None) -> ModuleSpec | None:
    """A module's spec, found without running it, unless it is Python's, ours or installed."""
    if search:  # by its last name, or a namespace package would look for its unimported parent
        spec = PathFinder.find_spec(name.rpartition(".")[2], search)
    else:
        finders = (finder for finder in sys.meta_path if not isinstance(finder, UserCode))
        spec = next(filter(None, (finder.find_spec(name, None) for finder in finders)), None)
    if spec is None or name in ("harness", "__main__"):
        return None
    folders = spec.submodule_search_locations and list(spec.submodule_search_locations)
    places = [spec.origin] if spec.has_location and spec.origin else folders or []
    if all(_is_installed(Path(place)) for place in places):
        return None
    if not spec.has_location:
        namespace = ModuleSpec(name, None, is_package=True)
        namespace.submodule_search_locations = folders
        return namespace
    loader = _FrozenSource(name, places[0]) if places[0].endswith(".py") else None
    return spec_from_file_location(
        name, places[0], loader=loader, submodule_search_locations=folders
    )


def _is_installed(place: Path) -> bool:
    return bool(INSTALLED & set(place.parts)) or place.is_relative_to(sysconfig.get_path("stdlib"))


def _imports(source: bytes, package: str) -> Iterator[str]:
    """Every module that the source may import, also inside functions."""
    for node in ast.walk(ast.parse(source)):
        with suppress(ImportError):  # a relative import that leads nowhere
            match node:
                case ast.Import():
                    yield from (alias.name for alias in node.names)
                case ast.ImportFrom():
                    base = absolute_name("." * node.level + (node.module or ""), package)
                    yield from (f"{base}.{alias.name}" for alias in node.names)
                case ast.Call(args=[ast.Constant(str(name)), *_]):
                    if ast.unparse(node.func).endswith(("import_module", "__import__")):
                        yield absolute_name(name, package)


def _is_current(name: str, spec: ModuleSpec) -> bool:
    """Whether what this process has imported, if anything, is known to be the frozen code."""
    if (module := sys.modules.get(name)) is None:
        return True
    if isinstance(loader := getattr(module, "__loader__", None), _FrozenSource):
        return loader == spec.loader
    if spec.origin is None:
        return list(getattr(module, "__path__", ())) == spec.submodule_search_locations
    started = psutil.Process().create_time() - CLOCK_SLACK_SECONDS
    is_same_file = getattr(module, "__file__", None) == spec.origin
    return is_same_file and Path(spec.origin).stat().st_ctime < started


_owners = cache(packages_distributions)
