"""Files as people save them."""

import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from harness.errors import ConfigError, DataError
from tests.data.tables import WRITERS, as_csv, as_parquet, as_workbook

TABLE = {
    "size": [1.5, 2.25, None, 1234.5],
    "city": ["Zürich", "Oslo", "Oslo", "Genève"],
    "y": ["no", "yes", "no", "yes"],
}
VALUES = [[1.5, 2], [2.25, 1], [np.nan, 1], [1234.5, 0]]
CLEAN = as_csv(**TABLE)
SEMICOLONS = CLEAN.replace(",", ";")
HEADER, BODY = CLEAN.split("\n", 1)

SAVED_AS = {
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "sep line": "sep=;\n" + SEMICOLONS,
    "title": "Survey of 2024\n\n" + CLEAN,
    "padded title": "y,,\n,,\n" + CLEAN,
    "metadata": "Exported,today\n" + CLEAN,
    "empty rows": CLEAN.replace("yes\n", "yes\n\n,,\n  \n"),
    "stray spaces": CLEAN.replace(",", " , "),
    "quotes after spaces": CLEAN.replace(",Oslo", ', "Oslo"'),
    "header case": f"{HEADER.upper()}\n{BODY}",
    "rows end in a comma": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "header ends in a comma": f"{HEADER},\n{BODY}",
    "header repeated": CLEAN + HEADER,
    "closing total": CLEAN + "Total,,4\n",
    "footnote": CLEAN + "Source: a survey,,\n",
    "aligned": "size    city   y\n   1.5  Zürich no\n  2.25\tOslo   yes \n"
    "? Oslo no\n1234.5 Genève yes\n",
    "single spaces": CLEAN.replace(",", " "),
    "R's table": '"size" "city" "y"\n"1" 1.5 "Zürich" "no"\n"7" 2.25 "Oslo" "yes"\n'
    '"3" NA "Oslo" "no"\n"4" 1234.5 "Genève" "yes"\n',
    "saved index": as_csv(**{"": range(4)}, **TABLE),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_another_way_of_saving_gives_the_same_dataset(load, form):
    dataset = load(SAVED_AS[form])
    np.testing.assert_array_equal(dataset.values, VALUES)
    assert dataset.columns[1].levels == ("Genève", "Oslo", "Zürich")
    assert dataset.sha256 == load(CLEAN).sha256


def test_choices_made_in_reading_are_noted(load):
    content = "Survey\n" + SAVED_AS["decimal commas"] + "Total;;4\n"
    assert load(content.encode("cp1252")).notes == (
        "the text is not UTF-8, and is read as Windows-1252; encoding changes that",
        "the header is on line 2; all above is skipped",
        "numbers are read with a decimal comma, as in column 'size'",
        "skipped the last row, which is headed 'Total'",
    )


@pytest.mark.parametrize("path", WRITERS)
def test_every_format_gives_the_same_dataset(load, path):
    assert load(WRITERS[path](**TABLE), path=path).sha256 == load(CLEAN).sha256


def zipped(content: bytes) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("inner.csv", content)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("suffix", "compress"),
    [
        ("csv.gz", gzip.compress),
        ("csv.bz2", bz2.compress),
        ("CSV.XZ", lzma.compress),
        ("csv.zst", lambda content: pa.compress(content, "zstd", asbytes=True)),
        ("zip", zipped),
    ],
)
def test_compressed_files_load_whole_or_not_at_all(load, suffix, compress):
    packed = compress(CLEAN.encode())
    np.testing.assert_array_equal(load(packed, path=f"data.{suffix}").values, VALUES)
    with pytest.raises(DataError, match="cannot be decompressed"):
        load(packed[:-12], path=f"data.{suffix}")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("\n \n", "the file is empty"),
        ("x,y\n", "no data rows"),
        ("x,y,y\n1,a,a\n2,b,b\n", "columns 2 and 3 are both named 'y'"),
        ("x,y\n1,a\n\n2,b,c\n3,a\n", "line 4 has 3 fields, but the header has 2"),
        ("Title\nw,x,y\n1,2,a\n3,b\n4,5,a\n", "line 4 has 2 fields, but the header has 3"),
        ('x,y\n1,a\n2,"b\n3,a\n4,b\n', "line 3 has a quote that is not closed"),
        ("x,y\n1,a\n2,b\0\n", "line 3 has a NUL"),
        ("x,y\n1,a\n2,a\n", "the target 'y' has one class only"),
        ("x,y\n1,a\n1,b\n", "no column other than the target varies"),
        ('x,y\n"1,234",a\n5,b\n', "column 'x': '1,234' may be 1234 or 1.234; set decimal"),
        ("x;y\n1.234;a\n5;b\n", "column 'x': '1.234' may be 1.234 or 1234; set decimal"),
        ("w;x;y\n0.5;0,5;a\n1;1;b\n", "column 'w' has decimal points and 'x' decimal commas"),
        ("x;y\n" + "1;a\n" * 300 + "1.234;b\n", "column 'x': '1.234' may be"),
        ("x:y\n1:a\n2:b\n", "do not split into columns; set delimiter"),
        ("x,y\n1,5,a\n3,25,b\n", "line 2 has 3 fields, but the header has 2"),
        ("w  x  y\n1  2  a\n3     b\n", "line 3 has 2 fields"),
        ("x,y\n1,1e300\n2,0.5\n3,1\n", "the target 'y' has values beyond"),
        ("x,y\n$5,a\n€6,b\n", "column 'x': .* differ in unit"),
        ("x,y\n01/02/2024,a\n03/04/2024,b\n", "column 'x': .*set date_format"),
    ],
)
def test_a_faulty_or_ambiguous_file_is_refused_by_name(load, content, message):
    with pytest.raises(DataError, match=rf"^data.csv: .*{message}"):
        load(content)


