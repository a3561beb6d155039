"""What has been fetched from OpenML, kept for good, and the way to fetch the rest."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from harness.data.cache import cache_folder, hash_file, read_record, write_record
from harness.data.openml.connection import Connection
from harness.errors import DataError, UnreachableError
from harness.identity import digest

REAL_SERVER = "https://www.openml.org/api/v1/xml"
REAL_HOSTS = ("openml.org", "www.openml.org", "api.openml.org")

Key = tuple[str, int | str] | tuple[str, str, int | None]
"""A kind of record and what identifies one, such as ("dataset", 61)."""


class Catalogue:
    """Starts the child only for what is not on disk, and finds out once that OpenML is down."""

    def __init__(self) -> None:
        self._server = (os.environ.get("HARNESS_OPENML_SERVER") or REAL_SERVER).rstrip("/")
        self._folder = cache_folder() / "openml"
        self._connection: Connection | None = None
        self._outage: str | None = None
        self._failures: dict[Key, str] = {}

    def record(self, key: Key) -> dict[str, Any]:
        return read_record(self._record_path(key)) or self._fetch(key)

    def file_path(self, record: dict[str, Any]) -> Path:
        return self._folder / record["file"]

    def verified_file(self, key: Key) -> Path:
        """The download that goes with a record, fetched again if it is damaged."""
        record = self.record(key)
        path = self.file_path(record)
        if path.is_file() and hash_file(path) == record["sha256"]:
            return path
        if self._fetch(key) != record:
            raise DataError("the stored copy was damaged and the server's has changed; run again")
        return path

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _record_path(self, key: Key) -> Path:
        kind, identifier = key[0], key[1]
        # Names are users' text, and so never become paths.
        stem = identifier if isinstance(identifier, int) else digest(key)[:16]
        return self._folder / f"{kind}-{stem}.json"

    def _fetch(self, key: Key) -> dict[str, Any]:
        label = f"OpenML {key[0].replace('name', 'dataset')} {key[1]}"
        if key in self._failures:
            raise DataError(self._failures[key])
        try:
            record = self._connect().fetch(*key)
        except UnreachableError as error:
            raise UnreachableError(
                f"{label} has no usable snapshot, and OpenML cannot be reached: {error}"
            ) from None
        except DataError as error:
            self._failures[key] = f"{label}: {error}"
            raise DataError(self._failures[key]) from None
        record["mirror"] = urlsplit(self._server).hostname not in REAL_HOSTS
        path = self._record_path(key)
        if "file" in record:
            download = Path(record["file"])
            record |= {"file": path.stem + download.suffix, "sha256": hash_file(download)}
            download.replace(self.file_path(record))
        write_record(path, record)
        return record

    def _connect(self) -> Connection:
        if self._outage is not None:
            raise UnreachableError(self._outage)
        if self._connection is None or not self._connection.is_open:
            self.close()
            try:
                self._connection = Connection(self._server, self._folder)
            except UnreachableError as error:
                self._outage = str(error)
                raise
        return self._connection
