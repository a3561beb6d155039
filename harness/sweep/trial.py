"""One setting of a method, and how it did on the folds that it ran on."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from harness.config.space import Settings
from harness.sweep.step import Outcome

Stage = Literal["given", "search", "scout", "descent", "repeat"]


@dataclass(frozen=True)
class Proposal:
    number: int
    stage: Stage
    settings: Settings
    seed: int


@dataclass(frozen=True)
class Trial:
    proposal: Proposal
    state: Literal["complete", "pruned", "diverged"]
    folds: list[Outcome]

    @property
    def loss(self) -> float:
        return fmean(fold.loss for fold in self.folds)

    @property
    def rounds(self) -> int:
        return round(fmean(fold.rounds for fold in self.folds))


def leader_of(trials: Iterable[Trial]) -> Trial | None:
    """The best complete trial, and of equals the first."""
    complete = (trial for trial in trials if trial.state == "complete")
    return min(complete, key=lambda trial: trial.loss, default=None)
