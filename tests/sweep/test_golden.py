"""A change that moves any score must raise NUMERICS_VERSION, or checkpoints would go stale.

After raising it, record the new scores with HARNESS_RECORD_GOLDEN=1. A version that is already
recorded cannot be recorded again.
"""

import json
import os
from pathlib import Path

import pytest

from harness.sweep.environment import NUMERICS_VERSION, library_versions

GOLDEN = Path(__file__).with_name("golden.json")
EXPERIMENT = """
dataset.data.builtin = "{}"
protocol.inner_folds = 2
search = {{trials = 16, max_rounds = 30}}
"""
CASES = [
    ("wine", "xgboost", "wb"),
    ("wine", "lightgbm", "native"),
    ("breast_cancer", "lightgbm", "wb"),
    ("diabetes", "xgboost", "gb-parallel"),
    ("iris", "sklearn", "gb"),
]


def test_scores_have_not_moved(studies, run_search):
    scores = {}
    for data, backend, method in CASES:
        found = studies(EXPERIMENT.format(data), backends=[backend], methods=[method])
        result = run_search(found[backend, method])
        losses = sum(trial.loss for trial in result.trials)
        scores[f"{data} {backend} {method}"] = losses + sum(result.test.metrics.values())

    golden = json.loads(GOLDEN.read_text())
    if os.environ.get("HARNESS_RECORD_GOLDEN") and golden["numerics"] < NUMERICS_VERSION:
        golden = {"numerics": NUMERICS_VERSION, "libraries": library_versions(), "scores": scores}
        GOLDEN.write_text(json.dumps(golden, indent=1) + "\n")
    assert golden["numerics"] == NUMERICS_VERSION
    if golden["libraries"] != library_versions():
        pytest.skip("the golden scores hold for the library versions in golden.json")
    assert scores == pytest.approx(golden["scores"], rel=1e-7)
