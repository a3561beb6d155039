from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from harness.config.datasets import parse_entries
from harness.data.dataset import Dataset
from harness.data.loading import load_datasets
from harness.errors import DataError


@pytest.fixture
def load(tmp_path: Path) -> Callable[..., Dataset]:
    """Load one entry, or raise. `content`, if given, is first written to the entry's file."""

    def load_entry(content: str | bytes | None = None, **keys: Any) -> Dataset:
        if content is not None:
            keys = {"path": "data.csv", "target": "y"} | keys
            as_bytes = content.encode() if isinstance(content, str) else content
            (tmp_path / keys["path"]).write_bytes(as_bytes)
        ((_, outcome),) = load_datasets(parse_entries({"mine": keys}, tmp_path, "datasets.toml"))
        if isinstance(outcome, DataError):
            raise outcome
        return outcome

    return load_entry
