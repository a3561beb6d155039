"""How our results stand to a paper's."""

import math
from collections.abc import Iterator, Sequence

from harness.config.experiment import Comparison
from harness.report.findings import Contrast, Findings
from harness.report.findings.audit import complete_steps
from harness.report.findings.contrast import median
from harness.report.prose.verdicts import tally, what_inconclusive_hides, where_decided
from harness.report.tables.published import repeated_and_published
from harness.report.wording import counted, listed, number, percent


def published_gains(findings: Findings, contrasts: Sequence[Contrast]) -> list[float]:
    gains = (findings.published_gain(*each.place) for each in contrasts if not each.failed)
    return [gain for gain in gains if math.isfinite(gain)]


def against_published(findings: Findings, pair: Comparison) -> Iterator[str]:
    if gains := published_gains(findings, findings.contrasts(pair)):
        yield (
            f"As published, WB has the lower error in {sum(gain > 0 for gain in gains)} of "
            f"{len(gains)}, with a median gain of {percent(median(gains))}."
        )
    # Error rates only: a distance in RMSE has its own unit on each dataset.
    distances = [
        abs(outcome.mean - figure.value)
        for (dataset, backend, method), outcome in findings.outcomes.items()
        if findings.manifest.datasets[dataset].design == "fixed"
        if findings.metric(dataset) == "error" and math.isfinite(outcome.mean)
        if (figure := findings.published(dataset, backend, method))
    ]
    if distances:
        yield (
            f"On fixed splits ({counted(len(distances), 'cell')}), the largest distance from a "
            f"published error rate is {number(max(distances))}."
        )
    if repeated := repeated_and_published(findings):
        inside = sum(min(ours.values) <= it.value <= max(ours.values) for ours, it in repeated)
        yield (
            f"On random splits, the published figure lies within the range of ours in {inside} of "
            f"{counted(len(repeated), 'cell')}."
        )


def audit_story(findings: Findings) -> Iterator[str]:
    """The first and last step in a sentence, then every step."""
    steps = complete_steps(findings)
    (first, at_first), (last, at_last) = steps[0], steps[-1]
    stages = [f"{_median_gain(at_last)} at “{last.label}”"]
    gains = published_gains(findings, at_last)
    if len(gains) == len(at_last):
        stages.insert(0, f"{percent(median(gains))} as published")
    elif len(steps) > 1:
        stages.insert(0, f"{_median_gain(at_first)} at “{first.label}”")
    yield (
        f"Over the {counted(len(at_last), 'comparison')} with a result at every step, the median "
        f"gain is {listed(stages)}."
    )
    for step, contrasts in steps:
        yield f"{step.label}: the median gain is {_median_gain(contrasts)}. {tally(contrasts)}."
    if decided := " ".join(where_decided(at_last)):
        yield f"At the last step, {decided}"
    yield from what_inconclusive_hides(at_last)


def _median_gain(contrasts: Sequence[Contrast]) -> str:
    return percent(median(each.gain for each in contrasts))
