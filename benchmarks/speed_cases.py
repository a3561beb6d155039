"""The train and test files of the speed comparison, and the baseline script's runs on them."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from sklearn.datasets import load_digits, make_classification
from sklearn.model_selection import train_test_split

LEARNERS = ("wb-xgboost", "gb-xgboost", "gb-lightgbm")
SEEDS = (0, 1, 2)


@dataclass(frozen=True)
class Case:
    name: str
    openml_id: int | None
    train_rows: int
    held_aside: bool
    """Never looked at while the search's constants were being chosen."""


CASES = (
    Case("digits", None, 1200, held_aside=False),
    Case("segment", 36, 1300, held_aside=False),
    Case("yeast", 181, 1000, held_aside=False),
    Case("cmc", 23, 1000, held_aside=True),
    Case("pendigits", 32, 3000, held_aside=True),
    Case("synthetic", None, 2000, held_aside=True),
)


def _table(case: Case) -> tuple[pd.DataFrame, pd.Series]:
    if case.name == "digits":
        return load_digits(return_X_y=True, as_frame=True)
    if case.name == "synthetic":
        x, y = make_classification(
            10_000, 10, n_informative=6, n_classes=4, flip_y=0.05, random_state=0
        )
        return pd.DataFrame(x.round(3)), pd.Series(y)

    import openml

    openml.config.server = os.environ.get("HARNESS_OPENML_SERVER", openml.config.server)
    dataset = openml.datasets.get_dataset(case.openml_id)
    x, y, *_ = dataset.get_data(target=dataset.default_target_attribute)
    return x.astype(float), y


def write_files(case: Case, seed: int, folder: Path) -> tuple[Path, Path]:
    """Each seed has its own split, so the quality interval covers split noise as well."""
    train, test = (folder / f"{case.name}-{seed}-{part}.csv" for part in ("train", "test"))
    if not test.exists():
        x, y = _table(case)
        table = x.set_axis([f"x{i}" for i in range(x.shape[1])], axis=1)
        table["label"] = [f"class_{label}" for label in y]
        parts = train_test_split(table, train_size=case.train_rows, stratify=y, random_state=seed)
        for part, path in zip(parts, (train, test), strict=True):
            part.to_csv(path, index=False)
    return train, test


def run_baseline(script: Path, case: Case, learner: str, seed: int, folder: Path) -> dict:
    """The script's own JSON line, kept on disk so that an interrupted comparison resumes."""
    record = folder / f"{case.name}-{seed}-{learner}.json"
    if not record.exists():
        files = write_files(case, seed, folder)
        options = ["--target", "label", "--learner", learner, "--seed", str(seed), "--prune"]
        output = subprocess.check_output([sys.executable, script, *files, *options], text=True)
        record.write_text(output.splitlines()[-1])
    return json.loads(record.read_text())
