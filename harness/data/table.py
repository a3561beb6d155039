"""What every source hands over: named columns, and whatever it knows about them."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil
import pyarrow as pa

from harness.config.datasets import DatasetEntry
from harness.data.dataset import FixedSplits, Task
from harness.data.notation import fold_name
from harness.errors import ConfigError, DataError, did_you_mean

USUAL_TYPES = {pa.float16(): pa.float32(), pa.string_view(): pa.large_string()}
BYTES_PER_DENSE_CELL = 16
"""Once in the table and once in the matrix."""
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


class TooLargeError(DataError):
    """The data may be sound, but would not fit in the memory that is free."""


@dataclass(frozen=True, eq=False)
class SourceTable:
    cells: pa.Table
    """A dictionary column is categorical. A text column may yet hold numbers or dates."""
    declares_types: bool = False
    """True of ARFF and OpenML, where classes are nominal and so a number is a quantity."""
    from_text: bool = False
    """True of delimited text and spreadsheets, where `NA` may be a label or a missing value."""
    has_spare_delimiter: bool = False
    """True where each row ends in a delimiter, and the header does not."""
    quoted: frozenset[str] = frozenset()
    """Columns whose words the file quotes. A bare `NA` is null, so any that is left is a label."""
    is_sparse: bool = False
    """True where a column that the file never mentions is zero, as in LIBSVM."""
    default_weight: str | None = None
    decimal: str | None = None
    """The decimal mark of numbers written as text, where the source settles it."""
    default_targets: tuple[str, ...] = ()
    default_task: Task | None = None
    ignored: dict[str, str] = field(default_factory=dict)
    """Columns that the source says are not features, and why."""
    fixed_splits: FixedSplits = ()
    fixed_repeats: int = 1
    notes: tuple[str, ...] = ()


def is_text(cells: pa.ChunkedArray) -> bool:
    return pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)


def with_usual_types(cells: pa.Table) -> pa.Table:
    """The table without the Arrow types that few of Arrow's own functions take."""
    columns = [column.cast(_usual_type(column.type)) for column in cells.columns]
    return pa.table(columns, names=cells.column_names)


def _usual_type(kind: pa.DataType) -> pa.DataType:
    if isinstance(kind, pa.BaseExtensionType):  # As it is read before a library registers it.
        return _usual_type(kind.storage_type)
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, _usual_type(kind.value_type), kind.ordered)
    return USUAL_TYPES.get(kind, kind)


def column_to_arrow(column: Any) -> pa.Array:
    """A pandas column. One of mixed types, periods or intervals becomes text, as in a file."""
    with suppress(pa.ArrowException, OverflowError):
        cells = pa.array(column, from_pandas=True)
        if not isinstance(getattr(cells.type, "value_type", cells.type), pa.ExtensionType):
            return cells
    return pa.array(column.astype(object).map(str, na_action="ignore"), from_pandas=True)


def free_memory() -> int:
    """In bytes. A container's limit does not show in the machine's own figure."""
    free: int = psutil.virtual_memory().available
    with suppress(OSError, ValueError):
        free = min(free, int(CONTAINER_LIMIT.read_bytes()))
    return free


def check_fits(needed: float, subject: str) -> None:
    if needed > (free := free_memory()):
        raise TooLargeError(
            f"{subject} needs {needed / 2**30:,.1f} GiB of memory, "
            f"and {free / 2**30:,.1f} GiB is free"
        )


def check_dense_fits(rows: int, columns: int) -> None:
    check_fits(rows * columns * BYTES_PER_DENSE_CELL, f"a table of {rows:,} x {columns:,} cells")


def match_column(name: str | int, names: Sequence[str]) -> str | None:
    """The column with this name, or at this position."""
    if isinstance(name, int):
        return names[name] if -len(names) <= name < len(names) else None
    if name in names:
        return name
    alike = [other for other in names if fold_name(other) == fold_name(name)]
    return alike[0] if len(alike) == 1 else None


def find_column(name: str | int, names: Sequence[str], key: str, entry: DatasetEntry) -> str:
    """The column that the entry's `key` means by `name`."""
    found = match_column(name, names)
    if isinstance(name, int) and str(name) in names and found != str(name):
        raise ConfigError(
            f"{entry.where}: {key}: a bare {name} is a position, but another column has that "
            f'name; write "{name}" in quotes' + (f', or "{found}"' if found else "")
        )
    if found is not None:
        return found
    if isinstance(name, int):
        advice = f"the {len(names):,} columns are at 0 to {len(names) - 1}, and -1 is the last"
    elif re.fullmatch(r"-\d+", name):
        advice = "write a position without quotes"
    else:
        advice = did_you_mean(name, names)
    raise ConfigError(f"{entry.where}: {key}: no column {name!r}; {advice}")


def name_columns(header: Sequence[str]) -> list[str]:
    """Tidy names, one per column. A repeated name is refused: it may be the target's copy."""
    names = [name.strip() or f"Unnamed: {place}" for place, name in enumerate(header)]
    for name, count in Counter(names).items():
        if count > 1:
            places = [str(place) for place, other in enumerate(names, 1) if other == name]
            raise DataError(f"columns {' and '.join(places)} are both named {name!r}; rename one")
    return names
