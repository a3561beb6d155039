"""Names from users stay text in every format."""

import re
import subprocess
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from harness.report.names import file_stem
from tests.report.reading import Page, program, terminal
from tests.report.synthetic import (
    AWKWARD_METHOD,
    AWKWARD_NAMES,
    Data,
    awkward_results,
    make_results,
)

USERS_TEXT = {
    *AWKWARD_NAMES,
    AWKWARD_METHOD,
    "<u>Title</u>",
    "1. [not a link](x)",
    "# not a heading",
}


@pytest.mark.parametrize("file", ["index.html", "README.md"])
def test_in_pages(awkward_report, file):
    text = (awkward_report / file).read_text("utf-8")
    page = Page(MarkdownIt().enable("table").render(text) if file.endswith(".md") else text)
    assert USERS_TEXT - set(page.texts) == set()
    assert "Missing: <script> (*gone*)" in page.texts
    assert not page.tags & {"b", "i", "u", "script", "ol"}


def test_in_svg(awkward_report):
    texts = set(ElementTree.parse(awkward_report / "figures/forest.svg").getroot().itertext())
    assert {*AWKWARD_NAMES, f"Gain of {AWKWARD_METHOD} over GB (%)"} - texts == set()


def test_in_pdf_a_missing_glyph_is_spelt_out(awkward_report):
    command = [program("pdftotext"), awkward_report / "figures/forest.pdf", "-"]
    text = subprocess.check_output(command, encoding="utf-8")
    assert "50%_$x$" in text
    assert "[6570][636E][96C6]" in text


def test_in_the_terminal():
    text = terminal(awkward_results())
    assert [name for name in AWKWARD_NAMES if name not in text] == []
    assert "\x1b" not in terminal(make_results({"a\x1b[2Jb": Data()}))


def test_file_names_are_safe_and_differ_even_where_case_is_ignored():
    names = [
        *AWKWARD_NAMES,
        "iris",
        "Iris",
        "a b",
        "a_b",
        "a/b",
        "данные",
        "..",
        "x" * 300,
        "x" * 301,
    ]
    stems = [file_stem(name) for name in names]
    assert len(set(stems)) == len(names)
    assert [stem for stem in stems if not re.fullmatch(r"[a-z0-9_][a-z0-9_-]{0,59}", stem)] == []
    assert file_stem("breast_cancer") == "breast_cancer"
