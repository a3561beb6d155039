import html
import json
import os
import re
import subprocess

import pytest

from harness.report import write_report
from tests.report.reading import program
from tests.report.synthetic import audit_results, awkward_results, paper_results

WIDTHS = (390, 1280)
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --hide-scrollbars --dump-dom"
)
# Frames stand in for screens, because Chromium has no window as narrow as a phone.
MEASURE = """<script>
onload = () => document.title = JSON.stringify(Array.from(frames, ({document: page}) => {
  const overflow = element => element.scrollWidth - element.clientWidth;
  return {
    page: overflow(page.documentElement),
    table: overflow(page.querySelector(".scroll")),
    images: [...new Set([...page.images].map(image => image.naturalWidth > 0))],
    answer: page.querySelector(".lead").getBoundingClientRect().bottom < 640,
  };
}));
</script>"""


@pytest.mark.parametrize("make", [awkward_results, paper_results, audit_results])
def test_the_page_fits_a_phone_and_a_desktop_with_the_answer_on_the_first_screen(make, tmp_path):
    command = [program("chromium"), *FLAGS.split(), f"--user-data-dir={tmp_path / 'profile'}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--no-sandbox")  # Chromium will not start as root without it.
    write_report(make(), tmp_path)
    page = html.escape((tmp_path / "index.html").read_text("utf-8"))
    frames = "".join(
        f'<iframe width="{it}" height="640" srcdoc="{page}"></iframe>' for it in WIDTHS
    )
    screens = tmp_path / "screens.html"
    screens.write_text(f'<meta charset="utf-8">{MEASURE}{frames}', "utf-8")

    run = subprocess.run([*command, screens.as_uri()], capture_output=True, check=True, timeout=300)
    measured = json.loads(re.search(rb"<title>(.*?)</title>", run.stdout)[1])
    assert measured == [{"page": 0, "table": 0, "images": [True], "answer": True}] * len(WIDTHS)
