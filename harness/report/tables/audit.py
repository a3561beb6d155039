"""The gain at each step of an audit."""

from harness.report.document import Column, Entry, Table
from harness.report.findings import Contrast, Findings
from harness.report.findings.audit import steps_by_place
from harness.report.names import method_name
from harness.report.tables.entries import FAILED, by_dataset, gain_entry
from harness.report.tables.flags import flag_notes, marks, selection_cautions
from harness.report.wording import BLANK, duration, percent


def audit_table(findings: Findings) -> Table:
    has_published = bool(findings.manifest.report.published)
    rows, outcomes = [], []
    for (dataset, backend), steps in steps_by_place(findings).items():
        published = [Entry(percent(findings.published_gain(dataset, backend)))] * has_published
        rows.append((dataset, (Entry(backend), *published, *map(_step_entry, steps))))
        outcomes += [outcome for step in steps if step for outcome in (step.method, step.baseline)]
    columns = (
        Column("Back end", numeric=False),
        *[Column("Published")] * has_published,
        *(Column(step.label) for step in findings.steps),
    )
    pairs = (
        f"{step.label}: {method_name(step.method)} against {method_name(step.baseline)}."
        for step in findings.steps
    )
    note = (
        "Gain is 1 − method / baseline. Under it are its unadjusted 95% interval where a test is "
        "valid, and the CPU time of the method / of the baseline. Bold marks a verdict, better or "
        "worse by its sign; the other gains are inconclusive."
    )
    return Table(
        "The gain at each step",
        columns,
        by_dataset(findings, rows),
        (note, " ".join(pairs), *flag_notes(findings, outcomes)),
        selection_cautions(outcomes),
    )


def _step_entry(step: Contrast | None) -> Entry:
    if step is None:
        return Entry(BLANK)
    if step.failed:
        return FAILED
    gain = gain_entry(step)
    cpu = f"{duration(step.method.cpu_seconds)} / {duration(step.baseline.cpu_seconds)}"
    interval = gain.details or ("no interval",)
    return Entry(gain.text, (*interval, cpu), marks(step.method, step.baseline), step.decided)
