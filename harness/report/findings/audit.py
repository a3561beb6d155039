"""The steps of an audit, over the datasets and back ends where they can be compared."""

import math

from harness.config.experiment import Comparison
from harness.report.findings.contrast import Contrast
from harness.report.findings.index import Findings


def steps_by_place(findings: Findings) -> dict[tuple[str, str], list[Contrast | None]]:
    """For each (dataset, back end) that ran any step, every step in order."""
    steps = [{each.place: each for each in findings.contrasts(step)} for step in findings.steps]
    places = [(dataset, backend) for dataset in findings.datasets for backend in findings.backends]
    return {
        place: [step.get(place) for step in steps]
        for place in places
        if any(place in step for step in steps)
    }


def complete_steps(findings: Findings) -> list[tuple[Comparison, list[Contrast]]]:
    """Each step, over only the places with a gain at every step, so that medians compare."""
    complete = {
        place
        for place, steps in steps_by_place(findings).items()
        if all(step and math.isfinite(step.gain) for step in steps)
    }
    if not complete:
        return []
    return [
        (step, [each for each in findings.contrasts(step) if each.place in complete])
        for step in findings.steps
    ]
