"""OpenML's datasets, tasks and suites as origins of data."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from harness.config.datasets import DatasetEntry
from harness.data.openml.catalogue import Catalogue, Key
from harness.data.origin import Origin
from harness.errors import DataError, check_known

if TYPE_CHECKING:
    from harness.data.table import SourceTable


def dataset_origin(dataset: int | str, version: int | None, catalogue: Catalogue) -> Origin:
    if isinstance(dataset, str):
        dataset = int(catalogue.record(("name", dataset, version))["dataset"])
    key = ("dataset", dataset)
    record = catalogue.record(key)

    def read() -> SourceTable:
        from harness.data.openml.downloads import read_dataset

        return _read_download(catalogue, key, lambda path: read_dataset(path, record))

    source = {"openml": dataset, "name": record["name"], "version": record["version"]}
    return Origin(
        address=[catalogue.server_id, key],
        revision=record,
        source=source | {"mirror": catalogue.is_mirror},
        read=read,
        label=f"OpenML dataset {dataset}",
        file=catalogue.file_path(record),
    )


def task_origin(task: int, entry: DatasetEntry, catalogue: Catalogue) -> Origin:
    key = ("task", task)
    record = catalogue.record(key)
    data = dataset_origin(record["dataset"], None, catalogue)

    def read() -> SourceTable:
        from harness.data.openml.downloads import add_task

        table = data.read()
        return _read_download(catalogue, key, lambda path: add_task(table, path, record, entry))

    suite = {"openml_suite": entry.openml_suite} if entry.openml_suite else {}
    return replace(
        data,
        address=[catalogue.server_id, key],
        revision=[data.revision, record],
        source=data.source | {"openml_task": task} | suite,
        read=read,
        label=f"OpenML task {task}",
    )


def _read_download(
    catalogue: Catalogue, key: Key, read: Callable[[Path], SourceTable]
) -> SourceTable:
    from harness.data.table import TooLargeError

    path = catalogue.verified_file(key)
    try:
        return read(path)
    except TooLargeError:
        raise
    except DataError:
        catalogue.forget(key)
        raise


def suite_tasks(entry: DatasetEntry, catalogue: Catalogue) -> Iterator[tuple[str, int | DataError]]:
    """The name and id of each task that the entry chooses. Nothing is downloaded to decide."""
    assert entry.openml_suite is not None
    tasks, undescribed = _name_tasks(catalogue.record(("suite", entry.openml_suite)), catalogue)
    names = {str(task): name for name, task in tasks.items()} | {name: name for name in tasks}
    if not undescribed:
        for key in ("only", "skip", "members"):
            known = tasks if key == "members" else names
            given = map(str, getattr(entry, key))
            check_known(given, known, f"{entry.where}: {key}: the suite has no dataset")
    only, skip = ({names.get(str(key)) for key in keys} for keys in (entry.only, entry.skip))
    for name, task in tasks.items():
        # A task that could not be described may be one whose name was asked for in vain.
        is_chosen = not only or name in only or (None in only and task in undescribed)
        if name in skip or not is_chosen:
            continue
        if task in undescribed:
            yield name, undescribed[task]
            continue
        try:
            if name in only or not _is_too_large(task, entry, catalogue):
                yield name, task
        except DataError as error:
            yield name, type(error)(f"{error}; list it in skip or in only")


def _name_tasks(
    suite: dict[str, list[int]], catalogue: Catalogue
) -> tuple[dict[str, int], dict[int, DataError]]:
    """Each task by its dataset's name, and why that could not be learned for some."""
    tasks, undescribed = {}, {}
    for task in suite["tasks"]:
        try:
            name = re.sub(r"[^\w.()-]+", "_", catalogue.record(("member", task))["name"])
        except DataError as error:
            name, undescribed[task] = f"task-{task}", error
        tasks[f"{name}-{task}" if name in tasks else name] = task
    return tasks, undescribed


def _is_too_large(task: int, entry: DatasetEntry, catalogue: Catalogue) -> bool:
    if not (limits := entry.skip_above.model_dump(exclude_none=True)):
        return False
    size = catalogue.record(("size", catalogue.record(("member", task))["dataset"]))
    return any(size[measure] > limit for measure, limit in limits.items())
