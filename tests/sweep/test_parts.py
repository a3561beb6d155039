import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn import metrics as reference

from harness.config.space import Range
from harness.sweep import checkpoint, metrics
from harness.sweep.checkpoint import Checkpoint, CheckpointError
from harness.sweep.sampler import Sampler
from harness.sweep.schedule import plan_schedule
from harness.sweep.step import Outcome
from harness.sweep.stopping import Bound
from harness.sweep.trial import Proposal, Trial

seeded = settings(max_examples=20, derandomize=True, deadline=None)


@seeded
@given(st.integers(0, 2**31))
def test_metrics_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    scores, labels = rng.normal(size=(60, 3)).round(1), rng.permutation(np.arange(60) % 3)
    y, chances = np.eye(3)[labels], softmax(scores, axis=1)
    expected = {
        ("multiclass", "error"): reference.zero_one_loss(labels, scores.argmax(axis=1)),
        ("multiclass", "log_loss"): reference.log_loss(labels, chances),
        ("multiclass", "auc"): reference.roc_auc_score(labels, chances, multi_class="ovr"),
        ("multilabel", "error"): reference.hamming_loss(y, scores > 0),
        ("multilabel", "log_loss"): reference.log_loss(y.ravel(), expit(scores.ravel())),
        ("multilabel", "auc"): reference.roc_auc_score(y, scores),
        ("regression", "rmse"): reference.root_mean_squared_error(y.ravel(), scores.ravel()),
        ("regression", "mae"): reference.mean_absolute_error(y, scores),
    }
    assert {key: metrics.METRICS[key[1]](key[0], scores, y) for key in expected} == pytest.approx(
        expected
    )


def test_pseudo_values_of_a_mean_are_the_blocks_means():
    errors, blocks = np.arange(12.0)[:, None], np.arange(12) // 3
    values = metrics.jackknife("mae", "regression", errors, 0 * errors, blocks)
    assert values == pytest.approx([1, 4, 7, 10])


@seeded
@given(st.floats(1e-5, 2), st.floats(1.1, 1e4), st.integers(8, 200), st.booleans())
def test_a_schedule_reaches_both_ends_and_leaves_most_trials_to_scouts(low, ratio, trials, sampled):
    schedule = plan_schedule(Range(low=low, high=low * ratio, log=True), trials, sampled)
    tried = [schedule.scout_shrinkage, *schedule.ladder]
    assert (min(tried), max(tried)) == pytest.approx((low, low * ratio), rel=0.01)
    assert all(low <= shrinkage <= low * ratio for shrinkage in tried)
    assert len(schedule.ladder) < trials / 2


@pytest.mark.parametrize("shrinkage", [0.01, 0.05, 0.3])
def test_the_bound_spares_a_curve_that_will_get_there_at_any_pace(shrinkage):
    curve = list(0.2 + 2 * np.exp(-shrinkage * np.arange(1, 501)))

    def is_cut(loss):
        bound = Bound(loss, expected_rounds=int(5 / shrinkage))
        return any(bound.is_out_of_reach(curve[:rounds], 500) for rounds in range(1, 500))

    assert not is_cut(0.22)
    assert is_cut(0.15)


def test_the_sampler_learns_to_avoid_divergence():
    sampler, diverged = Sampler({"x": Range(low=0.0, high=1.0)}), []
    for number in range(40):
        chosen = sampler.ask(number, {})
        diverged.append(chosen["x"] > 0.4)
        state = "diverged" if diverged[-1] else "complete"
        sampler.tell(
            Trial(Proposal(number, "search", chosen, 0), state, [Outcome("turned", 1, 1, 1)])
        )
    assert sum(diverged[:10]) >= 4
    assert sum(diverged[20:]) <= 4


def test_the_checkpoint_returns_what_was_put_under_the_same_versions_only(tmp_path, monkeypatch):
    outcome = Outcome("diverged", np.inf, 0, 3, [(1, 0.1 + 0.2)], {"error": 1 / 3})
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


def test_a_rung_is_cut_short_only_if_its_rounds_cannot_cover_the_way():
    falling = [1.0, 0.9, 0.8, 0.7]
    rung = Bound(0.5, expected_rounds=1200, retraces_leader=True)
    assert rung.is_out_of_reach(falling, max_rounds=500)
    assert not rung.is_out_of_reach(falling, max_rounds=700)
    assert not Bound(0.5, expected_rounds=1200).is_out_of_reach(falling, max_rounds=500)
