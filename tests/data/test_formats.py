"""Formats other than delimited text, and files too large to read."""

import gzip
import io
import json
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.config.datasets import DatasetEntry
from harness.data import table
from harness.data.sources import unpacking
from harness.data.sources.arff import read_arff
from harness.errors import ConfigError, DataError
from tests.data.tables import as_parquet

FRAME = pd.DataFrame(
    {
        "x": [0.25, None, *range(10)],
        "city": ["Genève", "Oslo", None] * 4,
        "y": ["no", "yes"] * 6,
    }
)
CLEAN = FRAME.to_csv(index=False)
ARFF = "@relation r\n@attribute x numeric\n@attribute y {a,b}\n@data\n"
ARFF_ENTRY = DatasetEntry(path="data.arff", encoding="utf-8")


@pytest.mark.parametrize(
    ("path", "write"),
    [
        ("a.feather", FRAME.to_feather),
        ("a.json", FRAME.to_json),
        ("a.json", lambda path: FRAME.to_json(path, orient="records", indent=2)),
        ("a.json", lambda path: FRAME.to_json(path, orient="split")),
        ("a.json", lambda path: FRAME.to_json(path, orient="table", index=False)),
        ("a.json", lambda path: FRAME.to_json(path, orient="records", lines=True)),
        ("a.json", lambda path: path.write_text(f'{{"rows": {FRAME.to_json(orient="records")}}}')),
        ("a.jsonl.gz", lambda path: FRAME.to_json(path, orient="records", lines=True)),
    ],
)
def test_what_pandas_writes_gives_the_same_dataset(load, tmp_path, path, write):
    write(tmp_path / path)
    assert load(path=path, target="y").sha256 == load(CLEAN).sha256


def test_json_records_may_nest_omit_keys_and_mix_types(load):
    rows = [{"at": {"x": 1}, "n": 1, "y": 0}, {"at": {"x": 2}, "n": "2", "y": 1}, {"y": 1}]
    dataset = load("\n".join(map(json.dumps, rows)), path="a.jsonl")
    assert [column.name for column in dataset.columns] == ["at.x", "n"]
    np.testing.assert_array_equal(dataset.values, [[1, 1], [2, 2], [np.nan, np.nan]])


@pytest.mark.parametrize(
    ("content", "message"),
    [('{"y": 1}\n{"y": 0}\n{"y"', "line 3"), ("3", "not a list"), ("[]", "no data rows")],
)
def test_faulty_json_is_refused(load, content, message):
    with pytest.raises(DataError, match=message):
        load(content, path="a.json")


def test_a_parquet_folder_is_read_as_pandas_reads_it_and_again_when_it_changes(load, tmp_path):
    folder = tmp_path / "parts"
    FRAME.dropna(subset="city").to_parquet(folder, partition_cols=["city"], index=False)
    (folder / "_SUCCESS").touch()
    assert load(path="parts", target="y").sha256 == load(pd.read_parquet(folder).to_csv()).sha256
    (folder / "city=__HIVE_DEFAULT_PARTITION__").mkdir()
    (folder / "city=__HIVE_DEFAULT_PARTITION__/0.parquet").write_bytes(
        as_parquet(x=[7.0], y=["no"])
    )
    np.testing.assert_array_equal(load(path="parts", target="y").values[-1], [7, np.nan])
    (folder / "city=Oslo/more.parquet").write_bytes(as_parquet(y=["no"]))
    with pytest.raises(DataError, match="same columns"):
        load(path="parts", target="y")


@pytest.mark.parametrize("path", ["a.svm", "a9a", "train.txt"])
def test_libsvm_fills_in_zeros_across_both_files(load, tmp_path, path):
    (tmp_path / "test.svm").write_text("+1 7:4\n")
    content = "-1 1:0.5 3:1 \n+1 3:2 # a remark\n-1\n"
    dataset = load(content, path=path, test_path="test.svm", target="label")
    assert dataset.classes == ("-1", "1")
    assert [column.name for column in dataset.columns] == ["1", "3", "7"]
    assert dataset.values.tolist() == [[0.5, 1, 0], [0, 2, 0], [0, 0, 0], [0, 0, 4]]


