"""OpenML misbehaving. Starting the client is slow, so one load serves many tests."""

from contextlib import contextmanager
from pathlib import Path

import pytest

from harness.config.datasets import parse_entries
from harness.data import table
from harness.data.loading import load_datasets
from harness.data.openml import server as transport
from harness.errors import ConfigError, DataError, UnreachableError
from tests.data.fake_openml import (
    FakeOpenML,
    after,
    api_error,
    in_turn,
    reply,
    silence,
    splits_file,
)
from tests.data.tables import as_arff, as_parquet

COLUMNS = {"a": [4, 5, 7, 4, 5, 6], "b": [1, 0, 1, 1, 0, 0], "x": [7, 8, 9, 9, 7, 8]}
ARFF = as_arff(**COLUMNS, y=list("123123"))
PARQUET = as_parquet(**COLUMNS, y=[1, 2, 3, 1, 2, 3])
KINDS = dict.fromkeys(COLUMNS, "numeric") | {"y": "nominal"}
GATEWAY_TIMEOUT = reply("<html><body><h1>504 Gateway Time-out</h1><hr></body></html>", 504)
UNAVAILABLE = reply("<html><body>Try later</body></html>", 503)
OVERLOADED = api_error(107, "Database connection error")
LOGIN_PAGE = reply("<html>Sign in to the network</html>")
PATIENCE = 1.5


@contextmanager
def serving(cache):
    with FakeOpenML() as fake, pytest.MonkeyPatch.context() as patch:
        patch.setenv("HARNESS_OPENML_SERVER", fake.url)
        patch.setenv("HARNESS_CACHE_DIR", str(cache))
        patch.setenv("HARNESS_OPENML_TIMEOUT", str(PATIENCE))
        patch.setattr(transport, "START_SECONDS", 60)
        patch.setattr(transport, "sleep", fake.waits.append)
        yield fake
        fake.shutdown()


@pytest.fixture
def server(cache):
    with serving(cache) as fake:
        yield fake


def load_all(**tables):
    return dict(load_datasets(parse_entries(tables, Path(), "datasets.toml")))


def test_with_no_connection_only_openml_datasets_are_lost(cache):
    loaded = load_all(one={"openml": 1}, suite={"openml_suite": 9}, wine={"builtin": "wine"})
    assert [type(loaded[name]) for name in ("one", "suite")] == [UnreachableError] * 2
    assert loaded["wine"].values.shape == (178, 13)


@pytest.mark.parametrize(
    ("answer", "reason"),
    [(OVERLOADED, "HTTP 412"), (LOGIN_PAGE, "not OpenML's XML"), (silence, "no answer within")],
)
def test_an_outage_is_found_out_once(server, answer, reason):
    server.otherwise = answer
    for error in load_all(one={"openml": 1}, two={"openml_task": 2}).values():
        assert (type(error), reason in str(error)) == (UnreachableError, True)
    assert set(server.requests) == {"/data/61"}


