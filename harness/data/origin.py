"""What loading needs to know of a source before it decides whether to read it.

Readers are imported only when they are called, so that a run from snapshots never pays for them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.config.datasets import DatasetEntry
from harness.data.cache import hash_file
from harness.errors import ConfigError, DataError, did_you_mean

if TYPE_CHECKING:
    from harness.data.table import SourceTable

HASHED_BYTES = 32 << 20
"""Larger files are recognised by size and times, as git does, to keep reloading quick."""


@dataclass(frozen=True)
class Origin:
    address: object
    """Which data this is. With the entry's keys, it picks the snapshot's folder."""
    revision: object
    """Changes whenever the data does, and is cheap to find."""
    source: dict[str, Any]
    """For `Dataset.source`."""
    read: Callable[[], SourceTable]
    label: str
    """Begins any message about the data."""
    file: Path | None = None
    """The file whose own SHA-256 also satisfies a pin."""


def builtin_origin(name: str) -> Origin:
    def read() -> SourceTable:
        from harness.data.sources.memory import read_builtin

        return read_builtin(name)

    return Origin(
        address=["builtin", name],
        revision=version("scikit-learn"),
        source={"builtin": name},
        read=read,
        label=f"scikit-learn's {name}",
    )


def memory_origin(entry: DatasetEntry) -> Origin:
    from harness.data.sources.memory import hash_cells, read_given

    if entry.data is None:
        raise DataError("it was passed from Python and is not kept; pass it again as `data`")
    table = read_given(entry.data, entry)
    return Origin(
        address=["memory", hash_cells(table.cells), table.default_targets],
        revision=None,
        source={"memory": type(entry.data.table).__name__},
        read=lambda: table,
        label="the data passed from Python",
    )


def file_origin(entry: DatasetEntry) -> Origin:
    def read() -> SourceTable:
        from harness.data.sources.formats import read_files

        return read_files(entry)

    given = {"path": entry.path, "test_path": entry.test_path}
    source = {key: _portable(Path(path)) for key, path in given.items() if path}
    return Origin(
        address=[str(path.resolve()) for path in entry.files],
        revision=[_revision(path) for path in entry.files],
        source=source,
        read=read,
        label=" and ".join(source.values()),
        # One file's hash would leave the other unpinned.
        file=None if entry.test_path else entry.files[0],
    )


def check_files(entry: DatasetEntry) -> None:
    for key, path in zip(("path", "test_path"), entry.files, strict=False):
        try:
            if path.is_file() or path.is_dir():
                continue
            beside = sorted(other.name for other in path.parent.glob("*"))
        except OSError as error:
            raise ConfigError(f"{entry.where}: {key}: {path}: {error.strerror}") from error
        advice = f"; {did_you_mean(path.name, beside)}" if beside else ""
        raise ConfigError(f"{entry.where}: {key}: there is no file {path}{advice}")
    if entry.test_path and entry.files[0].samefile(entry.files[1]):
        raise ConfigError(f"{entry.where}: test_path: this is the training file")


def _portable(path: Path) -> str:
    return path.name if path.is_absolute() else path.as_posix()


def _revision(path: Path) -> object:
    if path.is_dir():
        parts = (part for part in path.iterdir() if not part.name.startswith("."))
        return {part.name: _revision(part) for part in parts if part.is_file() or part.is_dir()}
    status = path.stat()
    if status.st_size <= HASHED_BYTES:
        return hash_file(path)
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
