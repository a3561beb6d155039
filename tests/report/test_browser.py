import html
import json
import os
import re
import subprocess

from tests.report.reading import program

WIDTHS = (360, 1280)
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --dump-dom"
)
# Frames stand in for screens, because Chromium has no window as narrow as a phone.
MEASURE = """<script>
onload = () => document.title = JSON.stringify(Array.from(frames, ({document: page}) => {
  const overflow = element => element.scrollWidth - element.clientWidth;
  return {
    page: overflow(page.documentElement),
    table: overflow(page.querySelector(".scroll")),
    images: [...page.images].map(image => image.naturalWidth > 0),
    answer: page.querySelector(".lead").getBoundingClientRect().bottom < 640,
  };
}));
</script>"""


def test_the_page_fits_a_phone_and_a_desktop_with_the_answer_on_the_first_screen(
    awkward_report, tmp_path
):
    command = [program("chromium"), *FLAGS.split(), f"--user-data-dir={tmp_path / 'profile'}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--no-sandbox")  # Chromium will not start as root without it.
    page = html.escape((awkward_report / "index.html").read_text("utf-8"))
    frames = "".join(
        f'<iframe width="{it}" height="640" srcdoc="{page}"></iframe>' for it in WIDTHS
    )
    screens = tmp_path / "screens.html"
    screens.write_text(f'<meta charset="utf-8">{MEASURE}{frames}', "utf-8")

    run = subprocess.run([*command, screens.as_uri()], capture_output=True, check=True, timeout=300)
    measured = json.loads(re.search(rb"<title>(.*?)</title>", run.stdout)[1])
    assert measured == [{"page": 0, "table": 0, "images": [True], "answer": True}] * len(WIDTHS)
