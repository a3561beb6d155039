"""Running the studies that are left, with an estimate before and a progress bar during."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing

import joblib
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from harness.commands.console import console, say
from harness.commands.preparing import Work
from harness.config.plan import Plan
from harness.errors import ConfigError
from harness.methods.user_code import local_files
from harness.sweep.checkpoint import Checkpoint
from harness.sweep.cost import estimate_seconds
from harness.sweep.driver import Driver, Harvest
from harness.sweep.executors.base import Executor
from harness.sweep.executors.local import LocalExecutor
from harness.sweep.study import Study


def local_workers(jobs: int | None, work: Work) -> int:
    wanted = jobs or joblib.cpu_count()  # which respects affinity and container limits
    if wanted > work.most_workers:
        say(f"Memory holds {work.most_workers} of the {wanted} workers asked for.", "yellow")
    return min(wanted, work.most_workers)


def open_executor(plan: Plan, work: Work, jobs: int | None, scheduler: str | None) -> Executor:
    if scheduler is None:
        return LocalExecutor(local_workers(jobs, work))
    try:
        from harness.sweep.executors.dask import DaskExecutor
    except ImportError as error:
        raise ConfigError('--scheduler needs the extra: pip install ".[cluster]"') from error
    estimators = [cell.estimator for cell in work.cells if cell.estimator]
    files = {file for estimator in estimators for file in local_files(estimator, plan.folder)}
    return DaskExecutor(scheduler, files, plan.folder)


def announce(left: Sequence[Study], total: int, workers: int, *, itemised: bool) -> None:
    if itemised:
        for name in dict.fromkeys(study.cell.name for study in left):
            studies = [study for study in left if study.cell.name == name]
            say(
                f"{studies[0].cell}: {len(studies)} x {studies[0].trials} trials, "
                f"about {_duration(sum(map(estimate_seconds, studies)))} of CPU"
            )
    say(
        f"{len(left)} of {total} searches left. Rough estimate: "
        f"{_duration(sum(map(estimate_seconds, left)) / workers)} on {workers} worker(s)."
    )


def sweep(
    left: Sequence[Study], checkpoint: Checkpoint, executor: Executor, harvest: Harvest
) -> None:
    to_do = Counter[str]()
    for study in left:
        to_do[study.cell.dataset] += study.trials + len(study.curve_shrinkages)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.remaining:.0f} trials and curves left"),
        TimeElapsedColumn(),
    )
    progress = Progress(*columns, console=console, transient=True, refresh_per_second=2)
    bar = progress.add_task("Starting", total=to_do.total())

    def advance(study: Study, count: int) -> None:
        progress.update(bar, advance=count, description=study.cell.dataset)
        to_do[study.cell.dataset] -= count
        if not to_do[study.cell.dataset]:
            say(f"{study.cell.dataset}: searched; {to_do.total()} trials and curves left", "dim")

    with closing(executor), progress:
        Driver(checkpoint, executor, harvest, advance).run(left)


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
