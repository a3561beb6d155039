"""Where each dataset came from."""

from harness.records.manifest import DatasetRecord
from harness.report.document import Column, Entry, Group, Table
from harness.report.findings import Findings

_COLUMNS = tuple(Column(title, numeric=False) for title in ("Dataset", "Source", "SHA-256"))


def sources_table(findings: Findings) -> Table | None:
    records = ((name, findings.manifest.datasets[name]) for name in findings.datasets)
    rows = tuple((Entry(name), _source(it), Entry(it.sha256[:12])) for name, it in records)
    return Table("Data", _COLUMNS, (Group(rows),)) if rows else None


def _source(record: DatasetRecord) -> Entry:
    facts = ", ".join(f"{key} {value}" for key, value in record.source.items() if key != "mirror")
    return Entry(facts, ("from a local copy",) if record.source.get("mirror") else ())
