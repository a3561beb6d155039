"""Talking to an OpenML server, with a deadline on everything.

Descriptions come from the `openml` client, in a child process. Files are streamed here, since the
client holds a whole download in memory and waits half an hour for a silent Parquet host.
"""

import json
import math
import os
import re
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic, sleep
from typing import Any
from urllib.parse import urlsplit

import requests
import urllib3

from harness.errors import ConfigError, DataError, UnreachableError

PROBE_SECONDS = 10.0
"""OpenML is unreachable if it has not answered well this soon."""
PATIENCE_SECONDS = 30.0
"""The longest silence, and the longest that the waits between one request's tries add up to."""
FETCH_SECONDS = 3600.0
"""A download fails after this long, however steadily bytes trickle in."""
START_SECONDS = 4.0
IMPORT_SECONDS = 120.0
"""Allowed for the child to start, and then to import the client."""
FIRST_WAIT_SECONDS = 0.5
RECONNECTIONS = 2
OVERLOADED = re.compile(rb"<oml:code>\s*107\s*<")


class BusyError(UnreachableError):
    """The server is overloaded, and may ask for a wait before the next try."""

    def __init__(self, message: str, wait: float = 0.0) -> None:
        super().__init__(message)
        self.wait = wait


class BrokenLinkError(UnreachableError):
    """A connection was refused or broke off."""


def host_of(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]


def check_not_busy(reply: requests.Response) -> None:
    status = reply.status_code
    is_overloaded = status == 412 and OVERLOADED.search(reply.content)
    if status == 429 or status >= 500 or is_overloaded:
        code = " with code 107, for overload" if is_overloaded else ""
        asked = reply.headers.get("Retry-After", "")
        wait = float(asked) if asked.isdecimal() else 0.0
        raise BusyError(f"{host_of(reply.url)} answered HTTP {status}{code}", wait)


@contextmanager
def naming_network_failures(url: str, seconds: float) -> Iterator[None]:
    try:
        yield
    except requests.Timeout, urllib3.exceptions.TimeoutError:
        raise _silence(url, seconds) from None
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        raise BrokenLinkError(
            f"the connection to {host_of(url)} failed or was cut short ({type(error).__name__})"
        ) from None


def _silence(url: str, seconds: float) -> UnreachableError:
    return UnreachableError(
        f"{host_of(url)} gave no answer within {seconds:.3g} s "
        "(HARNESS_OPENML_TIMEOUT allows longer)"
    )


