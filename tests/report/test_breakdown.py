from tests.report.reading import pictures_of, rows_of, tables_of
from tests.report.synthetic import BOTH, Data, Method, make_results


def gains(table):
    first = table.headers[0].title
    return {row[first].text: row["WB against GB"].text for row in rows_of(table)}


def test_the_gain_is_pooled_without_each_kind_of_dataset_and_without_all_of_them():
    wb = Method(0.2, "wb", levels={"a": 0.2 * 0.5**4, "b": 0.2 * 0.9**4})
    results = make_results(
        dict.fromkeys("abcd", Data()) | {"e": Data("binary"), "f": Data("binary")},
        {"gb": Method(0.2), "wb": wb},
        without={"digits": ["a", "e"], "old ones": ["b"], "absent ones": ["z"]},
    )
    table = tables_of(results)["parts-several"]
    assert gains(table) == {
        "All": "+55.0%",
        "Without digits": "+13.1%",
        "Without old ones": "+60.3%",
        "Without any of those": "0%",
    }
    assert list(gains(tables_of(results)["parts-one"])) == ["All", "Without digits"]
    assert table.notes == ["Digits: a.", "Old ones: b."]


def test_each_back_end_is_pooled_alone():
    results = make_results(dict.fromkeys("abc", Data()), backends=BOTH)
    assert list(gains(tables_of(results)["parts-several"]))[1:] == [f"On {it} alone" for it in BOTH]


def test_a_planted_trend_in_the_number_of_classes_is_found():
    datasets = {f"d{power}": Data(classes=2**power) for power in range(2, 12)}
    wb = Method(0.2, "wb", levels={f"d{power}": 0.2 * 0.95**power for power in range(2, 12)})
    results = make_results(datasets, {"gb": Method(0.2), "wb": wb})
    assert gains(tables_of(results)["trends"])["Classes"] == "+5.0%"
    assert "gain-by-trait" in pictures_of(results)


def test_a_few_datasets_of_one_kind_get_no_breakdown():
    results = make_results(dict.fromkeys("abc", Data()))
    assert not {"parts-several", "trends"} & tables_of(results).keys()
    assert "gain-by-trait" not in pictures_of(results)


def test_a_suite_stands_for_its_members_and_a_gain_on_fewer_datasets_says_so():
    methods = {"gb": Method(0.2), "wb": Method(0.15, "wb"), "mine": Method(0.1, only=("a", "s/x"))}
    datasets = dict.fromkeys(["a", "b", "s/x", "s/y", "so"], Data())
    results = make_results(datasets, methods, [("wb", "gb"), ("mine", "gb")], without={"s": ["s"]})
    whole, part = rows_of(tables_of(results)["parts-several"])
    assert (whole["Datasets"].aside, part["Datasets"].aside) == ("5", "3")
    assert whole["mine against GB"].aside.endswith(", on 2")
