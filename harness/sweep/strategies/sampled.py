"""The user's first trials, then the sampler's. Under pruning each races the best so far."""

from collections.abc import Iterator, Sequence

from harness.config.space import Space
from harness.sweep.sampler import RANDOM_DRAWS, Sampler
from harness.sweep.strategies.base import Strategy
from harness.sweep.study import Study
from harness.sweep.trial import Proposal, Trial, leader_of

WAVE = 3
"""More would keep more workers busy on one search, and learn less from each trial."""
FOLDS_PER_RACE = 1.3


class Sampled(Strategy):
    def __init__(self, study: Study, space: Space | None = None) -> None:
        super().__init__(study)
        self.sampler = Sampler(space or study.space, study.seed)

    @classmethod
    def suits(cls, study: Study) -> bool:
        return True

    def propose(self, done: Sequence[Trial]) -> list[Proposal]:
        if not done and (given := self.given_trials()):
            return given
        return self.next_wave(done)

    def next_wave(self, done: Sequence[Trial]) -> list[Proposal]:
        study = self.study
        if study.cell.search.prune:
            return self.race(done, len(done), study.trials, is_rough=False)
        numbers = range(len(done), min(len(done) + WAVE, study.trials))
        wave = self.sampler.ask(done, numbers)
        return [
            Proposal(number, "search", settings, study.fit_seed(number))
            for number, settings in zip(numbers, wave, strict=True)
        ]

    def expected_fits(self) -> Iterator[tuple[Proposal, float]]:
        study, folds = self.study, len(self.study.places)
        given = self.given_trials()
        yield from ((proposal, folds) for proposal in given)
        each = min(folds, FOLDS_PER_RACE) if study.cell.search.prune and study.trials > 1 else folds
        typical = self.sampler.ask((), range(RANDOM_DRAWS))
        fits = (study.trials - len(given)) * each / len(typical)
        yield from ((Proposal(0, "search", settings, 0), fits) for settings in typical)
        if not study.needs_no_refit:
            yield (given[0] if given else Proposal(0, "search", study.standard_settings, 0)), 1

    def given_trials(self) -> list[Proposal]:
        study = self.study
        return [
            Proposal(number, "given", study.standard_settings | given, study.fit_seed(number))
            for number, given in enumerate(study.first_trials[: study.trials])
        ]

    def race(
        self, field: Sequence[Trial], start: int, stop: int, *, is_rough: bool
    ) -> list[Proposal]:
        """The next of the trials from `start` to `stop`, against the leader of `field`.

        They share one seed, so that a race between them is about their settings.
        """
        count, leader = min(WAVE if field else 1, stop - start), leader_of(field)
        if field:
            wave = self.sampler.ask(field, range(len(field) - 1, len(field) - 1 + count))
        else:
            wave = [self.study.standard_settings | self.sampler.fixed_settings] * count
        return [
            Proposal(
                start + place,
                "scout" if is_rough else "search",
                settings,
                self.study.fit_seed(),
                rival=leader.proposal.number if leader else None,
                is_rough=is_rough,
            )
            for place, settings in enumerate(wave)
        ]
