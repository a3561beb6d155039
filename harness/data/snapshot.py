"""A dataset on disk as it was read, so that later runs map it instead of parsing it again.

A snapshot is a folder of arrays and a record, written last, with each array's checksum.
"""

import os
import zlib
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.data.cache import read_record, write_record
from harness.data.dataset import Column, Dataset

RECORD = "snapshot.json"
ARRAYS = ("values", "targets", "weights", "groups", "time", "copies", "source_rows")
MAPPED_BYTES = 1 << 20
"""Smaller arrays are read outright: every mapping holds a file descriptor."""


def write_snapshot(folder: Path, stamp: str, dataset: Dataset) -> None:
    """`stamp` stands for all that the dataset was made from."""
    arrays = {name: array for name in ARRAYS if (array := getattr(dataset, name)) is not None}
    sides = [side for pair in dataset.fixed_splits for side in pair]
    if sides:
        arrays["fixed_splits"] = np.concatenate(sides)
    stored = {
        name: _write_array(folder / f"{name}-{dataset.sha256[:16]}.npy", array)
        for name, array in arrays.items()
    }
    described = {
        field.name: getattr(dataset, field.name)
        for field in fields(dataset)
        if field.name not in (*ARRAYS, "fixed_splits")
    }
    described["columns"] = [asdict(column) for column in dataset.columns]
    record = {"stamp": stamp, "dataset": described, "arrays": stored}
    write_record(folder / RECORD, record | {"split_sizes": [len(side) for side in sides]})
    for stale in set(folder.glob("*.npy")) - {folder / each["file"] for each in stored.values()}:
        stale.unlink(missing_ok=True)


def read_snapshot(folder: Path, stamp: str) -> Dataset | None:
    """None if the snapshot is absent, out of date or damaged."""
    record = read_record(folder / RECORD)
    if record is None or record["stamp"] != stamp:
        return None
    try:
        arrays = {name: _read_array(folder, stored) for name, stored in record["arrays"].items()}
    except OSError, ValueError:
        return None
    described = _with_tuples(record["dataset"])
    described["columns"] = tuple(Column(**_with_tuples(each)) for each in described["columns"])
    described |= {name: arrays.get(name) for name in ARRAYS}
    if record["split_sizes"]:
        sides = np.split(arrays["fixed_splits"], np.cumsum(record["split_sizes"])[:-1])
        described["fixed_splits"] = tuple(zip(sides[::2], sides[1::2], strict=True))
    return Dataset(**described)


def _write_array(path: Path, array: NDArray[Any]) -> dict[str, Any]:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            np.save(file, array)
        checksum = _checksum(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return {"file": path.name, "crc32": checksum}


def _read_array(folder: Path, stored: dict[str, Any]) -> NDArray[Any]:
    path = folder / stored["file"]
    if _checksum(path) != stored["crc32"]:
        raise ValueError(f"{path} is damaged")
    array: NDArray[Any] = np.load(path, "r" if path.stat().st_size >= MAPPED_BYTES else None)
    return array


def _checksum(path: Path) -> int:
    """Against accidents a CRC does as well as SHA-256, and it is paid for at every load."""
    return zlib.crc32(np.memmap(path, mode="r").data)


def _with_tuples(record: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(each) if isinstance(each, list) else each for key, each in record.items()}
