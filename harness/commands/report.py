"""`harness report`: render from results/ alone."""

from pathlib import Path

from harness.commands.console import console, say
from harness.commands.workspace import Workspace
from harness.config.experiment import experiment_name
from harness.records import load_results
from harness.report import write_report
from harness.report.terminal import print_summary


def report(experiment: str, out: Path) -> int:
    workspace = Workspace(out, experiment_name(experiment))
    results = load_results(workspace.results)
    write_report(results, workspace.report)
    print_summary(results, console)
    say(f"Report: {workspace.report / 'index.html'}")
    return 0
