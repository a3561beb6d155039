"""From results/ back to the data and settings behind a recorded winner."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from harness.config.cell import Cell
from harness.config.datasets import DatasetEntry, find_config, parse_entries, read_entries
from harness.config.experiment import names_a_file, names_data
from harness.config.plan import FLOOR, Plan
from harness.config.search import MAX_ROUNDS, is_import_path
from harness.config.space import Settings
from harness.data.dataset import Dataset
from harness.data.loading import load_datasets
from harness.data.splits import make_splits
from harness.errors import ConfigError, DataError, HarnessError, check_known
from harness.methods.user_code import UserCode
from harness.records import load_results
from harness.records.tables import of_cells
from harness.runner.precision import repeats_in_use
from harness.runner.workspace import Job
from harness.sweep.problem import Problem


@dataclass(frozen=True)
class RecordedFit:
    settings: Settings
    seed: int
    rows: pd.DataFrame
    """Of scores.csv or grid.csv, one for each metric."""

    @property
    def rounds(self) -> int:
        """A model whose rounds were not recorded was scored after its last."""
        rounds = self.rows["rounds"].iloc[0]
        return MAX_ROUNDS if pd.isna(rounds) else int(rounds)


class Replay:
    def __init__(self, job: Job) -> None:
        self._job = job
        self.results = load_results(job.workspace.results)
        is_file = isinstance(job.experiment, str) and self._is_the_users
        self.code = UserCode((Path(str(job.experiment)).parent if is_file else Path()).absolute())

    def problems(self, names: Sequence[str]) -> Iterator[tuple[str, Problem | DataError]]:
        """Each dataset as recorded, or why it no longer is."""
        recorded = self.results.manifest.datasets
        check_known(names, recorded, "no results for")
        entries = {name: self._entry(name) for name in names}
        for name, entry in entries.items():
            key = name.rpartition("/")[0] if entry.openml_suite else name
            loaded = dict(load_datasets({key: entry}))
            dataset = loaded.get(name) or loaded.get(key)
            if dataset is None or isinstance(dataset, DataError):
                yield name, dataset or DataError("it is no longer in its suite")
                continue
            record = recorded[name]
            in_use = record.splitting.model_copy(update={"repeats": repeats_in_use(record)})
            splits = make_splits(dataset, in_use, self.cells(name)[0].seed)
            if dataset.sha256 != record.sha256:
                hashes = f"{record.sha256[:12]} was recorded, {dataset.sha256[:12]} was loaded"
                yield name, DataError(f"the data has changed: {hashes}")
            elif [s.fold.sha256 for s in splits.outer] != [s.sha256 for s in record.splits]:
                yield name, DataError("the splits differ from the recorded ones")
            else:
                yield name, Problem(dataset, splits)

    def dataset(self, name: str | None) -> Dataset:
        """As recorded. The only one need not be named."""
        names = list(self.results.manifest.datasets)
        if name is None and len(names) > 1:
            raise ConfigError(f"say which dataset: {', '.join(names)}")
        [(name, recorded)] = self.problems([name or names[0]])
        if isinstance(recorded, DataError):
            raise DataError(f"{name}: {recorded}")
        return recorded.dataset

    def cells(self, dataset: str) -> list[Cell]:
        cells = (record.cell for record in self.results.manifest.cells)
        return [cell for cell in cells if cell.dataset == dataset]

    def winner(self, cell: Cell, split: int) -> RecordedFit:
        scores, trials = (
            table[table["split"] == split]
            for table in (
                of_cells(self.results[name], {cell.name}) for name in ("scores", "trials")
            )
        )
        if scores.empty or (scores["status"] != "ok").any():
            raise HarnessError(f"{cell} has no score on split {split}")
        first = scores.iloc[0]
        trials = trials[trials["trial"].isin([first["trial"]])]
        if trials.empty and cell.base != FLOOR:
            raise HarnessError(f"the winner of {cell} on split {split} is not in trials.csv")
        if trials.empty:
            return RecordedFit({}, 0, scores)
        trial = trials.iloc[0]
        return RecordedFit(json.loads(trial["settings"]), int(trial["seed"]), scores)

    def check_code(self, cell: Cell) -> None:
        """Results may be a stranger's, so only code that the user's own file names is imported."""
        if not cell.import_paths:
            return
        if not self._is_the_users:
            raise ConfigError(f"{cell.method} runs a user's code; give the experiment's file")
        today = self.code.stamped(self._plan.cell(*cell.name))
        parts = ("import_paths", "estimator", "source_sha256")
        if any(getattr(today, part) != getattr(cell, part) for part in parts):
            raise HarnessError(f"the code or the space of {cell.method} has changed")

    def may_compute(self, metric: str) -> bool:
        """By the same rule, a user's metric is imported only if their own file names it."""
        if not is_import_path(metric):
            return True
        if not self._is_the_users or metric not in self._named_metrics:
            return False
        self.code.revision(metric)
        return True

    @cached_property
    def _named_metrics(self) -> set[str | None]:
        cells = (self._plan.cell(*record.cell.name) for record in self.results.manifest.cells)
        return {
            self._plan.experiment.report.metric,
            *(cell.selection.tuning_name for cell in cells),
        }

    def _entry(self, dataset: str) -> DatasetEntry:
        """As recorded, except that the manifest does not say where local data is."""
        keys, data = dict(self.results.manifest.datasets[dataset].entry), self._job.request.data
        if "openml_suite" in keys:
            keys["only"] = [dataset.rpartition("/")[2]]
        elif "memory" in keys and dataset not in data:
            raise ConfigError(
                f"{dataset} was passed from Python; pass it again, to harness.verify or "
                "harness.refit"
            )
        elif "path" in keys:
            config = self._job.config
            known = (
                self._plan.known_entries
                if self._is_the_users
                else read_entries(find_config(config))
            )
            if dataset not in known or not known[dataset].files:
                raise ConfigError(
                    f"{dataset} was read from {keys['path']}; say where that is with --config, or "
                    "give the experiment's file"
                )
            keys |= zip(("path", "test_path"), map(str, known[dataset].files), strict=False)
        given = {dataset: data[dataset]} if "memory" in keys else None
        return parse_entries({dataset: keys}, Path(), "manifest.json", given)[dataset]

    @property
    def _is_the_users(self) -> bool:
        """Whether the caller gave the experiment itself, and not just the name of its results."""
        given = self._job.experiment
        return not isinstance(given, str) or names_a_file(given) or names_data(given)

    @cached_property
    def _plan(self) -> Plan:
        return self._job.plan()
