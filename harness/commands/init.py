"""`harness init`: starter files, which run as they are."""

from importlib.resources import files
from pathlib import Path

from harness.commands.console import say
from harness.files import write_atomically

STARTERS = files("harness.commands") / "starters"


def init(folder: Path) -> None:
    for name in ("datasets.toml", "experiment.toml"):
        if (folder / name).exists():
            say(f"Kept your {name}")
        else:
            write_atomically({folder / name: (STARTERS / name).read_bytes()})
            say(f"Wrote {name}")
    say("Next: `harness datasets`, then `harness run experiment.toml`")
