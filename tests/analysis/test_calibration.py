import numpy as np
import pytest
from scipy import stats

from benchmarks.calibration import SCENARIOS, simulate
from harness.analysis.estimate import seeds_and_rows

BY_NAME = {scenario.name: scenario for scenario in SCENARIOS}
DESIGNS = ["5 folds", "fixed split, 3 seeds"]


def within_sampling_error(comparisons):
    return stats.binom.ppf(0.975, comparisons, 0.05) / comparisons


@pytest.mark.parametrize("design", DESIGNS)
def test_a_method_against_itself_gets_a_verdict_at_most_5_percent_of_the_time(design):
    assert simulate(BY_NAME[design], "seeds", 200).verdicts <= within_sampling_error(200)


@pytest.mark.parametrize("design", DESIGNS)
def test_a_real_difference_is_found(design):
    assert simulate(BY_NAME[design], "handicap", 30).verdicts > 0.6


@pytest.mark.parametrize("seed_noise", [0.1, 1, 3, 10])
def test_three_seeds_keep_the_level_however_the_noise_is_shared(seed_noise):
    rng = np.random.default_rng(0)
    misses = 0
    for _ in range(2000):
        by_seed = rng.normal(scale=seed_noise * np.sqrt(3), size=(3, 1))
        differences = by_seed + rng.normal(scale=np.sqrt(20), size=(1, 20))
        estimate = seeds_and_rows(differences.mean(axis=1), differences.mean(axis=0))
        misses += abs(estimate.difference) > estimate.margin(0.05)
    assert misses / 2000 <= within_sampling_error(2000)
