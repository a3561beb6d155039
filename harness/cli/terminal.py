"""What the commands print. Names come from users, so nothing is ever read as markup."""

import html
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table

from harness.runner.sweeping import Backlog, Level, Observer
from harness.sweep.cost import Forecast, estimate_seconds
from harness.sweep.driver import OnProgress
from harness.sweep.study import Study

if TYPE_CHECKING:  # it imports Optuna, which a finished run does without
    from harness.runner.verifying import Verification

STYLES = {"detail": "dim", "warning": "yellow", "failure": "red"}
REDRAW_SECONDS = 0.5
LOG_SECONDS = 300
"""Between lines of progress where there is no bar, as in a batch job's log."""

Draw = Callable[[float, str], object]
"""Shows the share of the work that is done, and a line of text."""


class Terminal(Observer):
    def __init__(self) -> None:
        # In a notebook rich would make an HTML block of each line, so there too it writes text.
        self.console = Console(markup=False, highlight=False, emoji=False, force_jupyter=False)

    def say(self, message: str, style: str | None = None) -> None:
        """One line, never wrapped, so that paths and names can be copied and searched for."""
        self.console.print(message, style=style, soft_wrap=True)

    def notice(self, message: str, level: Level) -> None:
        self.say(message, STYLES[level])

    @contextmanager
    def sweeping(self, backlog: Backlog) -> Iterator[OnProgress]:
        self._estimate(backlog)
        has_bar = _is_notebook() or self.console.is_terminal
        pause = REDRAW_SECONDS if has_bar else LOG_SECONDS
        forecast, drawn = Forecast(backlog.left), -math.inf if has_bar else time.monotonic()
        to_do = Counter(study.cell.dataset for study in backlog.left)

        def on_progress(study: Study, cpu_seconds: float | None) -> None:
            nonlocal drawn
            forecast.record(study, cpu_seconds)
            dataset, is_over = study.cell.dataset, cpu_seconds is None
            to_do[dataset] -= is_over
            if is_over and not to_do[dataset] and to_do.total():
                self.say(f"{dataset}: searched; {to_do.total()} searches left", "dim")
            if time.monotonic() - drawn > pause:
                left = _duration(forecast.seconds_left / backlog.workers)
                draw(forecast.share_done, f"{dataset}: {to_do.total()} searches, about {left} left")
                drawn = time.monotonic()

        with _notebook_bar() if _is_notebook() else self._bar() as draw:
            yield on_progress

    @contextmanager
    def _bar(self) -> Iterator[Draw]:
        if not self.console.is_terminal:
            yield lambda share, text: self.say(text)
            return
        columns = (BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
        with Progress(
            *columns, console=self.console, transient=True, refresh_per_second=1 / REDRAW_SECONDS
        ) as progress:
            bar = progress.add_task("Starting", total=1)
            yield lambda share, text: progress.update(bar, completed=share, description=text)

    def show_backlog(self, backlog: Backlog) -> None:
        for name in dict.fromkeys(study.cell.name for study in backlog.left):
            studies = [study for study in backlog.left if study.cell.name == name]
            self.say(
                f"{studies[0].cell}: {len(studies)} x {studies[0].trials} trials, "
                f"about {_duration(sum(map(estimate_seconds, studies)))} of CPU"
            )
        self._estimate(backlog)

    def show_verification(self, verification: Verification) -> None:
        table = Table("Cell", "Mean of", "Recorded", "Recomputed", "Match", box=None)
        for cell in verification.cells:
            means = (f"{mean:.6g}" for mean in (cell.recorded, cell.recomputed))
            table.add_row(cell.name, cell.metric, *means, "yes" if cell.matches else "NO")
        self.console.print(table)
        for fault in verification.faults:
            self.say(fault, "red")
        self.say(verification.conclusion)

    def _estimate(self, backlog: Backlog) -> None:
        seconds = sum(map(estimate_seconds, backlog.left)) / backlog.workers
        self.say(
            f"{len(backlog.left)} of {backlog.total} searches left. Rough estimate: "
            f"{_duration(seconds)} on {backlog.workers} worker(s)."
        )


def _is_notebook() -> bool:
    return Console().is_jupyter


@contextmanager
def _notebook_bar() -> Iterator[Draw]:
    """Plain HTML, since rich's bar would need ipywidgets."""
    from IPython.display import HTML, display

    def bar(share: float, text: str) -> object:
        return HTML(f'<progress value="{share:.3f}"></progress> {html.escape(text)}')

    handle = display(bar(0, "Starting"), display_id=True)
    try:
        yield lambda share, text: handle.update(bar(share, text))
    finally:
        handle.update(HTML(""))


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
