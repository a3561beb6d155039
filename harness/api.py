"""The commands as Python functions, with progress on the screen. docs/python.md has examples."""

import html
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.cli.terminal import Terminal
from harness.config.experiment import as_toml_values
from harness.config.plan import Request
from harness.estimators.frames import Frames, as_frames
from harness.records import Results
from harness.report import summary_html, summary_text
from harness.runner import refitting, running
from harness.runner.replaying import Replay
from harness.runner.sweeping import SILENT, Observer
from harness.runner.workspace import Job

if TYPE_CHECKING:
    from harness.runner.verifying import Verification

# Optuna imports this, which in a notebook asks for widgets that are never used here.
with warnings.catch_warnings(action="ignore"):
    import_module("tqdm.auto")

Location = str | os.PathLike[str]
Names = str | Sequence[str] | None


@dataclass(frozen=True, eq=False, repr=False)
class ShownResults(Results):
    """Results that display as their table, and that `verify` and `refit` take as they are."""

    job: Job = field(kw_only=True)
    advice: str = field(kw_only=True)
    """For a data file that was run with no configuration: what to use, with code."""

    def __repr__(self) -> str:
        return f"{summary_text(self)}\n\n{self.advice}".strip("\n")

    def _repr_html_(self) -> str:
        advice = f"<pre>{html.escape(self.advice)}</pre>" if self.advice else ""
        return summary_html(self) + advice


def run(
    experiment: Location | Mapping[str, Any] = "benchmark",
    *,
    data: Mapping[str, object] | None = None,
    out: Location = ".",
    name: str | None = None,
    config: Location | None = None,
    datasets: Names = None,
    backends: Names = None,
    methods: Names = None,
    trials: int | None = None,
    seed: int | None = None,
    target: Names = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> ShownResults:
    """Run an experiment, or what is left of it, and return its results as `load_results` would.

    `experiment` is a shipped name, a .toml file, the same tables as a dict, or a data file with
    its `target`. `data` maps dataset names to pairs (X, y) of DataFrames or arrays. The folders
    results/NAME and reports/NAME go into `out`; the other arguments are `harness run`'s options.
    A dataset or cell that fails is named in the results, and raises only if nothing else is left.
    """
    chosen = _names(datasets), _names(backends), _names(methods)
    trials, seed = as_toml_values([trials, seed])
    entry = {} if target is None else {"target": _names(target)}
    request = Request(*chosen, trials, seed, _checked(data), name, entry)
    job = _job(experiment, out, config, request)
    done = running.run(job, jobs=jobs, scheduler=scheduler, observer=_observer(progress))
    tables = {each.name: getattr(done.results, each.name) for each in fields(done.results)}
    return ShownResults(**tables, job=job, advice=done.advice)


def verify(
    experiment: Location | Mapping[str, Any] | ShownResults = "benchmark",
    *,
    data: Mapping[str, object] | None = None,
    out: Location = ".",
    name: str | None = None,
    config: Location | None = None,
    datasets: Names = None,
    jobs: int | None = None,
    progress: bool = True,
) -> "Verification":  # noqa: UP037, since inspect.signature would look the name up
    """Refit the recorded winners. The answer is true if all match, and lists any `faults`.

    Pass what `run` returned, or the experiment, data and folder that it was given.
    """
    from harness.runner import verifying

    job = _job(experiment, out, config, Request(data=_checked(data), name=name))
    return verifying.verify(job, _names(datasets), jobs, _observer(progress))


def refit(
    experiment: Location | Mapping[str, Any] | ShownResults = "benchmark",
    dataset: str | None = None,
    *,
    backend: str | None = None,
    method: str | None = None,
    split: int | None = None,
    save: Location | None = None,
    data: Mapping[str, object] | None = None,
    out: Location = ".",
    name: str | None = None,
    config: Location | None = None,
    jobs: int | None = None,
    progress: bool = True,
) -> Any:
    """Tune one method on all of a dataset's rows, and return it as a fitted estimator.

    Pass what `run` returned, or the experiment, data and folder that it was given. The other
    arguments are `harness refit`'s options.
    """
    job = _job(experiment, out, config, Request(data=_checked(data), name=name))
    wanted = refitting.Wanted(dataset, backend, method, split, Path(save) if save else None)
    return refitting.refit(job, wanted, jobs, _observer(progress)).model


def load_data(
    experiment: Location | Mapping[str, Any] | ShownResults = "benchmark",
    dataset: str | None = None,
    *,
    data: Mapping[str, object] | None = None,
    out: Location = ".",
    name: str | None = None,
    config: Location | None = None,
) -> Frames:
    """A dataset as the run read it: its `X`, `y` and `weights`, ready for an estimator's `fit`.

    Pass what `run` returned, or the experiment, data and folder that it was given.
    """
    job = _job(experiment, out, config, Request(data=_checked(data), name=name))
    return as_frames(Replay(job).dataset(dataset))


def _job(
    experiment: Location | Mapping[str, Any] | ShownResults,
    out: Location,
    config: Location | None,
    request: Request,
) -> Job:
    if isinstance(experiment, ShownResults):
        return experiment.job
    if not isinstance(experiment, str | os.PathLike | Mapping):
        raise TypeError(
            "the experiment should be a name, a file, a dict or what harness.run returned, not "
            + type(experiment).__name__
        )
    return Job(as_toml_values(experiment), Path(out), Path(config) if config else None, request)


def _checked(data: Mapping[str, object] | None) -> Mapping[str, object]:
    if data is not None and not (isinstance(data, Mapping) and all(type(n) is str for n in data)):
        raise TypeError('data should give each dataset a name, as in data={"mine": (X, y)}')
    return dict(data or {})


def _names(given: Names) -> list[str] | None:
    return [given] if isinstance(given, str | int) else None if given is None else list(given)


def _observer(progress: bool) -> Observer:
    return Terminal() if progress else SILENT
