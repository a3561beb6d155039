"""A cache of finished work, keyed by everything that decides it. It holds JSON, never pickles."""

import sqlite3
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from harness.errors import HarnessError
from harness.identity import digest
from harness.sweep.environment import numerics

_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class CheckpointError(HarnessError):
    """The run cannot go on."""


class Checkpoint:
    def __init__(self, path: Path | str) -> None:
        self._path = path
        with self._explained():
            self._database = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            # With an exclusive lock the log needs no shared memory, which NFS lacks.
            self._database.executescript(
                """
                PRAGMA locking_mode = EXCLUSIVE;
                PRAGMA journal_mode = WAL;
                PRAGMA synchronous = NORMAL;
                CREATE TABLE IF NOT EXISTS work (key TEXT PRIMARY KEY, json BLOB, crc INTEGER);
                """
            )

    def get[RecordT](self, identity: object, kind: type[RecordT]) -> RecordT | None:
        with self._explained():
            query = "SELECT CAST(json AS BLOB), crc FROM work WHERE key = ?"
            if (row := self._database.execute(query, [_key(identity)]).fetchone()) is None:
                return None
            if zlib.crc32(row[0] or b"") != row[1]:
                raise sqlite3.DatabaseError("a record does not match its checksum")
            return _adapter(kind).validate_json(row[0])

    def put(self, identity: object, record: Any) -> None:
        text = to_json(_adapter(type(record)).dump_python(record), inf_nan_mode="constants")
        with self._explained():
            row = [_key(identity), text, zlib.crc32(text)]
            self._database.execute("INSERT OR REPLACE INTO work VALUES (?, ?, ?)", row)

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise CheckpointError(
                f"cannot use the checkpoint {self._path}: {error}. If the disk is full, free some "
                "space and run the same command again; results/ is untouched."
            ) from error
        except (sqlite3.DatabaseError, ValidationError) as error:
            raise CheckpointError(
                f"the checkpoint {self._path} is damaged ({error}). Delete it to recompute; "
                "results/ is untouched."
            ) from error


def _key(identity: object) -> str:
    return digest([numerics(), identity])
