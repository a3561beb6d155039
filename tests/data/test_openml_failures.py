"""OpenML misbehaving. Starting the client is slow, so each test covers several entries."""

from pathlib import Path

import pytest

from harness.config.datasets import parse_entries
from harness.data.loading import load_datasets
from harness.errors import DataError, UnreachableError
from tests.data.fake_openml import FakeOpenML, reply, silence
from tests.data.tables import as_arff, as_parquet

ARFF = as_arff(row=[1, 2, 3], a=[4, 5, 7], b=[1, 0, 1], x=[7, 8, 9], y=["no", "yes", "no"])
GATEWAY_TIMEOUT = reply("<html><body><h1>504 Gateway Time-out</h1><hr></body></html>", 504)


@pytest.fixture
def server(cache, monkeypatch):
    with FakeOpenML() as fake:
        monkeypatch.setenv("HARNESS_OPENML_SERVER", fake.url)
        yield fake
        fake.shutdown()


def load_all(**tables):
    return dict(load_datasets(parse_entries(tables, Path(), "datasets.toml")))


def test_with_no_connection_only_openml_datasets_are_lost(cache):
    loaded = load_all(one={"openml": 1}, suite={"openml_suite": 9}, wine={"builtin": "wine"})
    assert [type(loaded[name]) for name in ("one", "suite")] == [UnreachableError] * 2
    assert loaded["wine"].values.shape == (178, 13)


@pytest.mark.parametrize(
    ("answer", "seconds", "reason"),
    [
        (GATEWAY_TIMEOUT, "60", "HTTP 504"),
        (reply("<html>Sign in to the network</html>"), "60", "not OpenML's XML"),
        (silence, "1", "no answer within 1 s"),
    ],
)
def test_an_outage_is_found_out_once(server, monkeypatch, answer, seconds, reason):
    monkeypatch.setenv("HARNESS_OPENML_TIMEOUT", seconds)
    server.otherwise = answer
    errors = load_all(one={"openml": 1}, two={"openml_task": 2}).values()
    assert [(type(error), reason in str(error)) for error in errors] == [
        (UnreachableError, True)
    ] * 2
    assert len(server.requests) <= 1


def test_each_faulty_dataset_gets_one_line_and_the_others_load(server, cache, monkeypatch):
    monkeypatch.setenv("HARNESS_OPENML_TIMEOUT", "6")
    parquet = as_parquet(x=[1, 2, 3], y=[3, 2, 1])
    for number in (2, 3, 9):
        server.publish(number, ARFF)
    server.routes["/data/1"] = GATEWAY_TIMEOUT
    server.routes["/files/2.arff"] = reply(ARFF, withheld=13)
    server.routes["/files/3.arff"] = reply(ARFF[:-13])
    server.publish_parquet(4, parquet[:-20], x="numeric", y="nominal")
    server.publish(5, ARFF, status="deactivated")
    server.publish(6, ARFF, default_target_attribute=None)
    server.publish_parquet(8, parquet, x="numeric", y="nominal")
    server.routes["/files/9.arff"] = silence
    server.publish(10, ARFF, row_id_attribute="row", ignore_attribute="a,b")
    reasons = {
        1: "Status code: 504",
        2: "cut short",
        3: "does not match its checksum",
        4: "not whole Parquet",
        5: "deactivated",
        6: 'no usable default target; name the column to predict, as in target = "y"',
        7: "Unknown dataset",
        9: "no answer within 6 s",
    }
    loaded = load_all(**{f"d{number}": {"openml": number} for number in range(1, 11)})

    for number, reason in reasons.items():
        error = loaded[f"d{number}"]
        assert type(error) is DataError
        (line,) = str(error).splitlines()
        assert line.startswith(f"OpenML dataset {number}: ")
        assert reason in line
    assert (loaded["d8"].task, loaded["d8"].classes) == ("multiclass", ("1", "2", "3"))
    assert [column.name for column in loaded["d10"].columns] == ["x"]
    assert loaded["d10"].source == {"openml": 10, "name": "toy", "version": 1, "mirror": True}
    assert {path.stem for path in cache.glob("openml/*")} == {
        "dataset-6",
        "dataset-8",
        "dataset-10",
    }


def test_a_good_copy_outlasts_an_outage_and_a_damaged_one_is_never_used(server, cache):
    server.publish(1, ARFF)
    first = load_all(toy={"openml": 1})["toy"]
    routes, server.routes, server.otherwise = server.routes, {}, GATEWAY_TIMEOUT
    server.requests.clear()
    assert load_all(toy={"openml": 1, "drop": "a"})["toy"].values.shape == (3, 3)
    assert server.requests == []

    (cache / "openml" / "dataset-1.arff").write_text(ARFF[:-13])
    assert isinstance(load_all(toy={"openml": 1, "drop": "b"})["toy"], UnreachableError)
    assert load_all(toy={"openml": 1})["toy"].sha256 == first.sha256

    server.routes, server.otherwise = routes, reply("", 404)
    assert load_all(toy={"openml": 1, "drop": "b"})["toy"].values.shape == (3, 3)
