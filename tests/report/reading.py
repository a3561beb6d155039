"""Reading a report back, as its reader would."""

import io
import os
import shutil
from html.parser import HTMLParser

import pytest
from rich.console import Console

from harness.report.findings import gather
from harness.report.prose.summary import summary
from harness.report.terminal import print_summary


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text.strip())


def summary_of(results):
    return " ".join(summary(gather(results)))


def terminal(results, width=80, encoding="utf-8"):
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    print_summary(results, Console(file=stream, width=width))
    stream.seek(0)
    return stream.read()


def rows_of(table):
    """Each row as a dictionary by column title, under the name of its group."""
    titles = [f"{column.span} {column.title}".strip() for column in table.columns]
    return {
        group.name: [dict(zip(titles, row, strict=True)) for row in group.rows]
        for group in table.groups
    }


def program(name):
    if path := shutil.which(name):
        return path
    stop = pytest.fail if os.environ.get("HARNESS_REQUIRE_TOOLS") == "1" else pytest.skip
    return stop(f"{name} is not on PATH")
