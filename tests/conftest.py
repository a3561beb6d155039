"""Set-up for every test: no real OpenML, no user's cache, and the mirror for those who ask."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest

MIRROR = Path(__file__).resolve().parents[2] / "shared" / "openml-mirror"


@pytest.fixture(scope="session", autouse=True)
def _offline_session(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    """Session-wide, so that fixtures of any scope are covered too."""
    # A port that is bound but not listening refuses connections, and nobody else can take it.
    with socket.socket() as closed, pytest.MonkeyPatch.context() as patch:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        patch.setenv("HARNESS_OPENML_SERVER", f"http://127.0.0.1:{port}/api/v1/xml")
        patch.setenv("HARNESS_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("no_proxy", "127.0.0.1")
        patch.delenv("HARNESS_OPENML_TIMEOUT", raising=False)
        yield


@pytest.fixture
def cache(tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch) -> Path:
    """An empty cache, for a test that must not find what earlier ones fetched."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("HARNESS_CACHE_DIR", str(folder))
    return folder


@pytest.fixture(scope="session")
def mirror() -> Iterator[str]:
    """The URL of a local stand-in for OpenML, to set HARNESS_OPENML_SERVER to."""
    if not MIRROR.is_dir():
        if os.environ.get("HARNESS_REQUIRE_MIRROR") == "1":
            pytest.fail(f"HARNESS_REQUIRE_MIRROR is set, but there is no {MIRROR}")
        pytest.skip("there is no ../shared/openml-mirror")
    command = [sys.executable, str(MIRROR / "serve.py")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            url = server.stdout.readline().strip()
            assert url, "the mirror did not start"
            yield url
        finally:
            server.terminate()
