"""What is not in the results, which a reader must know before anything else."""

from harness.report.findings import Findings
from harness.report.wording import listed


def gaps(findings: Findings) -> tuple[str, ...]:
    by_reason: dict[str, list[str]] = {}
    for dataset, reason in findings.manifest.missing.items():
        by_reason.setdefault(reason, []).append(dataset)
    missing = [f"Missing: {listed(names)} ({reason})" for reason, names in by_reason.items()]
    failed = [
        f"Failed: {outcome.cell} ({outcome.failure})"
        for outcome in findings.outcomes.values()
        if outcome.failure is not None
    ]
    return (*missing, *failed)


def data_notes(findings: Findings) -> tuple[str, ...]:
    records = {name: findings.manifest.datasets[name] for name in findings.datasets}
    notes = []
    if mirrored := [name for name, record in records.items() if record.source.get("mirror")]:
        notes.append(
            f"The data for {listed(mirrored, most=8)} came from a local copy, not from OpenML "
            "itself."
        )
    if subsampled := [
        f"{name} ({record.rows_used:,} of {record.rows:,} rows)"
        for name, record in records.items()
        if record.rows_used < record.rows
    ]:
        notes.append(f"Subsampled: {listed(subsampled, most=8)}.")
    return tuple(notes)
