"""The results, indexed once for everything that the report says about them."""

from harness.report.findings.contrast import Contrast
from harness.report.findings.index import Findings, gather
from harness.report.findings.outcome import Outcome

__all__ = ["Contrast", "Findings", "Outcome", "gather"]
