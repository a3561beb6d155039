"""A change that moves any score must raise NUMERICS_VERSION, or checkpoints would go stale.

After raising it, or after `make lock`, record the new scores with HARNESS_RECORD_GOLDEN=1. The same
version cannot be recorded again with the same libraries.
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
    ("linnerud", "lightgbm", "wb-fresh"),
]


def test_scores_have_not_moved(studies, run_search, score):
    scores = {}
    for data, backend, method in CASES:
        found = studies(EXPERIMENT.format(data), backends=[backend], methods=[method])
        result = run_search(study := found[backend, method])
        losses = sum(trial.loss for trial in result.trials)
        scores[f"{data} {backend} {method}"] = losses + score(study, study.tune_on, result)

    golden = json.loads(GOLDEN.read_text())
    is_new = golden["numerics"] < NUMERICS_VERSION or golden["libraries"] != library_versions()
    if os.environ.get("HARNESS_RECORD_GOLDEN") and is_new:
        golden = {"numerics": NUMERICS_VERSION, "libraries": library_versions(), "scores": scores}
        GOLDEN.write_text(json.dumps(golden, indent=1) + "\n")
    assert golden["numerics"] == NUMERICS_VERSION
    versions = f"recorded with {golden['libraries']}, and run with {library_versions()}"
    assert scores == pytest.approx(golden["scores"], rel=1e-7), versions