@pytest.mark.parametrize("path", ["data.parquet", "data.xlsx", "data.arff"])
def test_a_file_of_another_format_is_refused(load, path):
    with pytest.raises(DataError, match=f"^{path}: not a readable"):
        load(CLEAN, path=path)


@pytest.mark.parametrize(
    ("content", "keys", "first"),
    [
        ("x;y\n1.234;a\n5;b\n", {"decimal": ","}, 1234),
        ('x,y\n"1,250",a\n5,b\n', {"decimal": ","}, 1.25),
        ("x y\n7 a\n5 b\n", {"delimiter": " "}, 7),
        ("x,y\n02/01/1970,a\n03/04/1970,b\n", {"date_format": "%d/%m/%Y"}, 86400),
        ("p,q\nx,y\n7,a\n5,b\n", {"header_line": 2}, 7),
        ("x,y\n7,да\n5,нет\n".encode("koi8-r"), {"encoding": "koi8-r"}, 7),
    ],
)
def test_a_key_settles_an_ambiguous_file(load, content, keys, first):
    assert load(content, **keys).values[0, 0] == first


LABELS = ["no", "yes"] * 2
HEADLESS = {
    "numbers and words": "0.5,3,no\n1.5,?,yes\n2.5,4,no\n3.5,5,yes\n",
    "numbers": "0,1,1\n1,3,0\n2,4,1\n3,5,0\n",
    "rows end in a comma": "1,3,no,\n2,3,yes,\n3,4,no,\n4,5,yes,\n",
    "times": "".join(
        f"2020-01-0{n % 2 + 1} 10:00 UTC,a {n % 3},{y}\n" for n, y in enumerate(LABELS, 1)
    ),
    "spaces in a cell": "".join(f"Room 1  {n % 3}\t{n}\t{y}\n" for n, y in enumerate(LABELS)),
    "words": "p,x,no\ne,b,yes\np,b,no\ne,x,yes\n",
    "aligned, with a tab": '18.0   8\t"a b"\n15.0   6\t"c"\n 9.0   4\t"a b"\n11.0   4\t"c"\n',
}