def misbehave(server):
    """Dataset or task N goes wrong in the way that the tests below list under N."""
    routes = server.routes
    for number in range(1, 40):
        server.publish(number, ARFF)
    for number in range(20, 30):
        server.publish_parquet(number, PARQUET, ARFF, **KINDS)
    for number in range(30, 37):
        server.publish_task(number, rows=6)
    routes["/data/61"] = in_turn(UNAVAILABLE, server.otherwise)
    routes["/data/2"] = in_turn(OVERLOADED, UNAVAILABLE, routes["/data/2"])
    routes["/files/3.arff"] = in_turn(reply("", 429, **{"Retry-After": "1"}), reply(ARFF))
    routes["/files/4.arff"] = in_turn(reply(ARFF, withheld=13), reply(ARFF))
    server.publish(5, ARFF, status="in_preparation")
    server.publish(6, ARFF, row_id_attribute="x", ignore_attribute="a,absent")
    server.publish(7, ARFF.replace("@attribute a", "@attribute é"))
    routes["/data/10"] = GATEWAY_TIMEOUT
    routes["/data/11"] = OVERLOADED
    routes["/files/12.arff"] = UNAVAILABLE
    routes["/files/13.arff"] = reply(ARFF, withheld=13)
    routes["/files/14.arff"] = silence
    routes["/files/15.arff"] = reply(ARFF[:-13])
    server.publish(16, "Maintenance", md5_checksum=None)
    server.publish(17, ARFF, status="deactivated")
    server.publish(18, ARFF, default_target_attribute=None)
    del routes["/data/19"]
    routes["/files/21.pq"] = reply(PARQUET[:-20])
    routes["/data/features/22"] = api_error(273, "Dataset not processed yet")
    routes["/data/features/23"] = routes["/data/features/24"] = api_error(274, "No features found")
    routes["/files/24.arff"] = routes["/files/27.arff"] = reply("", 404)
    routes["/files/25.pq"] = routes["/files/26.pq"] = silence
    routes["/files/28.pq"], routes["/files/28.arff"] = UNAVAILABLE, reply("", 404)
    routes["/data/features/29"], routes["/files/29.arff"] = OVERLOADED, reply("", 404)
    routes["/files/8.arff"] = reply("\n<!DOCTYPE html><html>Maintenance</html>")
    routes["/splits/30"] = after(1.2 * PATIENCE, routes["/splits/30"])
    routes["/splits/31"] = reply(splits_file(6, 1, 2).removesuffix("TEST,5,0,1\n"))
    routes["/splits/32"] = LOGIN_PAGE
    server.publish_task(33, rows=6, procedure="testontrainingdata")
    server.publish_task(34, rows=6, kind=3)
    server.publish_task(35, rows=6, repeats=3, folds=3)
    server.publish_task(36, rows=6, kind=7)


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    """The outcomes by number, the server, and what the cache then holds."""
    with serving(cache := tmp_path_factory.mktemp("cache")) as server:
        misbehave(server)
        tables = {str(number): {"openml": number} for number in range(1, 30)}
        tables |= {str(number): {"openml_task": number} for number in range(30, 37)}
        tables["35"] |= {"max_repeats": 2, "max_folds": 2}
        loaded = {int(name): outcome for name, outcome in load_all(**tables).items()}
    return loaded, server, {path.stem for path in cache.glob("openml/*/*")}


@pytest.mark.parametrize("number", [2, 3, 4, 20, 21, 22, 23, 24, 25, 26, 27])
def test_retries_and_fallbacks_give_the_same_dataset(troubled, number):
    loaded, _, _ = troubled
    assert loaded[number].sha256 == loaded[1].sha256


@pytest.mark.parametrize(
    ("number", "failure", "reason"),
    [
        (8, UnreachableError, "{host} sent a web page"),
        (10, UnreachableError, "{host} answered HTTP 504, at the last of 3 tries"),
        (11, UnreachableError, "{host} answered HTTP 412 with code 107"),
        (12, UnreachableError, "{host} answered HTTP 503"),
        (13, UnreachableError, "cut short"),
        (14, UnreachableError, "{host} gave no answer within 1.5 s"),
        (15, DataError, "does not match its checksum"),
        (16, DataError, "not a readable ARFF file"),
        (17, DataError, "deactivated"),
        (19, DataError, "Unknown dataset"),
        (28, UnreachableError, "HTTP 404; for its Parquet, {host} answered HTTP 503"),
        (29, UnreachableError, "{host} answered HTTP 412 with code 107"),
        (31, DataError, "do not cover"),
        (32, DataError, "do not cover"),
        (33, DataError, "procedure, testontrainingdata, is not supported"),
        (34, DataError, "not classification or regression"),
        (36, DataError, "not classification or regression"),
    ],
)
def test_a_failure_gets_one_line_and_is_not_kept(troubled, number, failure, reason):
    loaded, server, kept = troubled
    kind = "dataset" if number < 30 else "task"
    (line,) = str(loaded[number]).splitlines()
    assert type(loaded[number]) is failure
    assert line.startswith(f"OpenML {kind} {number}")
    assert reason.format(host=server.url.removeprefix("http://")) in line
    assert f"{kind}-30" in kept
    assert f"{kind}-{number}" not in kept


def test_waits_double_and_heed_the_server(troubled):
    assert troubled[1].waits[:5] == [0.5, 0.5, 1, 1, 0.5]


