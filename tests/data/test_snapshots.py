import hashlib
import subprocess
import sys
from dataclasses import fields

import numpy as np
import pytest

from harness.config.splitting import Splitting
from harness.data import assembling
from harness.data.splits import make_splits
from harness.errors import DataError

CONTENT = "x,colour,site,y\n1,red,a,no\n2,blue,b,yes\n3,red,c,no\n4,blue,d,yes\n"
KEYS = {"groups": "site", "time": "x", "test_rows": [3, 4]}


def test_a_snapshot_gives_back_all_that_was_read_without_reading_again(load, cache, monkeypatch):
    read, assemble = [], assembling.assemble
    monkeypatch.setattr(assembling, "assemble", lambda *a: read.append(assemble(*a)) or read[-1])
    load(CONTENT, **KEYS)
    reloaded = load(CONTENT, **KEYS, tags=["new"])
    (original,) = read
    for name in {field.name for field in fields(original)} - {"name", "source"}:
        np.testing.assert_equal(getattr(reloaded, name), getattr(original, name))
    assert (reloaded.name, reloaded.source) == ("mine", {"path": "data.csv"})


def test_an_edit_to_the_file_or_the_entry_is_noticed(load, cache):
    first = load(CONTENT)
    edited = load(CONTENT.replace("1,", "9,"))
    assert (first.values[0, 0], edited.values[0, 0]) == (1, 9)
    assert len(list(cache.glob("snapshots/*/values-*"))) == 1
    assert len({first.sha256, edited.sha256, load(CONTENT, categories="codes").sha256}) == 3


@pytest.mark.parametrize(
    "damage", [lambda old: old[:-4], lambda old: b"", lambda old: old[:-9] + b"7" + old[-8:]]
)
def test_a_damaged_snapshot_is_rebuilt(load, cache, damage):
    load(CONTENT, **KEYS)
    whole = {path: path.read_bytes() for path in cache.glob("snapshots/*/*")}
    assert len(whole) == 6
    for path, content in whole.items():
        path.write_bytes(damage(content))
        assert load(CONTENT, **KEYS).values.tolist() == [[1, 1], [2, 0], [3, 1], [4, 0]]
        assert path.read_bytes() == content


def test_a_pin_is_the_hash_of_the_dataset_or_of_its_file(load):
    for pin in (load(CONTENT).sha256, hashlib.sha256(CONTENT.encode()).hexdigest()):
        assert len(load(CONTENT, sha256=pin).values) == 4
        with pytest.raises(DataError, match=f"sha256 is pinned to {pin}, but the dataset has"):
            load(CONTENT.replace("1,", "9,"), sha256=pin)


def test_a_cache_that_cannot_be_written_is_reported(load, tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE_DIR", str(tmp_path / "data.csv"))
    with pytest.raises(DataError, match="Not a directory"):
        load(CONTENT)


def test_hashes_that_results_are_keyed_on_do_not_drift(load):
    digits = load(builtin="digits")
    assert (digits.sha256[:8], type(digits.values)) == ("b19365a8", np.ndarray)
    assert make_splits(digits, Splitting(), 0).outer[0].fold.sha256[:8] == "d4ba5771"


def test_a_warm_load_imports_nothing_heavy(load):
    load(builtin="wine")
    program = """
import sys
from harness.config.datasets import DatasetEntry
from harness.data import encoding, loading, splits
print(dict(loading.load_datasets({"wine": DatasetEntry(builtin="wine")}))["wine"].values.shape)
print({"openml", "pandas", "pyarrow", "scipy", "sklearn"} & sys.modules.keys())
"""
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output.splitlines() == ["(178, 13)", "set()"]
