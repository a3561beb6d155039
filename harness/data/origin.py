"""What loading needs to know of a source before it decides whether to read it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.data.table import SourceTable


@dataclass(frozen=True)
class Origin:
    address: object
    """Which data this is. With the entry's keys, it picks the snapshot's folder."""
    revision: object
    """Changes whenever the data does, and is cheap to find."""
    source: dict[str, Any]
    """For `Dataset.source`."""
    read: Callable[[], "SourceTable"]
    """Does its own imports, so that a run from snapshots never pays for them."""
    label: str
    """Begins any message about the data."""
    file: Path | None = None
    """The file whose own SHA-256 also satisfies a pin."""
