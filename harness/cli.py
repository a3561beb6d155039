"""Arguments in, one command out. Commands are imported on use, to keep `--help` instant."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from harness.errors import HarnessError

INTERRUPTED = 130

app = typer.Typer(
    help="Fair, reproducible benchmarks of gradient boosting (gb) against wide boosting (wb).",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Experiment = Annotated[str, typer.Argument(help="A shipped experiment's name, or a .toml file.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder that holds results/.")]
Config = Annotated[Path | None, typer.Option(metavar="FILE", help="The datasets.toml to use.")]
Datasets = Annotated[str | None, typer.Option(metavar="A,B", help="Only these datasets.")]
Jobs = Annotated[int | None, typer.Option(min=1, help="Worker processes [default: all cores].")]


def _names(given: str | None) -> list[str] | None:
    if given is None:
        return None
    if names := [name.strip() for name in given.split(",") if name.strip()]:
        return names
    raise typer.BadParameter("a list of names is empty")


@app.command()
def run(
    experiment: Experiment = "benchmark",
    datasets: Datasets = None,
    backends: Annotated[
        str | None, typer.Option(metavar="A,B", help="Of xgboost, lightgbm and sklearn.")
    ] = None,
    methods: Annotated[
        str | None, typer.Option(metavar="A,B", help="Of gb, wb, gb-parallel, native and yours.")
    ] = None,
    trials: Annotated[int | None, typer.Option(min=1, help="Trials per search.")] = None,
    seed: Annotated[int | None, typer.Option(help="Of the splits and the searches.")] = None,
    config: Config = None,
    out: Out = Path(),
    jobs: Jobs = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    skip_unreachable: Annotated[
        bool, typer.Option("--skip-unreachable", help="Succeed without what OpenML cannot give.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the work left, with a time estimate.")
    ] = False,
) -> None:
    """Run an experiment, or what is left of it, and render its report."""
    from harness.config.plan import Request, make_plan

    request = Request(_names(datasets), _names(backends), _names(methods), trials, seed)
    plan = make_plan(experiment, config, request)

    from harness.commands.run import run

    raise typer.Exit(
        run(
            plan,
            out,
            jobs=jobs,
            scheduler=scheduler,
            skip_unreachable=skip_unreachable,
            dry_run=dry_run,
        )
    )


@app.command()
def report(experiment: Experiment = "benchmark", out: Out = Path()) -> None:
    """Render the report from results/ alone."""
    from harness.commands.report import report

    raise typer.Exit(report(experiment, out))


@app.command()
def verify(
    experiment: Experiment = "benchmark",
    datasets: Datasets = None,
    config: Config = None,
    out: Out = Path(),
    jobs: Jobs = None,
) -> None:
    """Refit the recorded winners and compare their scores with the record."""
    from harness.commands.verify import verify

    raise typer.Exit(verify(experiment, out, config, _names(datasets), jobs))


@app.command()
def datasets(config: Config = None) -> None:
    """Load each entry of datasets.toml and show how it was read."""
    from harness.commands.datasets import show_datasets

    raise typer.Exit(show_datasets(config))


@app.command()
def init() -> None:
    """Write a starter datasets.toml and experiment.toml here."""
    from harness.commands.init import init

    init(Path())


@app.command()
def refit(
    dataset: Annotated[str, typer.Option(help="The dataset whose winner is wanted.")],
    save: Annotated[Path, typer.Option(metavar="FILE", help="Where the model goes.")],
    experiment: Experiment = "benchmark",
    backend: Annotated[str, typer.Option(help="The winner's back end.")] = "xgboost",
    method: Annotated[str, typer.Option(help="The winner's method.")] = "wb",
    split: Annotated[int, typer.Option(help="The outer split whose search it won.")] = 0,
    config: Config = None,
    out: Out = Path(),
) -> None:
    """Refit a recorded winner on all of its dataset and save it as an estimator."""
    from harness.commands.refit import refit

    refit(experiment, out, config, (dataset, backend, method), split, save)


@app.command()
def export(
    storage: Annotated[str, typer.Option(metavar="URL", help="Such as sqlite:///studies.db.")],
    experiment: Experiment = "benchmark",
    out: Out = Path(),
) -> None:
    """Copy the recorded studies to Optuna storage, for optuna-dashboard."""
    from harness.commands.export import export

    export(experiment, out, storage)


def main() -> None:
    # Parallelism comes from workers. They inherit this, and NumPy reads it on import.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    try:
        app()
    except HarnessError as error:
        typer.echo(f"error: {error}", err=True)
        sys.exit(error.exit_status)
    except OSError as error:
        typer.echo(f"error: {error}", err=True)
        sys.exit(1)
    except SystemExit as stop:
        if stop.code == INTERRUPTED:  # Typer's answer to Ctrl-C
            typer.echo(
                "\nStopped. Finished work is saved: run the same command to go on.", err=True
            )
        raise
