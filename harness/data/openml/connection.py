"""The parent's end of the fetching child: requests, replies and deadlines."""

import json
import math
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory
from typing import IO, Any

from harness.errors import ConfigError, DataError, UnreachableError

PROBE_SECONDS = 10.0
"""OpenML is unreachable if it has not answered this soon."""
SILENCE_SECONDS = 30.0
"""A fetch fails when no byte has arrived for this long."""
FETCH_SECONDS = 3600.0
"""And when, however steadily bytes trickle in, it has not ended."""
IMPORT_SECONDS = 120.0


class Connection:
    """A running child that has reached the server. Downloads last until it is closed."""

    def __init__(self, server: str, folder: Path) -> None:
        patience = _chosen_patience()
        self._silence = patience or SILENCE_SECONDS
        folder.mkdir(parents=True, exist_ok=True)
        self._scratch = TemporaryDirectory(prefix="fetching-", dir=folder)
        scratch = self._scratch.name
        self._child = subprocess.Popen(
            # -P: a requests.py in the user's folder is not the library.
            [sys.executable, "-P", "-m", "harness.data.openml.child", server, scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # On import the client reads its user's settings and makes folders.
            env=os.environ | {"OPENML_CACHE_DIR": scratch, "XDG_CONFIG_HOME": scratch},
        )
        self._replies: SimpleQueue[dict[str, Any]] = SimpleQueue()
        threading.Thread(target=self._listen, args=(self._child.stdout,), daemon=True).start()
        try:
            self._next_reply(patience or PROBE_SECONDS)
        except BaseException as error:
            self.close()
            if isinstance(error, DataError):
                raise UnreachableError(str(error)) from None
            raise
        self._is_importing = True

    def fetch(self, kind: str, *arguments: int | str | None) -> dict[str, Any]:
        if self._is_importing:
            self._next_reply(IMPORT_SECONDS)
            self._is_importing = False
        assert self._child.stdin is not None
        with suppress(BrokenPipeError):  # The listener reports a child that has died.
            os.write(self._child.stdin.fileno(), json.dumps([kind, *arguments]).encode() + b"\n")
        deadline = time.monotonic() + FETCH_SECONDS
        while not (reply := self._next_reply(self._silence)):
            if time.monotonic() > deadline:
                self.close()
                raise DataError(f"the download did not end within {FETCH_SECONDS:g} s")
        return reply["record"]

    @property
    def is_open(self) -> bool:
        return self._child.poll() is None

    def close(self) -> None:
        self._child.kill()
        self._child.wait()
        assert self._child.stdin is not None
        self._child.stdin.close()
        self._scratch.cleanup()

    def _listen(self, lines: IO[bytes]) -> None:
        with lines:
            for line in lines:
                self._replies.put(json.loads(line))
        self._replies.put({"error": "the fetching process ended unexpectedly"})

    def _next_reply(self, seconds: float) -> dict[str, Any]:
        try:
            reply = self._replies.get(timeout=seconds)
        except Empty:
            self.close()
            raise DataError(
                f"no answer within {seconds:g} s (HARNESS_OPENML_TIMEOUT allows longer)"
            ) from None
        if "error" in reply:
            raise DataError(reply["error"])
        return reply


def _chosen_patience() -> float | None:
    if not (text := os.environ.get("HARNESS_OPENML_TIMEOUT")):
        return None
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return min(float(text), FETCH_SECONDS)
    raise ConfigError(f"HARNESS_OPENML_TIMEOUT should be a number of seconds, not {text!r}")
