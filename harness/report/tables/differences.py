"""One dataset's rows of comparisons.csv: every metric, in its own units."""

from harness.report.document import Column, Entry, Group, Row, Table
from harness.report.findings import Contrast, Findings
from harness.report.names import method_name, metric_name
from harness.report.tables.entries import FAILED
from harness.report.wording import listed, number, p_value

_COLUMNS = (
    Column("Back end", numeric=False),
    Column("Metric", numeric=False),
    Column("Difference"),
    Column("p", secondary=True),
    Column("Verdict", numeric=False),
)


def differences_table(findings: Findings, dataset: str) -> Table | None:
    groups, tests = [], []
    for pair in findings.pairs:
        in_any_metric = findings.by_pair[pair.method, pair.baseline]
        if contrasts := [each for each in in_any_metric if each.place[0] == dataset]:
            name = f"{method_name(pair.method)} − {method_name(pair.baseline)}"
            groups.append(Group(tuple(map(_row, contrasts)), name, pair.label))
            tests += [each.test for each in contrasts if each.tested]
    if not groups:
        return None
    notes = ["Lower is better, except for AUC."]
    if tests:
        notes.append(f"With unadjusted 95% intervals and Holm-adjusted p. Test: {listed(tests)}.")
    return Table("Paired differences in every metric", _COLUMNS, tuple(groups), tuple(notes))


def _row(contrast: Contrast) -> Row:
    names = Entry(contrast.place[1]), Entry(metric_name(contrast.metric))
    p = Entry(p_value(contrast.p_adjusted))
    if contrast.failed:
        return (*names, FAILED, p, FAILED)
    if not contrast.tested:
        verdict = Entry(contrast.verdict, (contrast.why_untested,))
        return (*names, Entry(number(contrast.difference)), p, verdict)
    scale = contrast.high - contrast.low
    interval = f"{number(contrast.low, scale)} to {number(contrast.high, scale)}"
    needs = () if contrast.decided else (f"needs {number(contrast.detectable, scale)}",)
    verdict = Entry(contrast.verdict, needs, bold=contrast.decided)
    return (*names, Entry(number(contrast.difference, scale), (interval,)), p, verdict)
