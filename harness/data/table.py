"""What every source hands over: named columns, and whatever it knows about them."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from harness.config.datasets import DatasetEntry
from harness.data.dataset import Rows, Task
from harness.errors import ConfigError, DataError, did_you_mean


@dataclass(frozen=True, eq=False)
class SourceTable:
    cells: pa.Table
    """A dictionary column is categorical. A text column may yet hold numbers or dates."""
    declares_types: bool = False
    """True of ARFF and OpenML, where classes are nominal and so a number is a quantity."""
    decimal: str | None = None
    """The decimal mark of numbers written as text, where the source settles it."""
    default_targets: tuple[str, ...] = ()
    default_task: Task | None = None
    ignored: dict[str, str] = field(default_factory=dict)
    """Columns that the source says are not features, and why."""
    fixed_splits: tuple[tuple[Rows, Rows], ...] = ()
    fixed_repeats: int = 1
    notes: tuple[str, ...] = ()


def is_text(cells: pa.ChunkedArray) -> bool:
    return pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)


def fold_name(name: str) -> str:
    """A column name, less the differences that people overlook, such as case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def match_column(name: str, names: Sequence[str]) -> str | None:
    if name in names:
        return name
    alike = [other for other in names if fold_name(other) == fold_name(name)]
    return alike[0] if len(alike) == 1 else None


def find_column(name: str, names: Sequence[str], key: str, entry: DatasetEntry) -> str:
    """The column that the entry's `key` means by `name`."""
    if (found := match_column(name, names)) is None:
        raise ConfigError(f"{entry.where}: {key}: no column {name!r}; {did_you_mean(name, names)}")
    return found


def name_columns(header: Sequence[str]) -> list[str]:
    """Tidy names, one per column. A repeated name is refused: it may be the target's copy."""
    names = [name.strip() or f"Unnamed: {place}" for place, name in enumerate(header)]
    for name, count in Counter(names).items():
        if count > 1:
            places = [str(place) for place, other in enumerate(names, 1) if other == name]
            raise DataError(f"columns {' and '.join(places)} are both named {name!r}; rename one")
    return names