@pytest.mark.parametrize("content", HEADLESS.values(), ids=HEADLESS)
def test_a_file_with_no_header_keeps_its_first_row_or_is_refused(load, content):
    dataset = load(content, header=False, target=-1)
    assert (dataset.values.shape, dataset.target_names) == ((4, 2), ("2",))
    for target in (-1, "class", "no", "yes", "1"):
        with pytest.raises(DataError, match=r"line 1 looks like data.*header = false"):
            load(content, target=target)


def test_a_headless_row_that_equals_the_positions_is_data(load, tmp_path):
    (tmp_path / "test.csv").write_text("|a remark\n0,1,2\n")
    dataset = load(
        "# a, remark\n0,1,2\n3,4,5\n0,4,2\n", header=False, target=2, test_path="test.csv"
    )
    assert dataset.values.tolist() == [[0, 1], [3, 4], [0, 4], [0, 1]]


def test_numbers_may_be_names(load):
    rows = "1,2,0\n3,5,1\n4,4,0\n"
    assert len(load("2019,2020,y\n" + rows).values) == 3
    assert len(load("0,1,2\n" + rows, target="2").values) == 3
    assert len(load("400,410,420\n" + rows, target=-1, header=True).values) == 3
    with pytest.raises(ConfigError, match="a bare 2 is a position"):
        load("1,2,3\n" + rows, target=2, header=True)
    with pytest.raises(DataError, match="looks like data"):
        load("1,2,3\n" + rows, target=-1)
    with pytest.raises(DataError, match="remove header = false"):
        load("a,b,y\n" + rows * 4, target=-1, header=False)


def test_a_sheet_may_have_no_header_and_a_footer(load):
    sheet = as_workbook(data=[[1, "a"], [2, "b"], [3, "a"], [], ["printed", "today"]])
    dataset = load(sheet, path="data.xlsx", header=False, target=-1, footer=1)
    assert dataset.values.ravel().tolist() == [1, 2, 3]


def test_a_bare_na_among_quoted_words_is_missing(load):
    dataset = load('"land","y"\n"NA","a"\nNA,"b"\n"NO","a"\n"NO",NA\n"NA","b"\n')
    assert (dataset.classes, dataset.columns[0].levels) == (("a", "b"), ("NA", "NO"))
    np.testing.assert_array_equal(dataset.values.ravel(), [0, np.nan, 1, 0])
    assert "NA" in load('land,y\nNA,a\nNO,b\n"A,B",a\nNO,b\n').columns[0].levels


GRADES = "grade,x,y\nGood,1,10.5\nPoor,2,20.5\nGood,6,5\n"


@pytest.mark.parametrize(
    ("last", "keys", "rows"),
    [
        ("Average,5,7.5", {}, 4),
        ("Total,5,7.5", {}, 4),
        ("Total,9,36", {}, 3),
        ("Total (all),9,36", {}, 3),
        ("Total,9,36\nSource: a survey,,", {}, 3),
        ("Total,9,36\nAverage,3,12", {}, 3),
        ("Total,9,36\nPrinted today", {"footer": 1}, 3),
        ("Average,3,", {}, 3),
        ("Average,3,12", {"footer": 0}, 4),
        ("Average,3,12\n\nPrinted today", {"footer": 2}, 3),
    ],
)
def test_a_last_row_is_skipped_only_if_it_cannot_be_data(load, last, keys, rows):
    assert len(load(GRADES + last, **keys).values) == rows


@pytest.mark.parametrize("last", ["Average,3,12", "Total,9,40"])
def test_a_last_row_that_may_be_a_summary_is_refused(load, last):
    with pytest.raises(DataError, match="footer = 1 to skip it, or footer = 0"):
        load(GRADES + last)


