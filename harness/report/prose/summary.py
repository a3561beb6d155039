"""The answer, for the first screen."""

from collections.abc import Iterator

from harness.analysis.comparisons import LEVEL
from harness.config.experiment import Comparison
from harness.report.findings import Findings
from harness.report.findings.across import lean, on_backend
from harness.report.findings.audit import complete_steps
from harness.report.findings.contrast import median
from harness.report.findings.curves import best_rounds_law
from harness.report.names import method_name
from harness.report.prose.causes import attribution, cost
from harness.report.prose.replication import against_published, audit_story
from harness.report.prose.verdicts import (
    size_of_gain,
    tally,
    what_inconclusive_hides,
    where_decided,
)
from harness.report.tables.published import replicated_pair
from harness.report.wording import counted, listed, p_equals, slope


def summary(findings: Findings) -> list[str]:
    """The headline, then what supports and qualifies it."""
    if complete_steps(findings):
        points = [*audit_story(findings), *attribution(findings, findings.steps[-1])]
    elif findings.pairs:
        points = list(_comparisons(findings))
    else:
        points = [_no_comparison(findings)]
    return [*points, *_shrinkage(findings)]


def glossary(findings: Findings) -> tuple[str, ...]:
    if not findings.pairs:
        return ()
    known = {"wb": "WB is wide boosting.", "gb": "GB is gradient boosting."}
    return (
        *(meaning for method, meaning in known.items() if method in findings.methods),
        "A comparison is one dataset on one back end, and its gain is the relative fall in test "
        "error rate or RMSE.",
    )


def _comparisons(findings: Findings) -> Iterator[str]:
    headline, *others = findings.pairs
    contrasts = findings.contrasts(headline)
    yield f"{tally(contrasts)}. {size_of_gain(contrasts)}".strip()
    if headline == replicated_pair(findings):
        yield from against_published(findings, headline)
    yield from where_decided(contrasts)
    yield from what_inconclusive_hides(contrasts)
    yield from _across_datasets(findings, headline)
    yield from cost(contrasts)
    for pair in others:
        yield f"{tally(findings.contrasts(pair))}."
    yield from attribution(findings, headline)


def _across_datasets(findings: Findings, pair: Comparison) -> Iterator[str]:
    results = []
    for backend in findings.backends:
        if test := lean(on_backend(findings.contrasts(pair), backend)):
            favoured = method_name(pair.method if test.leans_positive else pair.baseline)
            finding = f"favours {favoured}" if test.p < LEVEL else "is inconclusive"
            results.append(f"{finding} with {backend} ({p_equals(test.p)})")
    if results:
        yield f"Across datasets, a signed-rank test {listed(results)}."


def _no_comparison(findings: Findings) -> str:
    if not findings.datasets:
        return "No dataset has results."
    return (
        f"This run has scores on {counted(len(findings.datasets), 'dataset')} with "
        f"{listed(findings.backends)}, and compares no two methods."
    )


def _shrinkage(findings: Findings) -> Iterator[str]:
    slopes = [law.slope for law in map(best_rounds_law, findings.outcomes.values()) if law]
    if slopes:
        spread = f" (median of {len(slopes)} fits, {slope(min(slopes))} to {slope(max(slopes))})"
        yield (
            "The best number of rounds B against shrinkage λ has a slope of "
            f"{slope(median(slopes))} on log axes{spread if len(slopes) > 1 else ''}. "
            "At −1, a tenth of the shrinkage takes ten times the rounds."
        )
