"""From a drawing to SVG and PDF, with the same bytes on every machine."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from harness.report.document import Picture
from harness.report.figures.labels import spelt_for_pdf
from harness.report.figures.palette import GRID, INK

_STYLE: dict[str, Any] = {
    # DejaVu Sans ships with matplotlib and decides the layout; a browser may use the others.
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": 8.5,
    "text.parse_math": False,
    "text.hinting": "no_hinting",
    "axes.titlesize": 9,
    "axes.titley": 1.0,  # A fixed place spares matplotlib from measuring every tick label.
    "axes.titlepad": 4,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": INK,
    "axes.linewidth": 0.6,
    "grid.color": GRID,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.3,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "svg.fonttype": "none",  # Text stays text: small, searchable, and in any script.
    "svg.hashsalt": "harness",
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "pdf.compression": 0,  # Builds of zlib differ in the bytes that they write.
}


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    caption: str
    figure: Figure


@contextmanager
def house_style() -> Iterator[None]:
    """Our style, over matplotlib's defaults rather than the user's matplotlibrc."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # An SVG leaves such glyphs to the viewer's fonts, and a PDF spells them out.
        warnings.filterwarnings("ignore", message="Glyph .* missing from font")
        warnings.filterwarnings("ignore", message="Matplotlib currently does not support")
        yield


def export(plot: Plot, name: str) -> Picture:
    svg, pdf = io.BytesIO(), io.BytesIO()
    plot.figure.savefig(
        svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
    )
    spelt_for_pdf(plot.figure)
    plot.figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Picture(name, plot.title, plot.caption, svg.getvalue(), pdf.getvalue())
