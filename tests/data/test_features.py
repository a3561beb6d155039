from datetime import date

import numpy as np
import pytest

from harness.data.encoding import fit_encoder
from harness.errors import DataError
from tests.data.tables import WRITERS, as_csv

NAN = np.nan


def table(**columns) -> str:
    rows = len(next(iter(columns.values())))
    return as_csv(**columns, y=[row % 2 for row in range(rows)])


def encoded(dataset):
    rows = np.arange(len(dataset.values))
    return fit_encoder(dataset.values, dataset.columns, rows, dataset.encoding).apply(
        dataset.values
    )


def test_markers_are_missing_among_numbers_but_levels_among_words(load):
    dataset = load(table(number=[1, "", "?", " NA", 2], word=["a", "", "?", "NA", "a"]))
    assert dataset.columns[1].levels == ("?", "a", "NA")
    np.testing.assert_array_equal(dataset.values.T, [[1, NAN, NAN, NAN, 2], [1, NAN, 0, 2, 1]])


def test_an_entry_can_add_missing_markers(load):
    content = table(number=[1, "-999.0", 2], word=["a", "-", "b"])
    dataset = load(content, missing=["-999", "-"])
    np.testing.assert_array_equal(dataset.values.T, [[1, NAN, 2], [0, NAN, 1]])


def test_infinite_and_huge_values_are_missing_and_counted(load):
    dataset = load(table(x=[1, "inf", "-inf", 1e39, 2]))
    np.testing.assert_array_equal(dataset.values.ravel(), [1, NAN, NAN, NAN, 2])
    assert dataset.notes == ("'x': 3 infinite or huge values read as missing",)


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["$1,200.50", "($3)"], [1200.5, -3]),
        (["50%", "0.25"], [0.5, 0.25]),
        (["−2", "1 000"], [-2, 1e3]),
    ],
)
def test_formatted_numbers_are_numbers(load, texts, numbers):
    assert load(table(x=texts), encoding="utf-8").values.ravel().tolist() == numbers


@pytest.mark.parametrize("good", [list(range(20)), [f"2024-01-{day}" for day in range(10, 30)]])
def test_one_slip_does_not_turn_a_column_into_categories(load, good):
    content = table(x=[*good, "soon"])
    with pytest.raises(DataError, match=r"column 'x': .* data row 21 has 'soon'"):
        load(content)
    assert np.isnan(load(content, missing="soon").values[:, 0]).tolist() == [False] * 20 + [True]
    assert len(load(content, categorical="x").columns[0].levels) == 21


@pytest.mark.parametrize("cells", [[1, 2, "3+", 1], [f"{mass // 3} kg" for mass in range(60)]])
def test_categories_that_look_like_numbers_are_noted(load, cells):
    (note,) = load(table(x=cells)).notes
    assert note.startswith("'x' is read as categorical")


@pytest.mark.parametrize("path", ["data.csv", "data.parquet", "data.xlsx"])
def test_dates_and_booleans_agree_across_formats(load, path):
    columns = {"day": [date(1970, 1, 3), None, date(1970, 1, 2)], "flag": [True, False, None]}
    dataset = load(WRITERS[path](**columns, y=[0, 1, 0]), path=path)
    assert [column.kind for column in dataset.columns] == ["date", "categorical"]
    np.testing.assert_array_equal(dataset.values.T, [[172800, NAN, 86400], [1, 0, NAN]])


def test_one_day_past_the_twelfth_settles_the_order_of_day_and_month(load):
    assert load(table(x=["02/01/1970", "13/01/1970"])).values.ravel().tolist() == [86400, 1036800]


@pytest.mark.parametrize("start", [1_700_000_000, 1_700_000_000 * 10**9])
def test_timestamps_stay_apart(load, start):
    dataset = load(table(x=[start + 10 * step for step in range(50)]))
    assert np.all(np.diff(encoded(dataset)[:, 0]) > 0)


def test_useless_columns_are_dropped_with_the_reason(load):
    rows = range(5000)
    content = table(
        name=[f"customer-{row}" for row in rows],
        same=[7 for _ in rows],
        empty=["" for _ in rows],
        flag=["" if row % 3 else 1 for row in rows],
    )
    dataset = load(content, categories="one-hot")
    assert dataset.dropped == {
        "name": "a row id",
        "same": "constant",
        "empty": "every value is missing",
    }
    assert encoded(dataset).shape == (5000, 1)


def test_a_likely_id_is_pointed_out(load):
    noise = np.random.default_rng(1).permutation(40) * 1000
    (note,) = load(table(customer_id=noise, income=noise)).notes
    assert note.startswith("'customer_id' looks like a row id")


