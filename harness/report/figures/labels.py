"""Users' names in a figure, where space is fixed and the bundled font lacks some scripts."""

from functools import cache
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font
from matplotlib.ft2font import FT2Font, LoadFlags
from matplotlib.text import Text

from harness.report.names import printable

_POINTS_PER_INCH = 72


def inches(text: str, size: float = 8.5) -> float:
    """How wide `text` is, ignoring kerning."""
    return sum(map(_advance, text)) * size / _POINTS_PER_INCH


def shortened(name: str, room: float, size: float = 8.5) -> str:
    """Cut in the middle, since long names tend to differ at their ends."""
    whole = text = printable(name)
    kept = min(len(whole) // 2, 60)
    while inches(text, size) > room and kept > 1:
        kept -= 1
        text = f"{whole[:kept]}…{whole[-kept:]}"
    return text


def spelt_for_pdf(figure: Figure) -> None:
    """Put code points in place of missing glyphs, which would all be the same empty box."""
    for label in figure.findobj(Text):
        text = label.get_text()
        if not text.isascii() and not all(map(_has_glyph, text.replace("\n", ""))):
            spelt = "".join(c if _has_glyph(c) or c == "\n" else f"[{ord(c):X}]" for c in text)
            label.set_text(spelt)
            label.set_fontsize(float(label.get_fontsize()) * inches(text) / inches(spelt))


@cache
def _advance(character: str) -> float:
    """In ems. A missing glyph gets room for its code point at half size."""
    if not _has_glyph(character):
        return 1.6
    font = _font()
    font.set_size(_POINTS_PER_INCH, 1)  # An inch to the em, at one dot per inch.
    return font.load_char(ord(character), LoadFlags.NO_HINTING).linearHoriAdvance / 2**16


def _has_glyph(character: str) -> bool:
    return _font().get_char_index(ord(character)) != 0


def _font() -> FT2Font:
    return get_font(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))