def test_libsvm_is_recognised_though_its_first_rows_are_short(load):
    content = "# made by hand\n1 3:2\n0\n0 1:0.5 3:1\n"
    dataset = load(content, path="a.txt", target="label")
    assert dataset.values.tolist() == [[0, 2], [0, 0], [0.5, 1]]


def test_the_last_libsvm_feature_is_not_taken_for_the_target(load):
    with pytest.raises(DataError, match="starts with its target"):
        load("1 1:2\n0 1:3\n", path="a.svm", target=-1)


def test_libsvm_may_list_several_labels(load):
    dataset = load("1,2 0:1\n2 0:2\n1 0:3\n", path="a.svm", target=["label 1", "label 2"])
    assert (dataset.task, dataset.targets.tolist()) == ("multilabel", [[1, 1], [0, 1], [1, 0]])


@pytest.mark.parametrize(("path", "name"), [("a.dta", "Stata"), ("a.tar.gz", "an archive")])
def test_a_format_that_is_not_read_is_refused_by_name(load, path, name):
    with pytest.raises(DataError, match=f"{name}.* is not read"):
        load(gzip.compress(b"x,y\n"), path=path)


def test_a_misnamed_file_is_told_its_ending(load):
    with pytest.raises(DataError, match=r"should end in \.parquet"):
        load(FRAME.to_parquet())


def test_a_file_that_unpacks_past_memory_is_refused_from_its_start(load, monkeypatch):
    monkeypatch.setattr(table, "free_memory", lambda: 2**20)
    monkeypatch.setattr(unpacking, "PIECE_BYTES", 2**16)
    rows, archive = b"1,a\n" * 2**18, io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
        writer.writestr("a.csv", rows)
    files = {
        "a.csv.gz": gzip.compress(rows) * 64 + b"never reached",
        "a.csv.zst": pa.compress(rows, "zstd", asbytes=True),
        "a.zip": archive.getvalue(),
        "a.xlsx": archive.getvalue(),
        "a.parquet": as_parquet(y=np.zeros(2**17)),
    }
    for path, content in files.items():
        with pytest.raises(DataError, match=r"(unpacks to|131,072 x 1).* needs [\d.]+ GiB"):
            load(content, path=path)


def test_a_test_file_that_is_the_training_file_is_refused(load, tmp_path):
    with pytest.raises(ConfigError, match="this is the training file"):
        load(CLEAN, test_path="./data.csv")
    (tmp_path / "copy.csv").write_text(FRAME[::-1].to_csv(index=False), encoding="utf-8")
    with pytest.raises(DataError, match="the same rows as the training file"):
        load(CLEAN, test_path="copy.csv")
    FRAME.to_parquet(tmp_path / "copy.parquet")
    with pytest.raises(DataError, match="the same rows as the training file"):
        load(CLEAN, test_path="copy.parquet")
    other = FRAME.assign(y=["yes", "no"] * 6)
    (tmp_path / "other.csv").write_text(other.to_csv(index=False), encoding="utf-8")
    assert len(load(CLEAN, test_path="other.csv").values) == 24


def test_parquet_types_are_read_or_refused_by_column(load):
    columns = {
        "half": np.array([1.5, 2], dtype=np.float16),
        "view": pa.array(["1", "2"], pa.string_view()),
        "moment": pa.array([1500, 2000], pa.timestamp("ms", "Europe/Oslo")),
        "nested": [[1], [2]],
    }
    content = as_parquet(**columns, y=[0, 1])
    dataset = load(content, path="data.parquet", drop="nested")
    assert dataset.values.tolist() == [[1.5, 1, 1.5], [2, 2, 2]]
    with pytest.raises(DataError, match=r"column 'nested': .* add it to drop"):
        load(content, path="data.parquet")


def test_sparse_arff_keeps_zeros_missing_cells_and_empty_rows(load):
    header = "@relation r\n@attribute x numeric\n@attribute y {b,a}\n@data\n"
    dataset = load(header + "{0 2,1 a}\n{0 ?}\n{}\n", path="data.arff")
    np.testing.assert_array_equal(dataset.values.ravel(), [2, np.nan, 0])
    assert dataset.targets.ravel().tolist() == [0, 1, 1]


