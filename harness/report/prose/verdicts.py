"""Whether a method won, and by how much."""

import math
from collections.abc import Iterator, Sequence

from harness.report.findings import Contrast
from harness.report.findings.contrast import median, with_verdict
from harness.report.names import method_name
from harness.report.wording import counted, listed, percent, percent_range


def names_of(contrasts: Sequence[Contrast]) -> tuple[str, str]:
    first = contrasts[0]
    return method_name(first.method.cell.method), method_name(first.baseline.cell.method)


def tally(contrasts: Sequence[Contrast]) -> str:
    """A clause that counts the verdicts or, where no test was valid, the lower scores."""
    method, baseline = names_of(contrasts)
    scored = [each for each in contrasts if not each.failed]
    if not scored:
        return f"{method} and {baseline} could not be compared, because a cell failed"
    total = counted(len(scored), "comparison")
    better, worse = len(with_verdict(scored, "better")), len(with_verdict(scored, "worse"))
    if better or worse:
        clause = f"{method} is better than {baseline} in {better or 'none'} of {total}"
        clause += f" and worse in {worse or 'none'}"
        if undecided := len(scored) - better - worse:
            clause += f", with {undecided} inconclusive"
    elif any(each.tested for each in scored):
        clause = f"{method} is neither clearly better nor clearly worse than {baseline} in {total}"
    else:
        reasons = listed(each.why_untested for each in scored)
        clause = (
            f"{method} has a lower error than {baseline} in {sum(each.leads for each in scored)} "
            f"of {total}, with no valid test ({reasons})"
        )
    failed = len(contrasts) - len(scored)
    return f"{clause}; {failed} more failed" if failed else clause


def size_of_gain(contrasts: Sequence[Contrast]) -> str:
    gains = [each.gain for each in contrasts if math.isfinite(each.gain)]
    if len(gains) < 2:
        return f"The gain is {percent(gains[0])}." if gains else ""
    return (
        f"The median gain is {percent(median(gains))} (from {percent(min(gains))} to "
        f"{percent(max(gains))})."
    )


def where_decided(contrasts: Sequence[Contrast]) -> Iterator[str]:
    method, _ = names_of(contrasts)
    for verdict in ("better", "worse"):
        if decided := with_verdict(contrasts, verdict):
            yield f"{method} is {verdict} on {listed(map(_with_gain, decided), most=3)}."
    if any(each.decided for each in contrasts) and len({each.place[0] for each in contrasts}) > 1:
        yield "Up to 1 dataset in 20 gets a verdict by chance."


def what_inconclusive_hides(contrasts: Sequence[Contrast]) -> Iterator[str]:
    needed = median(each.detectable_gain for each in with_verdict(contrasts, "inconclusive"))
    if math.isfinite(needed):
        yield (
            "Inconclusive does not mean equal: those tests would typically detect a true gain "
            f"reliably only from {percent(needed, '')} up."
        )


def _with_gain(contrast: Contrast) -> str:
    place = " with ".join(contrast.place)
    if math.isnan(contrast.gain):
        return place
    interval = percent_range(*contrast.gain_interval)
    return f"{place} ({percent(contrast.gain)}, 95% interval {interval})"
