"""The part of the project's README that is generated from results/."""

import math
from collections.abc import Iterator

from harness.config.experiment import Comparison
from harness.errors import HarnessError
from harness.records import Results
from harness.report.document import Paragraph
from harness.report.findings import Findings, gather
from harness.report.findings.audit import complete_steps
from harness.report.findings.contrast import median, with_verdict
from harness.report.formats.markdown import to_markdown
from harness.report.prose.replication import published_gains
from harness.report.prose.verdicts import tally
from harness.report.prose.warnings import data_notes, gaps
from harness.report.tables.published import published_table, replicated_pair
from harness.report.wording import counted, listed, percent

AUDIT_FIGURE = "reports/audit/figures/audit.svg"


def readme_excerpt(paper: Results, audit: Results) -> str:
    """The finding in three sentences, the reproduced table and the audit's figure."""
    replayed, audited = gather(paper), gather(audit)
    pair = replicated_pair(replayed)
    if pair is None or not complete_steps(audited):
        raise HarnessError("the README needs published figures, and a dataset with every step")
    finding = " ".join([_reproduction(replayed, pair), *_audit(audited)])
    caveats = dict.fromkeys((*gaps(replayed), *gaps(audited), *data_notes(replayed)))
    table = published_table(replayed, pair)
    text = to_markdown(
        [Paragraph(finding), *_side_checks(audited, audit), table, *map(Paragraph, caveats)]
    )
    return f"{text}\n![The gain at each step of the audit]({AUDIT_FIGURE})\n"


def _reproduction(findings: Findings, pair: Comparison) -> str:
    contrasts = [each for each in findings.contrasts(pair) if not each.failed]
    theirs = published_gains(findings, contrasts)
    return (
        "Under the paper's own protocol, WB has the lower error in "
        f"{sum(each.leads for each in contrasts)} of {counted(len(contrasts), 'comparison')}, "
        f"with a median gain of {percent(median(each.gain for each in contrasts))} (published: "
        f"{sum(gain > 0 for gain in theirs)} of {len(theirs)}, {percent(median(theirs))})."
    )


def _side_checks(findings: Findings, audit: Results) -> Iterator[Paragraph]:
    """The audit's comparisons that are no step, which its medians would otherwise hide."""
    for pair in audit.manifest.report.comparisons:
        if not pair.label and (contrasts := findings.contrasts(pair)):
            datasets = listed(dict.fromkeys(each.place[0] for each in contrasts))
            gain = percent(median(each.gain for each in contrasts))
            yield Paragraph(f"On {datasets}, {tally(contrasts)}; the median gain is {gain}.")


def _audit(findings: Findings) -> Iterator[str]:
    steps = complete_steps(findings)
    path = (
        f"{percent(median(each.gain for each in contrasts))} at “{step.label}”"
        for step, contrasts in steps
    )
    _, last = steps[-1]
    subsampled = {each.place[0] for each in last if each.method.subsampled}
    scope = f", with {counted(len(subsampled), 'dataset')} subsampled" if subsampled else ""
    total = counted(len(last), "comparison")
    yield f"Over the audit's {total}{scope}, the median gain is {listed(path)}."

    needed = median(each.detectable_gain for each in with_verdict(last, "inconclusive"))
    caveat = (
        "; inconclusive does not mean equal, since those tests typically needed a true gain of "
        f"{percent(needed, '')} to detect it"
    )
    yield f"At that last step, {tally(last)}{caveat if math.isfinite(needed) else ''}."
