"""What the results can and cannot say about why a wide method gains."""

import math
from collections.abc import Iterator, Sequence

from harness.config.experiment import Comparison
from harness.report.findings import Contrast, Findings
from harness.report.findings.contrast import median, with_verdict
from harness.report.prose.verdicts import names_of
from harness.report.wording import counted, listed

ONE_OUTPUT = "any gain of wide boosting is averaging or step size, not width"


def cost(contrasts: Sequence[Contrast]) -> Iterator[str]:
    method, baseline = names_of(contrasts)
    scored = [(each.method, each.baseline) for each in contrasts if not each.failed]
    trees = median(
        ours.winner.trees / theirs.winner.trees
        for ours, theirs in scored
        if ours.winner.trees and theirs.winner.trees
    )
    cpu = median(a.cpu_seconds / b.cpu_seconds for a, b in scored if b.cpu_seconds)
    ratios = [
        f"{ratio:,.{1 if ratio >= 1 else 2}f} times the {what}"
        for what, ratio in (("trees", trees), ("CPU time", cpu))
        if math.isfinite(ratio)
    ]
    if ratios:
        yield f"At the median, {method} used {listed(ratios)} of {baseline}."


def attribution(findings: Findings, pair: Comparison) -> Iterator[str]:
    """A gain is put down to width only where it also holds against the control, with d > 1."""
    wide = [each for each in findings.contrasts(pair) if each.method.cell.base == "wb"]
    several = [each for each in wide if findings.manifest.datasets[each.place[0]].outputs > 1]
    if single := [each.place[0] for each in wide if each not in several]:
        yield f"With one output (d = 1), as in {listed(single, most=4)}, {ONE_OUTPUT}."
    if not several:
        return
    controlled = [
        each
        for control in findings.pairs
        if control.method == pair.method
        for each in findings.contrasts(control)
        if each.baseline.cell.base == "gb-parallel" and each.tested
        if findings.manifest.datasets[each.place[0]].outputs > 1
    ]
    if not controlled:
        yield (
            "No gain here can be put down to width: that takes a test against the control "
            "gb-parallel, which adds trees as WB does but never mixes them."
        )
        return
    wins = [" with ".join(each.place) for each in with_verdict(controlled, "better")]
    outcome = f"That points to width on {listed(wins, most=4)}." if wins else ""
    yield (
        f"Against the control, which adds trees as WB does but never mixes them, "
        f"{names_of(controlled)[0]} is better in {len(wins)} and worse in "
        f"{len(with_verdict(controlled, 'worse'))} of {counted(len(controlled), 'comparison')} "
        f"with several outputs. {outcome or 'So no gain is shown to come from width.'}"
    )
