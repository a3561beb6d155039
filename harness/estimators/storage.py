"""The model file: gzipped JSON, which runs no code when read and carries its own checksum."""

import gzip
import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from harness.errors import HarnessError
from harness.files import write_atomically

FORMAT = "boosting-harness model"
VERSION = 1


class ModelFileError(HarnessError, ValueError):
    """A model cannot be saved, or a file cannot be loaded as one."""


def write_model_file(path: Path, contents: Mapping[str, Any]) -> None:
    text = json.dumps({"format": FORMAT, "version": VERSION, **contents}, default=_as_json)
    # With no time stamp, equal models give equal bytes.
    write_atomically({path: gzip.compress(text.encode(), compresslevel=6, mtime=0)})


def read_model_file(path: Path) -> dict[str, Any]:
    compressed = path.read_bytes()
    try:
        contents = json.loads(gzip.decompress(compressed))
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError) as error:
        raise ModelFileError(f"{path} is damaged, or is not a model file ({error})") from None
    if not isinstance(contents, dict) or contents.get("format") != FORMAT:
        raise ModelFileError(f"{path} is not a model file")
    if contents.get("version") != VERSION:
        raise ModelFileError(
            f"{path} has format version {contents.get('version')!r}, and this release reads only "
            f"version {VERSION}; load it with the release that saved it"
        )
    return contents


def _as_json(value: object) -> Any:
    if isinstance(value, np.random.RandomState):
        return None  # the fit has moved it on, so its state no longer says how the model was made
    if hasattr(value, "__array__"):
        return np.asarray(value).tolist()
    raise ModelFileError(f"a {type(value).__name__} cannot be saved without pickle")
