"""One method against its baseline, on every dataset and back end."""

from harness.config.experiment import Comparison
from harness.report.document import Column, Entry, Row, Table
from harness.report.findings import Contrast, Findings
from harness.report.names import method_name
from harness.report.tables.entries import (
    SCORE_NOTE,
    by_dataset,
    floor_entry,
    gain_entry,
    score_entry,
    verdict_entry,
)
from harness.report.tables.flags import flag_notes, selection_cautions
from harness.report.wording import BLANK, listed, p_value, whole


def comparison_table(findings: Findings, pair: Comparison) -> Table:
    contrasts = findings.contrasts(pair)
    outcomes = [outcome for each in contrasts for outcome in (each.method, each.baseline)]
    method, baseline = method_name(pair.method), method_name(pair.baseline)
    columns = (
        Column("Back end", numeric=False),
        Column("Beta", numeric=False, secondary=True),
        Column("q", secondary=True),
        Column(method),
        Column(baseline),
        Column("Gain"),
        Column("p", secondary=True),
        Column("Verdict", numeric=False),
        Column("Trees", secondary=True),
        Column("Floor", secondary=True),
    )
    notes = [
        SCORE_NOTE,
        f"Gain is 1 − {method} / {baseline}, with its unadjusted 95% interval. "
        "The verdict follows p, which is Holm-adjusted over a dataset's back ends; bold marks a "
        "verdict. “Needs” is the smallest true gain that the test would detect 4 times in 5.",
        f"Beta kind and width q are those of a typical {method} winner; trees are {method}'s, "
        f"then {baseline}'s. The floor is a constant prediction.",
    ]
    if reasons := [each.why_untested for each in contrasts if not each.tested and not each.failed]:
        notes.append(f"Not tested: {listed(reasons)}.")
    return Table(
        f"{method} against {baseline}",
        columns,
        by_dataset(findings, ((each.place[0], _row(findings, each)) for each in contrasts)),
        (*notes, *flag_notes(findings, outcomes)),
        selection_cautions(outcomes),
    )


def _row(findings: Findings, contrast: Contrast) -> Row:
    method, baseline = contrast.method, contrast.baseline
    return (
        Entry(method.cell.backend),
        Entry(method.winner.beta or BLANK),
        Entry(whole(method.winner.width)),
        score_entry(method, bold=contrast.verdict == "better"),
        score_entry(baseline, bold=contrast.verdict == "worse"),
        gain_entry(contrast),
        Entry(p_value(contrast.p_adjusted)),
        verdict_entry(contrast),
        Entry(whole(method.winner.trees), (f"vs {whole(baseline.winner.trees)}",)),
        floor_entry(findings.floor(*contrast.place)),
    )
