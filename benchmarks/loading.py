"""Time the loading of a large CSV beside pyarrow's own reader, and its snapshot's reload.

python benchmarks/loading.py [--rows N] [--columns N] [--decimals N] [--rounds N]
"""

import argparse
import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from pyarrow import csv

from harness.config.datasets import parse_entries
from harness.data.dataset import Dataset
from harness.data.loading import load_datasets


def write_csv(path: Path, rows: int, columns: int, decimals: int) -> None:
    random = np.random.default_rng(0)
    features = {f"x{place}": random.normal(size=rows).round(decimals) for place in range(columns)}
    csv.write_csv(pa.table(features | {"y": random.integers(2, size=rows)}), path)


def load(path: Path) -> Dataset:
    entries = parse_entries({"big": {"path": path.name, "target": "y"}}, path.parent, "benchmark")
    ((_, outcome),) = load_datasets(entries)
    if not isinstance(outcome, Dataset):
        raise outcome
    return outcome


def measure(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds on the clock, and of CPU over all threads."""
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"rows": 1_000_000, "columns": 50, "decimals": 4, "rounds": 3}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        path, cache = Path(folder, "big.csv"), Path(folder, "cache")
        os.environ["HARNESS_CACHE_DIR"] = str(cache)
        write_csv(path, options.rows, options.columns, options.decimals)
        steps = {
            "pyarrow.csv.read_csv": lambda: csv.read_csv(path),
            "first load": lambda: load(path),
            "snapshot reload": lambda: load(path),
        }
        # The steps take turns, so that other work on the machine slows them alike.
        rounds = []
        for _ in range(options.rounds):
            shutil.rmtree(cache, ignore_errors=True)
            rounds.append([measure(step) for step in steps.values()])
        print(f"{path.stat().st_size / 1e6:,.0f} MB of CSV, held as {load(path).values.dtype}")
        for name, timings in zip(steps, zip(*rounds, strict=True), strict=True):
            wall, cpu = map(median, zip(*timings, strict=True))
            print(f"{name:22}{wall:6.2f} s{cpu:6.2f} s of CPU")


if __name__ == "__main__":
    main()
