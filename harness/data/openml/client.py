"""Calls to the `openml` client, each giving a plain record. Only the child imports this."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import openml
import pyarrow.parquet as pq
import requests
import urllib3
from openml.exceptions import OpenMLHashException, OpenMLServerException

from harness.errors import DataError

TRIES = 2
NAMESPACE = {"oml": "http://openml.org/openml"}

Record = dict[str, Any]
"""JSON values. A "file" is the path of a download, for the parent to move to safety."""


def configure(server: str, scratch: Path) -> None:
    openml.config.server = server
    openml.config.apikey = ""  # The client would add a user's key to every download address.
    openml.config.set_root_cache_directory(scratch)
    openml.config.set_retry_policy("human", TRIES)


def explain(error: Exception) -> str:
    if isinstance(error, OpenMLServerException):
        return f"the server says: {error.message.removesuffix(' - None')}"
    if isinstance(error, OpenMLHashException):
        if "encoding" in str(error):
            return "the server sends the file without its text encoding, so the client rejects it"
        return "the download does not match its checksum; it was cut short or altered"
    if isinstance(error, requests.RequestException | urllib3.exceptions.HTTPError):
        return "the connection failed or the download was cut short"
    status = [line for line in str(error).splitlines() if line.startswith("Status code")]
    return f"the server's reply is not usable ({status[0] if status else type(error).__name__})"


def _fetch_name(name: str, version: int | None) -> Record:
    try:
        return {"dataset": int(openml.datasets.get_dataset(name, version=version).dataset_id or 0)}
    except RuntimeError:
        raise DataError("there is no such dataset; check the name and version") from None


def _fetch_dataset(dataset_id: int) -> Record:
    openml.datasets.get_dataset(dataset_id)
    if _status(dataset_id) == "deactivated":
        raise DataError("it is marked deactivated, which means faulty; choose another version")
    dataset = openml.datasets.get_dataset(dataset_id, download_data=True)
    nominal = []
    if dataset.parquet_file:
        _check_parquet(dataset.parquet_file)
        # Parquet keeps only text as categories, so classes such as 1, 2, 3 may come as numbers.
        nominal = [each.name for each in dataset.features.values() if each.data_type == "nominal"]
    return {
        "name": dataset.name,
        "version": dataset.version,
        "targets": _names(dataset.default_target_attribute),
        "nominal": nominal,
        "row_ids": _names(dataset.row_id_attribute),
        "ignored": _names(dataset.ignore_attribute),
        "file": str(dataset.parquet_file or dataset.data_file),
    }


def _fetch_task(task_id: int) -> Record:
    task: Any = openml.tasks.get_task(task_id)
    is_supervised = isinstance(task, openml.OpenMLClassificationTask | openml.OpenMLRegressionTask)
    if not is_supervised or isinstance(task, openml.OpenMLLearningCurveTask):
        raise DataError(f"it is a {task.task_type} task, not classification or regression")
    splits = Path(openml.config.get_cache_directory(), "tasks", str(task_id), "datasplits.arff")
    # The public method also parses the file, which for a large task looks like a stall.
    task._download_split(splits)
    parameters = task.estimation_procedure["parameters"] or {}
    return {
        "dataset": task.dataset_id,
        "targets": _names(task.target_name),
        "is_regression": isinstance(task, openml.OpenMLRegressionTask),
        "splits": int(parameters.get("number_repeats") or 1)
        * int(parameters.get("number_folds") or 1),
        "file": str(splits),
    }


def _fetch_suite(suite: int | str) -> Record:
    if not (tasks := openml.study.get_suite(suite).tasks):
        raise DataError("it lists no tasks")
    return {"tasks": tasks}


def _check_parquet(path: str) -> None:
    """Unlike ARFF it comes with no checksum, so read it through before it is kept."""
    try:
        pq.ParquetFile(path).scan_contents()
    except (OSError, ValueError):
        raise DataError("the download is not whole Parquet; it was cut short or altered") from None


def _status(dataset_id: int) -> str | None:
    """The client parses the description but drops this field."""
    folder = Path(openml.config.get_cache_directory(), "datasets", str(dataset_id))
    return ElementTree.parse(folder / "description.xml").findtext("oml:status", None, NAMESPACE)


def _names(given: str | list[str] | None) -> list[str]:
    """OpenML lists columns by repeating a field, or with commas, quoted or not."""
    joined = given if isinstance(given, str) else ",".join(given or [])
    return [name for part in joined.split(",") if (name := part.strip(" \"'"))]


FETCHERS: dict[str, Callable[..., Record]] = {
    "name": _fetch_name,
    "dataset": _fetch_dataset,
    "task": _fetch_task,
    "suite": _fetch_suite,
}
