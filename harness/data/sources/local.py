"""Files on this machine as a source: finding them, and noticing when they change."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from harness.config.datasets import DatasetEntry
from harness.data.cache import hash_file
from harness.data.origin import Origin
from harness.errors import ConfigError, did_you_mean

if TYPE_CHECKING:
    from harness.data.table import SourceTable

HASHED_BYTES = 32 << 20
"""Larger files are recognised by size and times, as git does, to keep reloading quick."""


def check_files(entry: DatasetEntry) -> None:
    for key, path in zip(("path", "test_path"), entry.files, strict=False):
        try:
            if path.is_file():
                continue
            beside = sorted(other.name for other in path.parent.glob("*") if other.is_file())
        except OSError as error:
            raise ConfigError(f"{entry.where}: {key}: {path}: {error.strerror}") from error
        advice = f"; {did_you_mean(path.name, beside)}" if beside else ""
        raise ConfigError(f"{entry.where}: {key}: there is no file {path}{advice}")
    if entry.test_path and entry.files[0].samefile(entry.files[1]):
        raise ConfigError(f"{entry.where}: test_path: this is the training file")


def file_origin(entry: DatasetEntry) -> Origin:
    given = {"path": entry.path, "test_path": entry.test_path}
    source = {key: _portable(Path(path)) for key, path in given.items() if path}
    return Origin(
        address=[str(path.resolve()) for path in entry.files],
        revision=[_revision(path) for path in entry.files],
        source=source,
        read=partial(_read, entry),
        label=" and ".join(source.values()),
        # One file's hash would leave the other unpinned.
        file=None if entry.test_path else entry.files[0],
    )


def _portable(path: Path) -> str:
    return path.name if path.is_absolute() else path.as_posix()


def _revision(path: Path) -> object:
    status = path.stat()
    if status.st_size <= HASHED_BYTES:
        return hash_file(path)
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


def _read(entry: DatasetEntry) -> "SourceTable":
    from harness.data.sources.formats import read_files

    return read_files(entry)
