import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.config.space import Range
from harness.sweep import checkpoint
from harness.sweep.checkpoint import Checkpoint, CheckpointError
from harness.sweep.sampler import RANDOM_DRAWS, Sampler
from harness.sweep.step import Outcome
from harness.sweep.stopping import Bound
from harness.sweep.trial import Proposal, Trial

seeded = settings(max_examples=30, derandomize=True, deadline=None)


@seeded
@given(st.integers(1, 50), st.integers(1, 500), st.booleans(), st.booleans(), st.floats(0, 1))
def test_every_share_of_a_range_is_a_value_that_it_allows(low, length, log, whole, share):
    ends = (low, low + length) if whole else (low / 7, (low + length) / 7)
    dimension = Range(low=ends[0], high=ends[1], log=log)
    assert dimension.allows(dimension.at(share))
    assert dimension.at(0) <= dimension.at(share) <= dimension.at(1)


@seeded
@given(st.integers(1, 50), st.integers(0, 500), st.booleans(), st.booleans(), st.floats(0, 1))
def test_a_whole_number_comes_back_from_its_share(low, length, log, or_zero, share):
    dimension = Range(low=low, high=low + length, log=log, or_zero=or_zero)
    value = dimension.at(share)
    assert dimension.at(dimension.share_of(value)) == value


def test_proposals_do_not_depend_on_how_numpy_orders_ties(monkeypatch):
    def proposals():
        space = {"leaves": Range(low=2, high=5), "rows": Range(low=1, high=4, log=True)}
        sampler, done = Sampler(space, seed=0), []
        for number in range(30):
            [chosen] = sampler.ask(done, [number])
            loss = np.random.default_rng(number).random()
            done.append(Trial(Proposal(number, "search", chosen, 0), "complete", {}, loss, 1))
        return [trial.proposal.settings for trial in done]

    expected, argsort = proposals(), np.argsort

    def last_tie_first(values, kind=None):
        if kind == "stable":
            return argsort(values, kind=kind)
        return len(values) - 1 - argsort(values[::-1], kind="stable")

    monkeypatch.setattr(np, "argsort", last_tie_first)
    assert proposals() == expected


def test_the_random_draws_cover_every_part_of_a_range():
    drawn = Sampler({"x": Range(low=0.0, high=6.0)}, seed=3).ask((), range(RANDOM_DRAWS))
    assert sorted(int(settings["x"]) for settings in drawn) == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize("shrinkage", [0.01, 0.05, 0.3])
def test_the_bound_spares_a_curve_that_will_get_there_at_any_pace(shrinkage):
    curve = list(0.2 + 2 * np.exp(-shrinkage * np.arange(1, 501)))

    def is_cut(loss):
        bound = Bound(loss, expected_rounds=int(5 / shrinkage))
        return any(bound.is_out_of_reach(curve[:rounds], 500) for rounds in range(1, 500))

    assert not is_cut(0.22)
    assert is_cut(0.15)


def test_the_sampler_learns_to_avoid_divergence():
    sampler, done = Sampler({"x": Range(low=0.0, high=1.0)}, seed=0), []
    for number in range(40):
        [chosen] = sampler.ask(done, [number])
        state = "diverged" if chosen["x"] > 0.4 else "complete"
        done.append(Trial(Proposal(number, "search", chosen, 0), state, {}, chosen["x"], 1))
    diverged = [trial.state == "diverged" for trial in done]
    assert sum(diverged[:RANDOM_DRAWS]) >= 3
    assert sum(diverged[20:]) <= 4


def test_the_checkpoint_keeps_every_bit_of_the_scores(tmp_path):
    scores = np.random.default_rng(0).normal(size=(5, 3))
    with closing(Checkpoint(tmp_path / "c")) as cache:
        cache.put("step", Outcome("capped", np.nan, 3, 3, scores=scores))
        assert (cache.get("step", Outcome).scores == scores).all()


def test_the_checkpoint_returns_what_was_put_under_the_same_versions_only(tmp_path, monkeypatch):
    outcome = Outcome("diverged", np.inf, 0, 3, curve=[(1, 0.1 + 0.2)])
    with closing(Checkpoint(tmp_path / "c")) as cache:
        cache.put("step", outcome)
        assert cache.get("step", Outcome) == outcome
        monkeypatch.setattr(checkpoint, "numerics", lambda: {"xgboost": "0.1"})
        assert cache.get("step", Outcome) is None


def test_an_altered_record_is_damage(tmp_path):
    with closing(Checkpoint(tmp_path / "c")) as cache:
        cache.put("step", Outcome("turned", 0.25, 1, 1))
    with closing(sqlite3.connect(tmp_path / "c", isolation_level=None)) as database:
        database.execute("UPDATE work SET json = replace(json, '0.25', '0.15')")
    with (
        closing(Checkpoint(tmp_path / "c")) as cache,
        pytest.raises(CheckpointError, match="damaged"),
    ):
        cache.get("step", Outcome)