def test_a_row_of_sums_is_refused_whatever_its_heading(load):
    rows = "".join(f"r{n % 3},{n},{n}.5\n" for n in range(12))
    with pytest.raises(DataError, match="holds the sums"):
        load(f"place,x,y\n{rows},66,72\n")


def test_labels_that_begin_with_a_digit_do_not_make_a_total_a_summary(load):
    assert len(load("cover,x,y\n10%,1,2.5\n3rd party,5,9\nTotal,3,7.7\n").values) == 3


def test_a_class_given_as_the_target_does_not_make_its_row_the_header(load):
    with pytest.raises(ConfigError, match="line 1 looks like the header, but line 3 names"):
        load(CLEAN, target="yes")


def test_the_sheet_is_the_one_that_names_the_target(load):
    table = [["A title"], [], ["x", "y"], ["1.234", "a"], ["2,5", "b"], [3.125, "a"]]
    dataset = load(as_workbook(notes=[["Read me"]], data=table), path="data.xlsx")
    assert dataset.values.ravel().tolist() == [1234, 2.5, 3.125]
    twice = as_workbook(old=table[:-1], new=table)
    with pytest.raises(ConfigError, match="set sheet"):
        load(twice, path="data.xlsx")
    assert len(load(twice, path="data.xlsx", sheet="new").values) == 3


def test_a_test_file_is_matched_by_column_name_and_typed_with_the_training_file(load, tmp_path):
    (tmp_path / "test.csv").write_text("Y;code\nb;01\na;X1\n")
    dataset = load("code,y\n01,a\n02,b\n02,\n01,a\n", test_path="test.csv")
    assert dataset.columns[0].levels == ("01", "02", "X1")
    assert dataset.values.ravel().tolist() == [0, 1, 0, 0, 2]
    assert [side.tolist() for side in dataset.fixed_splits[0]] == [[0, 1, 2], [3, 4]]


def test_a_test_file_may_have_another_format_but_not_other_columns(load, tmp_path):
    (tmp_path / "test.parquet").write_bytes(as_parquet(x=[3.5], y=[1.0]))
    dataset = load("x,y\n1,0\n2,1\n", test_path="test.parquet")
    assert (dataset.values.ravel().tolist(), dataset.classes) == ([1, 2, 3.5], ("0", "1"))
    with pytest.raises(DataError, match="only one of the files has the column 'w'"):
        load("w,x,y\n1,1,0\n2,2,1\n", test_path="test.parquet")


@settings(
    max_examples=60,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(
    rows=st.lists(
        st.tuples(st.floats(-1e6, 1e6, width=32), st.text("ab,;|'\"\\ \n", max_size=6)), max_size=8
    ),
    delimiter=st.sampled_from(",;\t|"),
)
@example(rows=[(0.0, ' "a"'), (0.0, ', "b"')], delimiter=",")
def test_what_a_csv_writer_wrote_is_read_back(load, rows, delimiter):
    numbers, texts = zip((0.5, "a"), (1, "b"), (2, "b"), *rows, strict=True)
    labels = [place % 2 for place in range(len(numbers))]
    dataset = load(as_csv(delimiter, x=numbers, text=texts, y=labels))
    levels = dataset.columns[1].levels
    assert dataset.values[:, 0].tolist() == list(numbers)
    read = ["" if np.isnan(code) else levels[int(code)] for code in dataset.values[:, 1]]
    assert read == [text.strip() for text in texts]


@pytest.mark.parametrize("label", ["仅敖届椽" * 9, "SÃ¡", "±§¿¡" * 9, "\x1b\x1a"])
def test_valid_utf_8_is_read_as_such_however_odd_it_looks(load, label):
    dataset = load(f"x,y\n1,a{label}\n2,b\n3,a{label}\n")
    assert (dataset.classes, dataset.notes) == ((f"a{label}", "b"), ())