class Server:
    """Finds out once that OpenML is down. Downloads last until it is closed."""

    def __init__(self, url: str, folder: Path) -> None:
        chosen = _chosen_patience()
        self._url = url
        self._probe_seconds, self._patience = chosen or PROBE_SECONDS, chosen or PATIENCE_SECONDS
        folder.mkdir(parents=True, exist_ok=True)
        self._scratch = TemporaryDirectory(prefix="fetching-", dir=folder)
        self._child: subprocess.Popen[bytes] | None = None
        self._is_probed = False
        self._outage: str | None = None

    def describe(self, kind: str, *arguments: int | str | None) -> dict[str, Any]:
        """What the function for `kind` in `client.DESCRIBERS` returns."""
        limit = IMPORT_SECONDS + self._patience
        return self._fetch(partial(self._ask, [kind, *arguments], self._patience, limit))

    def download(self, url: str, name: str, *, retry: bool = True, slowness: int = 1) -> Path:
        """`slowness` multiplies the time for which the server may be silent."""
        path = Path(self._scratch.name, name)
        attempt = partial(_stream, url, path, self._patience * slowness)
        if retry:
            self._fetch(attempt)
        else:
            attempt()
        return path

    def close(self) -> None:
        self._end_child()
        self._scratch.cleanup()

    def _fetch[ResultT](self, attempt: Callable[[], ResultT]) -> ResultT:
        if not self._is_probed and self._outage is None:
            self._probe()
        if self._outage is not None:
            raise UnreachableError(self._outage)
        try:
            return _retry(attempt, self._patience, FETCH_SECONDS, RECONNECTIONS)
        except UnreachableError:
            self._is_probed = False  # The whole server may have gone down since.
            raise

    def _probe(self) -> None:
        end = monotonic() + self._probe_seconds

        def attempt() -> None:
            seconds = max(end - monotonic(), FIRST_WAIT_SECONDS)
            self._ask(["probe"], seconds, seconds + START_SECONDS)

        try:
            _retry(attempt, self._probe_seconds, self._probe_seconds, reconnections=0)
        except UnreachableError as error:
            self._outage = str(error)
        self._is_probed = True

    def _ask(self, request: list[Any], seconds: float, limit: float) -> dict[str, Any]:
        """`seconds` is the longest silence. `limit` also ends a trickle or a stuck name lookup."""
        child = self._child = self._child or self._start_child()
        assert child.stdin is not None
        assert child.stdout is not None
        watchdog, end = threading.Timer(limit, child.kill), monotonic() + limit
        watchdog.start()
        try:
            with suppress(BrokenPipeError):
                os.write(child.stdin.fileno(), json.dumps([seconds, *request]).encode() + b"\n")
            line = child.stdout.readline()
        finally:
            watchdog.cancel()
        if not line:
            self._end_child()
            if monotonic() >= end:
                raise _silence(self._url, limit)
            raise DataError("the process that runs the openml client ended unexpectedly")
        reply = json.loads(line)
        if reply.get("failure") == BusyError.__name__:
            raise BusyError(reply["message"], reply["wait"])
        for failure in (BrokenLinkError, UnreachableError, DataError):
            if reply.get("failure") == failure.__name__:
                raise failure(reply["message"])
        return dict(reply["record"])

    def _start_child(self) -> subprocess.Popen[bytes]:
        scratch = self._scratch.name
        # On import the client reads its user's settings and makes folders.
        private = {"OPENML_CACHE_DIR": scratch, "XDG_CONFIG_HOME": scratch, "PYTHONUTF8": "1"}
        return subprocess.Popen(
            # -P: a requests.py in the user's folder is not the library.
            [sys.executable, "-P", "-m", "harness.data.openml.client", self._url, scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | private,
        )

    def _end_child(self) -> None:
        if self._child is not None:
            self._child.kill()
            self._child.communicate()
            self._child = None


def _retry[ResultT](
    attempt: Callable[[], ResultT], most_waited: float, limit: float, reconnections: int
) -> ResultT:
    """Try until the doubling waits would add up to `most_waited`, or `limit` would pass."""
    end, wait, waited, tries = monotonic() + limit, FIRST_WAIT_SECONDS, 0.0, 0
    while True:
        tries += 1
        try:
            return attempt()
        except (BusyError, BrokenLinkError) as error:
            if isinstance(error, BusyError):
                wait = max(wait, error.wait)
            else:
                reconnections -= 1
            if reconnections < 0 or waited + wait > most_waited or monotonic() + wait > end:
                count = f", at the last of {tries} tries" if tries > 1 else ""
                raise UnreachableError(f"{error}{count}") from None
        sleep(wait)
        waited, wait = waited + wait, 2 * wait


def _stream(url: str, path: Path, seconds: float) -> None:
    end = monotonic() + FETCH_SECONDS
    with (
        naming_network_failures(url, seconds),
        requests.get(url, stream=True, timeout=seconds) as reply,
        path.open("wb") as file,
    ):
        check_not_busy(reply)
        if reply.status_code != 200:
            raise DataError(f"{host_of(url)} answered HTTP {reply.status_code}")
        while piece := reply.raw.read1(1 << 20, decode_content=True):
            file.write(piece)
            if monotonic() > end:
                raise UnreachableError(f"{host_of(url)} took over {FETCH_SECONDS:g} s to send it")


def _chosen_patience() -> float | None:
    if not (text := os.environ.get("HARNESS_OPENML_TIMEOUT")):
        return None
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return min(float(text), FETCH_SECONDS)
    raise ConfigError(f"HARNESS_OPENML_TIMEOUT should be a number of seconds, not {text!r}")