def test_a_silent_parquet_host_is_waited_for_once(troubled):
    requests = troubled[1].requests
    assert "/files/20.arff" not in requests
    assert [requests.count(f"/files/{number}.pq") for number in (25, 26)] == [1, 0]


def test_what_openml_says_of_a_dataset_is_heeded(troubled):
    loaded, _, _ = troubled
    assert "in preparation" in loaded[5].notes[0]
    assert [column.name for column in loaded[6].columns] == ["b"]
    assert loaded[6].source == {"openml": 6, "name": "toy", "version": 1, "mirror": True}
    assert loaded[7].columns[0].name == "é"
    assert "no usable default target" in str(loaded[18])
    assert "which columns are nominal" in loaded[24].notes[0]


def test_splits_may_be_slow_to_start_and_may_be_capped(troubled):
    loaded, _, _ = troubled
    assert [test.tolist() for _, test in loaded[30].fixed_splits] == [[0, 2, 4], [1, 3, 5]]
    capped = loaded[35]
    assert [test.tolist() for _, test in capped.fixed_splits] == [[0, 3], [1, 4], [2, 5], [0, 3]]
    assert (capped.fixed_repeats, capped.fixed_splits[0][0].tolist()) == (2, [1, 2, 4, 5])
    assert "2 x 2 of the task's 3 x 3" in capped.notes[0]


def test_a_suite_is_narrowed_before_anything_is_downloaded(server):
    server.publish_suite(9, [1, 2, 3, 4, 5])
    for number, name in enumerate(["small", "long", "wide", "unwanted", "unmeasured"], 1):
        server.publish(number, ARFF, name=name)
        server.publish_task(number, rows=6)
        server.publish_size(number, 7 if name == "long" else 6, 5 if name == "wide" else 4)
    server.routes["/data/qualities/5"] = api_error(362, "No qualities found")
    limits = {"skip": "unwanted", "skip_above": {"rows": 6, "features": 3}}
    loaded = load_all(
        s={"openml_suite": 9, "members": {"small": {"drop": "a"}}} | limits,
        t={"openml_suite": 9, "only": 1},
    )
    assert list(loaded) == ["s/small", "s/unmeasured", "t/small"]
    assert [len(loaded[name].columns) for name in ("s/small", "t/small")] == [2, 3]
    assert "list it in skip or in only" in str(loaded["s/unmeasured"])
    downloads = [path for path in server.requests if path.startswith(("/files", "/splits"))]
    assert downloads == ["/splits/1", "/files/1.arff"]

    server.requests.clear()
    assert list(load_all(s={"openml_suite": 9, "only": "small"})) == ["s/small"]
    with pytest.raises(ConfigError, match="skip: the suite has no dataset 'smal'; did you mean"):
        load_all(s={"openml_suite": 9, "skip": "smal"})
    assert server.requests == []


def test_a_copy_outlasts_an_outage_but_never_stands_in_for_another(server, cache, monkeypatch):
    server.publish(1, ARFF)
    first = load_all(toy={"openml": 1})["toy"]
    routes, server.routes, server.otherwise = server.routes, {}, LOGIN_PAGE
    server.requests.clear()
    assert load_all(toy={"openml": 1, "drop": "a"})["toy"].values.shape == (6, 2)
    assert server.requests == []

    with monkeypatch.context() as patch:
        patch.setenv("HARNESS_OPENML_SERVER", f"{server.url}/another")
        assert isinstance(load_all(toy={"openml": 1})["toy"], UnreachableError)

    (download,) = cache.glob("openml/*/dataset-1.arff")
    download.write_text(ARFF[:-13])
    assert isinstance(load_all(toy={"openml": 1, "drop": "b"})["toy"], UnreachableError)
    assert load_all(toy={"openml": 1})["toy"].sha256 == first.sha256

    server.routes, server.otherwise = routes, reply("", 404)
    assert load_all(toy={"openml": 1, "drop": "b"})["toy"].values.shape == (6, 2)


def test_a_download_that_does_not_fit_in_memory_is_kept(server, cache, monkeypatch):
    server.publish(1, ARFF)
    monkeypatch.setattr(table, "free_memory", lambda: 0)
    assert "GiB is free" in str(load_all(toy={"openml": 1})["toy"])
    assert list(cache.glob("openml/*/dataset-1.arff"))
