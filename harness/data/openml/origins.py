"""OpenML's datasets, tasks and suites as origins of data."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from harness.data.openml.catalogue import Catalogue
from harness.data.origin import Origin
from harness.errors import DataError

if TYPE_CHECKING:
    from harness.data.table import SourceTable


def dataset_origin(dataset: int | str, version: int | None, catalogue: Catalogue) -> Origin:
    if isinstance(dataset, str):
        dataset = int(catalogue.record(("name", dataset, version))["dataset"])
    key = ("dataset", dataset)
    record = catalogue.record(key)

    def read() -> "SourceTable":
        from harness.data.openml.downloads import read_dataset

        return read_dataset(catalogue.verified_file(key), record)

    source = {"openml": dataset, "name": record["name"], "version": record["version"]}
    return Origin(
        address=key,
        revision=record,
        source=source | {"mirror": record["mirror"]},
        read=read,
        label=f"OpenML dataset {dataset}",
        file=catalogue.file_path(record),
    )


def task_origin(task: int, catalogue: Catalogue, suite: int | str | None = None) -> Origin:
    key = ("task", task)
    record = catalogue.record(key)
    data = dataset_origin(record["dataset"], None, catalogue)

    def read() -> "SourceTable":
        from harness.data.openml.downloads import add_task

        return add_task(data.read(), catalogue.verified_file(key), record)

    source = data.source | {"openml_task": task} | ({"openml_suite": suite} if suite else {})
    return replace(
        data,
        address=key,
        revision=[data.revision, record],
        source=source | {"mirror": record["mirror"] or data.source["mirror"]},
        read=read,
        label=f"OpenML task {task}",
    )


def suite_tasks(suite: int | str, catalogue: Catalogue) -> Iterator[tuple[str, int]]:
    """Each task's name and id. It is named after its dataset, where that can be learned."""
    taken = set()
    for task in catalogue.record(("suite", suite))["tasks"]:
        try:
            dataset_name = task_origin(task, catalogue).source["name"]
        except DataError:  # Loading the task reports it.
            dataset_name = f"task-{task}"
        name = re.sub(r"[^\w.()-]+", "_", dataset_name)
        yield f"{name}-{task}" if name in taken else name, task
        taken.add(name)
