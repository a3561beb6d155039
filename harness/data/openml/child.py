"""The only program that talks to OpenML: `python -m harness.data.openml.child SERVER SCRATCH`.

The client has no timeouts and changes global logging, so it gets a process that can be killed.
Requests come in and replies go out as lines of JSON; an empty reply means "data is arriving".
"""

import json
import socket
import sys
import time
from pathlib import Path
from typing import Any

import requests

from harness.errors import DataError

PROBE_ROUTE = "data/61"
HEARTBEAT_SECONDS = 0.2


def main(server: str, scratch: str) -> None:
    if problem := _probe(server):
        _send({"error": problem})
        return
    _send({"record": {}})

    from harness.data.openml import client  # Slow, and not needed to find OpenML down.

    client.configure(server, Path(scratch))
    _report_arriving_data()
    _send({})
    for line in sys.stdin:
        kind, *arguments = json.loads(line)
        try:
            _send({"record": client.FETCHERS[kind](*arguments)})
        except DataError as error:
            _send({"error": str(error)})
        except Exception as error:  # A bad reply surfaces as anything, even a bare KeyError.
            _send({"error": client.explain(error)})


def _probe(server: str) -> str | None:
    """Why OpenML cannot be reached, if it cannot. "No such dataset" is a good answer."""
    try:
        reply = requests.get(f"{server}/{PROBE_ROUTE}")
    except requests.RequestException as error:
        return f"no connection ({type(error).__name__})"
    if reply.status_code >= 500 or not (b"<oml:" in reply.content or reply.status_code == 404):
        return f"the answer is HTTP {reply.status_code}, not OpenML's XML"
    return None


def _report_arriving_data() -> None:
    """Let the parent tell a long download from a stalled one; the client shows no progress."""
    read, last_sent = socket.SocketIO.readinto, 0.0

    def read_and_report(self: socket.SocketIO, buffer: Any) -> int | None:
        nonlocal last_sent
        count = read(self, buffer)
        if time.monotonic() - last_sent > HEARTBEAT_SECONDS:
            last_sent = time.monotonic()
            _send({})
        return count

    socket.SocketIO.readinto = read_and_report  # type: ignore[method-assign, assignment]


def _send(reply: dict[str, Any]) -> None:
    print(json.dumps(reply), file=sys.__stdout__, flush=True)


if __name__ == "__main__":
    sys.stdout = sys.stderr  # Nothing that a library prints may pass for a reply.
    main(*sys.argv[1:])