@pytest.mark.parametrize(
    ("texts", "days"),
    [
        (["Jan 1 2020", "Feb 13 2020"], ["2020-01-01", "2020-02-13"]),
        (["May 1, 2020", "June 2, 2020"], ["2020-05-01", "2020-06-02"]),
        (["1st Sept. 2020", "22nd Oct. 2020"], ["2020-09-01", "2020-10-22"]),
        (["Monday, March 2, 2020", "Sunday, March 1, 2020"], ["2020-03-02", "2020-03-01"]),
        (
            ["Wed, 01 Jan 2020 06:00:00 +0600", "Thu, 02 Jan 2020 00:00:00 +0000"],
            ["2020-01-01", "2020-01-02"],
        ),
        (["01JAN2020", "02FEB2020"], ["2020-01-01", "2020-02-02"]),
        (["01-Jan-20", "02-Feb-21"], ["2020-01-01", "2021-02-02"]),
        (["Jan-01-2020", "Feb-02-2020"], ["2020-01-01", "2020-02-02"]),
        (["2020-Jan-05", "2020-Feb-02"], ["2020-01-05", "2020-02-02"]),
        (["January 2020", "May 2019"], ["2020-01-01", "2019-05-01"]),
        (["Dec-99", "Jan-00"], ["1999-12-01", "2000-01-01"]),
        (["2020-01", "2019-12"], ["2020-01-01", "2019-12-01"]),
        (["1/2020", "12/2019"], ["2020-01-01", "2019-12-01"]),
        (["2020Q1", "Q4 2019"], ["2020-01-01", "2019-10-01"]),
    ],
)
def test_dates_may_name_their_month_or_have_no_day(load, texts, days):
    dataset = load(table(x=texts))
    assert dataset.columns[0].kind == "date"
    expected = np.array(days, "datetime64[s]").astype(float)
    np.testing.assert_array_equal(dataset.values.ravel(), expected.astype(np.float32))


def test_a_number_after_a_month_is_not_guessed_to_be_a_day_or_a_year(load):
    content = table(x=["Jan-20", "Feb-21"])
    with pytest.raises(DataError, match="'Feb-21' may end in a year or a day"):
        load(content)
    with pytest.raises(DataError, match="may end in a year or a day"):
        load(table(x=["Jan 20th", "Feb 21st"]))
    assert np.diff(load(content, date_format="%b %y").values.ravel()) == 397 * 86400
    assert load(table(x=["May", "June", "May"])).columns[0].levels == ("June", "May")


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["21-03-15", "21-04-28"], "may begin or end with its year"),
        (["15-Jan-68", "15-Jan-69"], "which century"),
    ],
)
def test_a_two_digit_year_is_not_guessed_where_it_would_reorder_the_dates(load, texts, message):
    with pytest.raises(DataError, match=message):
        load(table(x=texts))
    assert np.diff(load(table(x=["15-03-21", "17-03-21"])).values.ravel()) == 2 * 86400


def test_a_date_can_mark_a_missing_one(load):
    dataset = load(table(x=["1970-01-02", "1900-01-01", "1970-01-01"]), missing="1900-01-01")
    np.testing.assert_array_equal(dataset.values.ravel(), [86400, NAN, 0])


def test_levels_and_fill_missing_give_calendar_codes(load):
    content = table(month=["mar", "jan", "", "feb"], age=[30, "", 40, 50])
    keys = {"levels": {"month": ["jan", "feb", "mar"]}, "categories": "codes", "fill_missing": -1}
    assert encoded(load(content, **keys)).T.tolist() == [[2, 0, -1, 1], [30, -1, 40, 50]]


def test_groups_are_not_a_feature_and_rows_without_one_are_dropped(load):
    dataset = load(table(x=[1, 2, 3, 4], site=["01", "1", "", "01"]), groups="site", time="x")
    assert [column.name for column in dataset.columns] == ["x"]
    assert (dataset.groups.tolist(), dataset.time.tolist()) == ([0, 1, 0], [1, 2, 4])
    assert dataset.notes == ("dropped 1 of 4 rows for a missing 'site'",)


@pytest.mark.parametrize(
    ("keys", "message"), [({"groups": "site"}, "on both sides"), ({"time": "x"}, "no later than")]
)
def test_a_fixed_split_may_not_break_groups_or_time(load, keys, message):
    with pytest.raises(DataError, match=message):
        load(table(x=[1, 2, 3, 4], site="abca"), test_rows=[0, 1], **keys)
