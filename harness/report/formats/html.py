"""One page that needs no other file, no network and no script."""

from base64 import b64encode
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from harness.report.document import Block, Heading
from harness.report.names import file_stem


def to_html(title: str, blocks: Sequence[Block]) -> str:
    environment = Environment(
        loader=PackageLoader("harness.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "kind": lambda block: type(block).__name__,
        "anchor": lambda heading: f"dataset-{file_stem(heading.text)}",
        "base64": lambda content: b64encode(content).decode(),
    }
    datasets = [block for block in blocks if isinstance(block, Heading) and block.level == 3]
    page = environment.get_template("page.html")
    return page.render(title=title, blocks=blocks, datasets=datasets)
