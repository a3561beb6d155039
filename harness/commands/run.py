"""`harness run`: compute what is missing, record it, and render the report."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from harness.commands.console import console, say
from harness.commands.preparing import prepare
from harness.commands.reconciling import build_manifest, cells_to_keep
from harness.commands.sweeping import announce, local_workers, open_executor, sweep
from harness.commands.workspace import Workspace
from harness.config.plan import Plan
from harness.errors import HarnessError, UnreachableError
from harness.records.assembling import assemble_results
from harness.records.folder import Results, load_results, read_manifest, write_results
from harness.report import write_report
from harness.report.terminal import print_summary
from harness.sweep.checkpoint import Checkpoint
from harness.sweep.driver import read_finished


def run(
    plan: Plan,
    out: Path,
    *,
    jobs: int | None,
    scheduler: str | None,
    skip_unreachable: bool,
    dry_run: bool,
) -> int:
    workspace = Workspace(out, plan.name)
    work = prepare(plan, check_memory=scheduler is None)
    with workspace.checkpoint(dry_run=dry_run) as checkpoint:
        recorded = read_manifest(workspace.results)
        kept = cells_to_keep(plan, work, recorded) if recorded else []
        earlier = load_results(workspace.results) if kept else None
        if not work.studies and not kept:
            raise HarnessError("no dataset could be used, so there is nothing to run")

        harvest = read_finished(work.studies, checkpoint)
        left = [study for study in work.studies if harvest.is_missing(study)]
        if dry_run:
            announce(left, len(work.studies), local_workers(jobs, work), itemised=True)
        else:
            if left:
                executor = open_executor(plan, work, jobs, scheduler)
                announce(left, len(work.studies), executor.workers, itemised=False)
                sweep(left, checkpoint, executor, harvest)
            manifest = build_manifest(plan, work, harvest, recorded, kept)
            _deliver(
                assemble_results(manifest, work.studies, harvest, earlier), workspace, checkpoint
            )

    excused = UnreachableError if skip_unreachable else ()
    lost = [error for error in work.missing.values() if not isinstance(error, excused)]
    return 1 if lost or harvest.failures else 0


@dataclass(frozen=True)
class _Rendered:
    fingerprint: str


def _deliver(results: Results, workspace: Workspace, checkpoint: Checkpoint) -> None:
    write_results(results, workspace.results)
    print_summary(results, console)
    # Figures take seconds, so they are redrawn only if their inputs, code or files have changed.
    folders = (workspace.results, workspace.report, Path(write_report.__code__.co_filename).parent)
    if checkpoint.get("report", _Rendered) != _Rendered(_fingerprint(folders)):
        write_report(results, workspace.report)
        checkpoint.put("report", _Rendered(_fingerprint(folders)))
    say(f"Results: {workspace.results}")
    say(f"Report:  {workspace.report / 'index.html'}")


def _fingerprint(folders: tuple[Path, ...]) -> str:
    files = [file for folder in folders for file in sorted(folder.rglob("*")) if file.is_file()]
    contents = (file.read_bytes() for file in files if file.suffix != ".pyc")
    return hashlib.sha256(b"".join(contents)).hexdigest()
