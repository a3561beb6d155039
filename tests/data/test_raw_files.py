"""A model that is fitted on a dataset reads the user's own file as the harness read it."""

import io
import json
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from pydantic import TypeAdapter

from harness import WideBoostingRegressor
from harness.boosting.backends import get_backend
from harness.boosting.spec import FitSpec
from harness.data.splits import Fold
from harness.estimators import fit_dataset
from harness.estimators.features import Reader, dataset_reader
from harness.methods.fold import FoldData
from tests.data.tables import as_csv, as_parquet

ROWS = 60
START = datetime(2020, 1, 13, 8, 30)

# From a whole number to a cell, and the keys that the column needs.
WRITTEN = {
    "plain": (lambda n: n / 8, {}),
    "marked": (lambda n: n if n % 5 else "-999", {"missing": ["-999"]}),
    "dashed": (lambda n: n if n % 5 else "-", {"missing": ["-"]}),
    "queried": (lambda n: n if n % 5 else "?", {}),
    "huge": (lambda n: n if n % 5 else "inf", {}),
    "money": (lambda n: f"${n * 111:,}.50", {}),
    "share": (lambda n: f"{n}%", {}),
    "seconds": (lambda n: 1_700_000_000 + n, {}),
    "nanoseconds": (lambda n: 1_700_000_000 * 10**9 + n * 1_000_003_001, {}),
    "iso": (lambda n: (START + timedelta(seconds=n / 7)).isoformat(), {}),
    "zoned": (lambda n: f"{START + timedelta(hours=n):%Y-%m-%dT%H:%M}+02:00", {}),
    "never": (
        lambda n: date(2020 + n, 1, 1) if n % 5 else "1900-01-01",
        {"missing": ["1900-01-01"]},
    ),
    "day first": (lambda n: f"{n % 12 + 1:02}/03/{2000 + n}", {"date_format": "%d/%m/%Y"}),
    "named month": (lambda n: f"{START + timedelta(days=9 * n):%B %d %Y}", {}),
    "clock": (lambda n: f"{START + timedelta(minutes=n):%H:%M:%S}", {}),
    "word": (lambda n: ["red", " green", "Blue", "grün"][n % 4], {}),
    "truth": (lambda n: ["TRUE", "FALSE"][n % 2], {}),
    "code": (lambda n: f"{n % 7:02}", {"categorical": ["code"]}),
    "version": (lambda n: f"1.{n % 3}0", {"categorical": ["version"]}),
    "size": (lambda n: "SML"[n % 3], {"levels": {"size": ["S", "M", "L", "XL"]}}),
}
TYPED = {
    "float32": (lambda n: np.float32(n / 7 if n % 5 else -99.9), {"missing": ["-99.9"]}),
    "moment": (lambda n: START.replace(tzinfo=UTC) + timedelta(milliseconds=n), {}),
    "day": (lambda n: START.date() + timedelta(days=n), {}),
    "duration": (lambda n: timedelta(minutes=n), {}),
    "flag": (lambda n: n % 2 == 0, {}),
    "floor": (lambda n: n % 4, {"categorical": ["floor"]}),
    "region": (lambda n: ["NA", "EU", "None"][n % 3], {}),
    **{name: WRITTEN[name] for name in ("nanoseconds", "money", "day first", "code", "word")},
}


def random_entry(seed, kinds):
    """A few columns of any kind, some with gaps, beside columns that are no features."""
    random = np.random.default_rng(seed)
    columns, keys = {}, {"categories": ["native", "one-hot", "codes"][seed % 3]}
    names = list(kinds)
    for name in dict.fromkeys([names[seed % len(names)], *map(str, random.choice(names, 4))]):
        cell_of, needs = kinds[name]
        gaps = random.random(ROWS) < random.choice([0, 0.2])
        numbers = random.integers(40, size=ROWS).tolist()
        columns[name] = [None if gap else cell_of(n) for n, gap in zip(numbers, gaps, strict=True)]
        keys |= {k: keys[k] + v if k in keys else v for k, v in needs.items()}
    columns |= {
        "y": random.random(ROWS).round(3).tolist(),
        "unused": list(range(ROWS)),
        "site": [row % 9 for row in range(ROWS)],
        "constant": [1] * ROWS,
    }
    keys |= {"drop": "unused", "groups": "site"}
    return columns, keys | ({"fill_missing": -1} if random.random() < 0.4 else {})