def test_arff_dates_and_fractions_in_integer_columns_survive(load):
    header = "@relation r\n@attribute 'a date' DATE 'yyyy-MM-dd'\n@attribute n INTEGER\n"
    rows = "@attribute y {a,b}\n@data\n1970-01-02,1.5,a\n1970-01-03,2,b\n"
    assert load(header + rows, path="data.arff").values.tolist() == [[86400, 1.5], [172800, 2]]


@pytest.mark.parametrize(
    "content",
    [
        ARFF + "1,a\n?,b\n0,a\n",
        ARFF.replace("\n", " % isn't it, {so}?\n") + "1,a % one\n% 5,b\n?,b\n0,a\n",
        ARFF.upper().replace(" ", "\t").replace("Y\t{A,B}", "y{ 'a' \"b\" }")
        + "1\ta\n? b\n0 , 'a'",
        ARFF.replace("numeric", "integer [0,5]") + "'1',a,\n,b\n0,a\n",
        ARFF + "{0 1}\n?,b,{1}\n{ }, {1.0}\n",
        (ARFF + "1,a\n?,b\n0,a\n").replace("\n", "\r"),
    ],
)
def test_every_way_of_writing_arff_gives_the_same_rows(load, content):
    dataset = load(content, path="data.arff")
    np.testing.assert_array_equal(dataset.values.ravel(), [1, np.nan, 0])
    assert dataset.targets.ravel().tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ARFF + "1,a\n2,b,3\n", "line 6 is not a row of 2 values"),
        (ARFF + "{2 1}\n", "line 5 is not a row"),
        (ARFF + "1,c\n", "does not declare the level 'c'"),
        (ARFF + "one,a\n", "'x' is declared numeric.*'one'"),
        (ARFF.replace("numeric", "relational"), "multi-instance"),
        (ARFF, "no data rows"),
    ],
)
def test_faulty_arff_is_refused(load, content, message):
    with pytest.raises(DataError, match=message):
        load(content, path="data.arff")


def test_an_arff_date_is_read_in_its_declared_format(load):
    header = ARFF.replace("numeric", "date \"dd/MM/yyyy'T'HH\"")
    dataset = load(header + "02/01/1970T00,a\n01/02/1970T01,b\n?,b\n", path="data.arff")
    np.testing.assert_array_equal(dataset.values.ravel(), [86400, 31 * 86400 + 3600, np.nan])


def test_arff_weights_become_a_column():
    read = read_arff((ARFF + "1,a,{2.5}\n{0 3}, {4}\n5,b\n").encode(), ARFF_ENTRY)
    assert read.cells[read.default_weight].to_pylist() == [2.5, 4, 1]


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(texts=st.lists(st.text("a?,{}%'\"\\ \n\té", max_size=5), min_size=1, max_size=4))
def test_quoted_arff_text_is_read_back(texts):
    def quote(text):
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'"

    name = f"<{texts[0]}>"
    header = f"@attribute {quote(name)} string\n@attribute y {{{','.join(map(quote, texts))}}}\n"
    rows = "".join(f"{quote(text)},{quote(text)}\n" for text in texts)
    cells = read_arff(f"@relation r\n{header}@data\n{rows}".encode(), ARFF_ENTRY).cells
    assert cells.to_pydict() == {name: texts, "y": texts}


def test_a_parquet_folder_takes_the_widest_type_of_each_column(load, tmp_path):
    (folder := tmp_path / "parts").mkdir()
    narrow = as_parquet(x=pa.array([1, 2], pa.float32()), city=[None, None], y=["a", "b"])
    (folder / "0.parquet").write_bytes(narrow)
    wide = as_parquet(x=[1.7e9, 1.7e9 + 1], city=["Oslo", "Oslo"], y=["a", "b"])
    (folder / "1.parquet").write_bytes(wide)
    expected = [[1, np.nan], [2, np.nan], [1.7e9, 0], [1.7e9 + 1, 0]]
    np.testing.assert_array_equal(load(path="parts", target="y").values, expected)


def test_a_column_of_an_extension_type_is_read_as_it_is_stored(load):
    months = FRAME.assign(month=pd.period_range("1970-01", periods=12, freq="M"))
    dataset = load(months.to_parquet(), path="a.parquet", categorical="month")
    assert dataset.values[:, -1].tolist() == list(range(12))
