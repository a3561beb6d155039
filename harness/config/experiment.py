"""An experiment file, key for key."""

import os
import re
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import Field, StrictInt

from harness.config.datasets import Names
from harness.config.reading import Table, read_toml, validate
from harness.config.search import Curves, Search, Selection
from harness.config.splitting import Splitting
from harness.errors import ConfigError, did_you_mean

SHIPPED = Path(str(files("harness") / "experiments"))


class Protocol(Splitting, Selection):
    """The [protocol] table."""


class Comparison(Table):
    method: str
    baseline: str
    label: str = ""
    """Labelled comparisons are the steps of an audit, drawn in the order given."""


class Published(Table):
    """A figure from a paper, to show beside ours. No fit ever reads it."""

    dataset: str
    backend: str
    method: str
    value: float
    beta: str | None = None
    width: StrictInt | None = None


class Presentation(Table):
    """The [report] table: what is compared and what the report says first."""

    title: str = "Wide boosting against gradient boosting"
    metric: str | None = Field(default=None, min_length=1)
    """The headline metric; by default the one that was tuned on."""
    margin: float = Field(default=0.02, gt=0, lt=1, strict=True)
    """A gain within this fraction of zero, either way, counts as `equivalent`."""
    notes: tuple[str, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
    without: dict[str, Names] = Field(default_factory=dict)
    """Kinds of dataset, by name. The pooled gains are also shown without each kind."""
    published: tuple[Published, ...] = ()


class Experiment(Table):
    datasets: tuple[str, ...] | None = Field(default=None, min_length=1)
    backends: tuple[str, ...] = Field(default=("xgboost", "lightgbm"), min_length=1)
    methods: tuple[str, ...] = Field(default=("gb", "wb"), min_length=1)
    seed: StrictInt = 0
    protocol: Protocol = Protocol()
    search: Search = Search()
    curves: Curves = Curves()
    report: Presentation = Presentation()
    # These four hold keys of other tables, so they are validated as they are applied.
    dataset: dict[str, dict[str, Any]] = Field(default_factory=dict)
    method: dict[str, dict[str, Any]] = Field(default_factory=dict)
    overrides: dict[str, dict[str, Any]] = Field(default_factory=dict)
    cells: tuple[dict[str, Any], ...] = ()


def names_a_file(argument: str) -> bool:
    return argument.lower().endswith(".toml")


def names_data(argument: str) -> bool:
    """Whether the argument is a data file, to be run with no configuration."""
    path = Path(argument)
    return not names_a_file(argument) and bool(path.suffix) and path.exists()


def experiment_name(argument: str) -> str:
    """The folder under results/ and reports/ for a shipped name, an experiment or a data file."""
    name = Path(argument).name
    if names_a_file(argument):
        name = name[: -len(".toml")]
    elif names_data(argument):
        name = plain_name(Path(re.sub(r"\.(gz|bz2|xz|zip|zst)$", "", name)).stem)
    if not name.strip("."):
        raise ConfigError(f"{argument!r} cannot name an experiment")
    return name


def plain_name(text: str) -> str:
    """One that is safe for a folder and for a dataset."""
    return re.sub(r"[^\w.-]+", "_", text).lstrip(".-") or "data"


def shipped_experiments() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob("*.toml"))}


def find_experiment(argument: str) -> Path:
    if names_a_file(argument):
        return Path(argument)
    shipped = shipped_experiments()
    if argument not in shipped:
        raise ConfigError(
            f"{argument!r} is not a .toml file, a data file or a shipped experiment; "
            + did_you_mean(argument, shipped)
        )
    return shipped[argument]


def read_experiment(path: Path) -> Experiment:
    return validate(Experiment, read_toml(path), str(path))


def as_toml_values(given: Any) -> Any:
    """A Python caller's tables as a file would give them. A class becomes its import path."""
    if isinstance(given, Mapping):
        return {key: as_toml_values(value) for key, value in given.items()}
    if isinstance(given, list | tuple):
        return [as_toml_values(each) for each in given]
    if isinstance(given, os.PathLike):
        return os.fspath(given)
    if hasattr(given, "__qualname__"):
        return f"{given.__module__}:{given.__qualname__}"
    if hasattr(given, "get_params"):
        raise ConfigError(
            f"give the class {type(given).__name__} with its parameters in `space`, or a function "
            "that builds the model, in place of the model itself"
        )
    return given.tolist() if hasattr(given, "tolist") else given
