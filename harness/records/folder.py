"""One experiment's folder under results/."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from harness.config.reading import validate
from harness.errors import ConfigError
from harness.files import write_atomically
from harness.records.manifest import FORMAT_VERSION, Manifest
from harness.records.tables import SCHEMAS

MANIFEST = "manifest.json"


@dataclass(frozen=True, eq=False)
class Results:
    """The tables of one experiment, as `results.scores` or `results["scores"]`."""

    manifest: Manifest
    scores: pd.DataFrame
    trials: pd.DataFrame
    curves: pd.DataFrame
    blocks: pd.DataFrame
    comparisons: pd.DataFrame
    timings: pd.DataFrame

    def __getitem__(self, table: str) -> pd.DataFrame:
        if table not in SCHEMAS:
            raise KeyError(table)
        return getattr(self, table)


def load_results(path: str | os.PathLike[str]) -> Results:
    """Read a folder such as results/benchmark. It needs no data and runs no code."""
    folder = Path(path)
    manifest = _read_manifest(folder / MANIFEST)
    tables = {}
    for name, schema in SCHEMAS.items():
        file = folder / f"{name}.csv"
        try:
            tables[name] = schema.read(file)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise ConfigError(f"{file} cannot be read: {error}") from error
    return Results(manifest, **tables)


def write_results(results: Results, folder: Path) -> None:
    contents = {
        folder / f"{name}.csv": schema.to_bytes(results[name]) for name, schema in SCHEMAS.items()
    }
    manifest = json.dumps(results.manifest.model_dump(mode="json"), indent=1, ensure_ascii=False)
    write_atomically(contents | {folder / MANIFEST: f"{manifest}\n".encode()})


def _read_manifest(file: Path) -> Manifest:
    try:
        document = json.loads(file.read_bytes())
        version = document["format_version"]
    except FileNotFoundError:
        raise ConfigError(f"no results in {file.parent}; `harness run` writes them") from None
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ConfigError(f"{file} cannot be read: {error}") from error
    if version != FORMAT_VERSION:
        raise ConfigError(
            f"{file} has format version {version!r}, and this release reads version "
            f"{FORMAT_VERSION}; upgrade the harness, or choose another folder with --out"
        )
    return validate(Manifest, document, str(file))
