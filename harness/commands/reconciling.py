"""What a run does with the results already in its folder: recompute, keep or retire each cell."""

from collections import defaultdict
from collections.abc import Iterable

from harness.commands.console import say
from harness.commands.preparing import Work
from harness.config.cell import Cell
from harness.config.plan import Plan
from harness.errors import ConfigError, without_folders
from harness.methods.user_code import with_source_hash
from harness.records.assembling import with_comparisons
from harness.records.changes import changes_since
from harness.records.manifest import CellRecord, Manifest
from harness.records.provenance import current_environment
from harness.sweep.driver import Harvest


def cells_to_keep(plan: Plan, work: Work, earlier: Manifest) -> list[CellRecord]:
    """Recorded cells that this run does not compute and that still belong in the table."""
    running, environment = {cell.name for cell in work.cells}, current_environment()
    changed: dict[str, list[Cell]] = defaultdict(list)
    kept, retired = [], []
    for record in earlier.cells:
        cell, loaded = record.cell, work.datasets.get(record.cell.dataset)
        current = with_source_hash(plan.cell(*cell.name), plan.folder)
        splitting, data = plan.splitting(cell.dataset), loaded.sha256 if loaded else None
        reason = ", ".join(changes_since(earlier, cell, current, splitting, data, environment))
        passed_over = plan.request.narrows or _is_missing(plan, work, cell.dataset)
        if cell.name in running:
            if reason:
                changed[reason].append(cell)
        elif reason and passed_over:
            raise ConfigError(
                f"{cell} was recorded with other settings ({reason}) and is not part of this run, "
                "so one table would mix them. Run everything, or use --out for another folder."
            )
        elif passed_over or (not reason and _runs_on_request_only(plan, cell)):
            kept.append(record)
        else:
            retired.append(cell)
    for reason, cells in changed.items():
        say(f"Recomputing {_summarise(cells)}: {reason}", "yellow")
    if retired:
        say(f"Not in this experiment any more, but still cached: {_summarise(retired)}", "yellow")
    return kept


def build_manifest(
    plan: Plan, work: Work, harvest: Harvest, earlier: Manifest | None, kept: list[CellRecord]
) -> Manifest:
    cells = kept + [CellRecord(cell=c, failure=harvest.failures.get(c.name)) for c in work.cells]
    described = (earlier.datasets if earlier else {}) | work.datasets
    places = {name: place for place, name in enumerate(plan.listed_datasets)}

    def order(dataset: str) -> tuple[int, str]:
        return places.get(plan.entry_name(dataset), len(places)), dataset

    names = sorted({record.cell.dataset for record in cells}, key=order)
    missing = dict(earlier.missing) if earlier and plan.request.narrows else {}
    missing |= {name: without_folders(str(error)) for name, error in work.missing.items()}
    return Manifest(
        name=plan.name,
        report=with_comparisons(plan.experiment.report, (record.cell.method for record in cells)),
        environment=current_environment(),
        datasets={name: described[name] for name in names},
        cells=tuple(
            sorted(cells, key=lambda record: (order(record.cell.dataset), record.cell.name))
        ),
        missing={name: missing[name] for name in sorted(missing) if name not in names},
    )


def _is_missing(plan: Plan, work: Work, dataset: str) -> bool:
    return dataset in work.missing or plan.entry_name(dataset) in work.missing


def _runs_on_request_only(plan: Plan, cell: Cell) -> bool:
    """Such as an entry tagged large, whose hours of work a default run should not discard."""
    entry = plan.entry_name(cell.dataset)
    unlisted = entry in plan.known_entries and entry not in plan.listed_datasets
    return unlisted and plan.experiment.datasets is None


def _summarise(cells: Iterable[Cell]) -> str:
    datasets, backends, methods = (
        dict.fromkeys(part) for part in zip(*(c.name for c in cells), strict=True)
    )
    return f"{', '.join(methods)} on {', '.join(datasets)} with {', '.join(backends)}"
