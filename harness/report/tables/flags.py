"""Footnote marks, which go beside the number that they affect."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from harness.report.findings import Findings, Outcome
from harness.report.names import method_name
from harness.report.wording import listed


@dataclass(frozen=True)
class Flag:
    mark: str
    meaning: str
    applies: Callable[[Outcome], bool]


ABOUT_THE_SEARCH = (
    Flag("†", "A winner sat on a search limit.", lambda cell: bool(cell.limits)),
    Flag("‡", "Some trials diverged.", lambda cell: cell.diverged > 0),
)
ABOUT_THE_DESIGN = (
    Flag("§", "On a subsample of the rows.", lambda cell: cell.subsampled),
    Flag("¶", "Not searched: a refit of {given} settings.", lambda cell: cell.given),
)
FLAGS = ABOUT_THE_SEARCH + ABOUT_THE_DESIGN


def marks(*outcomes: Outcome, among: Sequence[Flag] = FLAGS) -> str:
    return "".join(flag.mark for flag in among if any(map(flag.applies, outcomes)))


def flag_notes(
    findings: Findings, outcomes: Sequence[Outcome], among: Sequence[Flag] = FLAGS
) -> list[str]:
    given = "published" if findings.manifest.report.published else "given"
    return [
        f"{flag.mark} {flag.meaning.format(given=given)}"
        for flag in among
        if any(map(flag.applies, outcomes))
    ]


def selection_cautions(outcomes: Iterable[Outcome]) -> tuple[str, ...]:
    """The warning that heads anything with scores selected on test data, if there are any."""
    fitted = [outcome for outcome in outcomes if outcome.cell.base != "constant"]
    on_test = [outcome for outcome in fitted if outcome.on_test]
    if not on_test:
        return ()
    subject = "These scores"
    if len(on_test) < len(fitted):
        fair = {outcome.cell.method for outcome in fitted if not outcome.on_test}
        names = [
            method_name(cell.method) + (f" on {cell.dataset}" if cell.method in fair else "")
            for cell in (outcome.cell for outcome in on_test)
        ]
        subject = f"The scores of {listed(names)}"
    return (f"{subject} were selected on test data, so they are optimistic and get no verdict.",)