def saved_reader(dataset):
    reader, features = dataset_reader(dataset)
    adapter = TypeAdapter(Reader)
    return adapter.validate_python(json.loads(json.dumps(adapter.dump_python(reader)))), features


def assert_read_alike(dataset, raw):
    reader, features = saved_reader(dataset)
    is_long = np.array([dataset.columns[source].origin > 0 for source in reader.encoder.sources])
    for rows in (slice(None), slice(1)):
        read, expected = reader.features(raw[rows]), features[rows]
        np.testing.assert_array_equal(read[:, ~is_long], expected[:, ~is_long])
        # Beside a gap, pandas rounds long integers to 256 ns. None may fall below its own cut.
        np.testing.assert_allclose(read[:, is_long], expected[:, is_long], rtol=1e-6, atol=256)
        assert not np.any(read < expected)


@pytest.mark.parametrize("seed", range(len(WRITTEN)))
def test_any_text_file_is_read_again_as_it_was(load, seed):
    columns, keys = random_entry(seed, WRITTEN)
    content = as_csv(**columns)
    assert_read_alike(load(content, **keys), pd.read_csv(io.StringIO(content)))


@pytest.mark.parametrize("seed", range(len(TYPED)))
def test_any_parquet_file_is_read_again_as_it_was(load, seed):
    columns, keys = random_entry(seed, TYPED)
    content = as_parquet(**columns)
    dataset = load(content, path="data.parquet", **keys)
    assert_read_alike(dataset, pd.read_parquet(io.BytesIO(content)))


