"""The cache folder, and JSON records in it that show when they have been damaged."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from harness.files import write_atomically
from harness.identity import digest


def cache_folder() -> Path:
    chosen = os.environ.get("HARNESS_CACHE_DIR")
    return Path(chosen).expanduser().absolute() if chosen else user_cache_path("boosting-harness")


def write_record(path: Path, record: dict[str, Any]) -> None:
    # Key order is kept, since it is the order in which columns are shown.
    write_atomically({path: json.dumps({"sha256": digest(record), "record": record}).encode()})


def read_record(path: Path) -> dict[str, Any] | None:
    """None if the record is absent or damaged."""
    try:
        sealed = json.loads(path.read_bytes())
        return sealed["record"] if sealed["sha256"] == digest(sealed["record"]) else None
    except OSError, ValueError, LookupError, TypeError:
        return None


def hash_file(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()
