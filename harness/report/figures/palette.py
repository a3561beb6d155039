"""Okabe and Ito's colours, which colour-blind readers can tell apart, each with its own marker."""

from dataclasses import dataclass

from harness.report.findings import Findings

INK = "#1b1f24"
MUTED = "#6b727b"
GRID = "#e4e7ea"
STRIPE = "#f3f5f7"


@dataclass(frozen=True)
class Look:
    colour: str
    marker: str


_BUILT_IN = {
    "gb": Look("#0072b2", "o"),
    "wb": Look("#d55e00", "s"),
    "gb-parallel": Look("#009e73", "^"),
    "native": Look("#cc79a7", "v"),
    "constant": Look(MUTED, "_"),
}
_OTHER_COLOURS = ("#56b4e9", "#e69f00", "#000000", "#882255", "#999933", "#332288")
_OTHER_MARKERS = "DPX<>"


def look(findings: Findings, method: str) -> Look:
    """The same in every figure of a report, and for a built-in method in every report."""
    if method in _BUILT_IN:
        return _BUILT_IN[method]
    index = sorted(set(findings.methods) - set(_BUILT_IN)).index(method)
    colour = _OTHER_COLOURS[index % len(_OTHER_COLOURS)]
    return Look(colour, _OTHER_MARKERS[index % len(_OTHER_MARKERS)])