@pytest.mark.parametrize("seed", range(len(WRITTEN)))
def test_a_saved_model_predicts_the_raw_file_as_the_harness_does_its_snapshot(load, tmp_path, seed):
    columns, keys = random_entry(seed, WRITTEN)
    transform, undo = [(None, np.array), ("log1p", np.expm1), ("sqrt", np.square)][seed // 3 % 3]
    content = as_csv(**columns, w=1 + np.arange(ROWS) % 3)
    dataset = load(content, weight="w", transform=transform, **keys)
    spec = FitSpec(["xgboost", "lightgbm"][seed % 2], 0.2, rounds=4, extra_width=1, leaf_rows=2)
    fit_dataset(dataset, spec, n_jobs=1).save(tmp_path / "model")

    rows = np.arange(ROWS)
    binned = FoldData(dataset, Fold(rows, rows, "")).binned(get_backend(spec.backend), {})
    fit = spec.begin(binned, dataset.targets, dataset.task, dataset.weights)
    for _ in range(spec.rounds):
        fit.grow_round()
    expected = undo(fit.held_out_scores()[:, 0])
    predicted = WideBoostingRegressor.load(tmp_path / "model").predict(
        pd.read_csv(io.StringIO(content))
    )
    assert len(np.unique(expected)) > 4
    np.testing.assert_allclose(predicted, expected, rtol=1e-5)


def test_labels_are_found_in_a_column_that_pandas_typed_in_stretches(load):
    dataset = load(as_csv(x=["007", "K1A", "TRUE", "007"], y=[0, 1, 0, 1]))
    assert_read_alike(dataset, pd.DataFrame({"x": [7, "K1A", True, "007"]}))


@pytest.mark.parametrize(
    ("content", "keys", "options"),
    [
        ("x;y\n1,5;0\n1.200,25;1\n3;0\n", {}, {"sep": ";"}),
        ("x;y\n1,5;0\n2,25;1\n3;0\n", {}, {"sep": ";", "decimal": ","}),
        ("x;y\n1.500;0\n20;1\n3;0\n", {"decimal": ","}, {"sep": ";", "thousands": "."}),
        ("x,y\nNA,0\nEU,1\nNA,0\n", {}, {}),
        ("x,y\nNA,0\nEU,1\n-,0\nEU,1\n", {"missing": "-"}, {}),
        ("x,y\nNA,0\nNone,1\n,0\nNA,1\n", {}, {"keep_default_na": False}),
        ('y, x \n0, "a b"\n1, "c"\n0, "c"\n', {}, {}),
        ("x,z,y\n5,1,0,\n7,2,1,\n6,4,0,\n", {}, {"index_col": False}),
        ("x,y\n2020-01-05,0\n2020-01-06,1\n", {"categorical": "x"}, {"parse_dates": ["x"]}),
        ("1.5,a,0\n2.5,b,1\n3.5,a,0\n", {"header": False, "target": -1}, {"header": None}),
    ],
)
def test_what_pandas_makes_of_a_file_is_understood(load, content, keys, options):
    assert_read_alike(load(content, **keys), pd.read_csv(io.StringIO(content), **options))


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        ("x;y\n1.500;0\n20;1\n3;0\n", {"decimal": ","}, "a point marks thousands"),
        ("x;y\n1.500;0\n2000;1\n3;0\n", {"decimal": ","}, "a point marks thousands"),
        ("x;y\n1.000;0\n-9999;1\n3;0\n", {"decimal": ",", "missing": "-9999"}, "marks thousands"),
        ("x;z;y\n5;1;0;\n7;2;1;\n6;4;0;\n", {}, "index_col=False"),
        ("x;z;y\n0;1;0;\n1;2;1;\n2;4;0;\n", {}, "index_col=False"),
        ("x;y\nInf;0\n1;1\n1;0\n", {"categorical": "x"}, "'Inf' in fit"),
        ("x;y\nNA;0\nEU;1\n;0\nEU;1\n", {}, "keep_default_na=False"),
        ("x;y\n01;0\n1;1\n1;0\n", {"categorical": "x"}, "'01' and '1' in fit"),
        (f"x;y\n{2**60};0\n{2**60 + 1};1\n;0\n", {}, "too long for floats"),
    ],
)
def test_what_pandas_has_lost_is_not_guessed(load, content, keys, message):
    reader, _ = saved_reader(load(content, **keys))
    with pytest.raises(ValueError, match=message):
        reader.features(pd.read_csv(io.StringIO(content), sep=";"))


def test_a_sheet_may_mix_numbers_with_those_typed_as_text(load):
    frame, file = pd.DataFrame({"x": ["6,36", 1.839, 2.5], "y": [0, 1, 0]}), io.BytesIO()
    frame.to_excel(file, index=False)
    assert_read_alike(load(file.getvalue(), path="data.xlsx"), frame)


def test_columns_are_found_by_name_and_an_absent_one_is_named(load):
    content = as_csv(a=[1, -9, 3], b=[4, 5, 6], y=[0, 1, 0])
    dataset, raw = load(content, missing="-9"), pd.read_csv(io.StringIO(content))
    for same in (raw.iloc[:, ::-1], raw.set_index("b"), raw[["a", "b"]].to_numpy()):
        assert_read_alike(dataset, same)
    with pytest.raises(ValueError, match=r"lacks the columns \['b'\]"):
        saved_reader(dataset)[0].features(raw.drop(columns="b"))


def test_the_unit_of_the_weights_does_not_change_a_fit(load):
    rows = pd.DataFrame({"x": range(64), "w": [1.0, 3.0] * 32, "y": [0] * 32 + [1] * 32})
    spec = FitSpec("xgboost", shrinkage=0.3, rounds=5, extra_width=0)
    given, as_shares = (
        fit_dataset(load(rows.assign(w=rows.w / unit).to_csv(index=False), weight="w"), spec)
        for unit in (1, 128)
    )
    assert as_shares.score(rows, rows.y) == 1
    np.testing.assert_array_equal(as_shares.predict_proba(rows), given.predict_proba(rows))
