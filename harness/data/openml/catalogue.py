"""What has been fetched from one OpenML server, kept for good, and the way to fetch the rest."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from harness.data.cache import cache_folder, hash_file, read_record, write_record
from harness.errors import DataError, UnreachableError
from harness.identity import digest

if TYPE_CHECKING:
    from harness.data.openml.server import Server

REAL_SERVER = "https://www.openml.org/api/v1/xml"
REAL_HOSTS = ("openml.org", "www.openml.org", "api.openml.org")
PROCEDURES = ("crossvalidation", "holdout", "holdout_ordered", "customholdout")
SPLITS_SLOWNESS = 20
"""The server makes a task's splits when they are first asked for, which can take minutes."""
SUBJECTS = {"name": "dataset", "size": "the size of dataset", "member": "task"}

Key = tuple[str, int | str] | tuple[str, str, int | None]
"""A kind of record and what identifies one, such as ("dataset", 61)."""
Record = dict[str, Any]


class Catalogue:
    """Asks the server only for what is not on disk. A dataset's or task's record has a file."""

    def __init__(self) -> None:
        self._url = (os.environ.get("HARNESS_OPENML_SERVER") or REAL_SERVER).rstrip("/")
        self.is_mirror = urlsplit(self._url).hostname not in REAL_HOSTS
        self.server_id = digest(self._url)[:16] if self.is_mirror else "openml.org"
        self._folder = cache_folder() / "openml" / self.server_id
        self._failures: dict[Key, tuple[type[DataError], str]] = {}
        self._failed_parquet_hosts: set[str] = set()

    def record(self, key: Key) -> Record:
        return read_record(self._record_path(key)) or self._fetch(key)

    def file_path(self, record: Record) -> Path:
        return self._folder / str(record["file"])

    def verified_file(self, key: Key) -> Path:
        """The download that goes with a record, fetched again if it is damaged."""
        record = self.record(key)
        path = self.file_path(record)
        if path.is_file() and hash_file(path) == record["sha256"]:
            return path
        if self._fetch(key) != record:
            raise DataError("the stored copy was damaged and the server's has changed; run again")
        return path

    def forget(self, key: Key) -> None:
        """Remove a download that proved unusable, so that the next run asks for it again."""
        if record := read_record(path := self._record_path(key)):
            path.unlink(missing_ok=True)
            self.file_path(record).unlink(missing_ok=True)

    def close(self) -> None:
        if "_server" in vars(self):
            self._server.close()

    @cached_property
    def _server(self) -> Server:
        from harness.data.openml.server import Server  # A run from snapshots never needs it.

        return Server(self._url, self._folder)

    def _record_path(self, key: Key) -> Path:
        kind, identifier = key[0], key[1]
        # Names are users' text, and so never become paths.
        stem = identifier if isinstance(identifier, int) else digest(key)[:16]
        return self._folder / f"{kind}-{stem}.json"

    def _fetch(self, key: Key) -> Record:
        if key not in self._failures:
            label = f"OpenML {SUBJECTS.get(key[0], key[0])} {key[1]}"
            try:
                return self._keep(key, self._ask(*key))
            except UnreachableError as error:
                message = f"{label} has no usable snapshot, and OpenML cannot be reached: {error}"
                self._failures[key] = UnreachableError, message
            except DataError as error:
                self._failures[key] = DataError, f"{label}: {error}"
        failure, message = self._failures[key]
        raise failure(message)

    def _keep(self, key: Key, record: Record) -> Record:
        path = self._record_path(key)
        if download := record.get("file"):
            record |= {"file": path.stem + download.suffix, "sha256": hash_file(download)}
            download.replace(self.file_path(record))
        write_record(path, record)
        return record

    def _ask(self, kind: str, *identifiers: int | str | None) -> Record:
        describe = self._server.describe
        match kind:
            case "dataset":
                return self._download_dataset(describe(kind, *identifiers), *identifiers)
            case "task":
                return self._download_splits(describe(kind, *identifiers))
            case "member":
                dataset = describe("task", *identifiers)["dataset"]
                return {"dataset": dataset, "name": describe("dataset", dataset)["name"]}
        return describe(kind, *identifiers)

    def _download_splits(self, task: Record) -> Record:
        if task["procedure"] not in PROCEDURES:
            raise DataError(
                f"its procedure, {task['procedure']}, is not supported; "
                f"use its dataset with openml = {task['dataset']}"
            )
        url = task.pop("splits_url")
        return task | {"file": self._server.download(url, "splits.arff", slowness=SPLITS_SLOWNESS)}

    def _download_dataset(self, described: Record, dataset: int | str | None) -> Record:
        """Parquet is quicker, but it comes from a second host and does not mark nominal columns."""
        if described["status"] == "deactivated":
            raise DataError("it is marked deactivated, which means faulty; choose another version")
        parquet_url, arff_url, md5 = map(described.pop, ("parquet_url", "arff_url", "md5"))
        host, nominal = urlsplit(parquet_url or "").netloc, None
        failures: list[DataError] = []
        if parquet_url:
            try:
                nominal = self._server.describe("features", dataset)["nominal"]
            except DataError as error:
                failures.append(error)
        if nominal is not None and host not in self._failed_parquet_hosts:
            try:
                return described | self._download_parquet(parquet_url, nominal, retry=False)
            except UnreachableError:
                self._failed_parquet_hosts.add(host)
            except DataError:
                pass
        try:
            return described | self._download_arff(arff_url, md5)
        except DataError as arff_error:
            if not parquet_url:
                raise
            # A download is kept for good, so a passing outage must not cost it its columns' types.
            if nominal is None and (outage := _outage_among(*failures, arff_error)):
                raise outage from None
            try:
                return described | self._download_parquet(parquet_url, nominal, retry=True)
            except DataError as error:
                failure = UnreachableError if _outage_among(arff_error, error) else DataError
                raise failure(f"for its ARFF, {arff_error}; for its Parquet, {error}") from None

    def _download_arff(self, url: str, md5: str | None) -> Record:
        path = self._server.download(url, "dataset.arff")
        with path.open("rb") as file:
            if file.read(100).lstrip().startswith(b"<"):
                raise UnreachableError(f"{urlsplit(url).netloc} sent a web page, not the ARFF file")
        if md5 and hash_file(path, "md5") != md5.lower():
            raise DataError("the download does not match its checksum; it was cut short or altered")
        return {"file": path, "nominal": []}

    def _download_parquet(self, url: str, nominal: list[str] | None, *, retry: bool) -> Record:
        import pyarrow as pa
        import pyarrow.parquet as pq

        path = self._server.download(url, "dataset.pq", retry=retry)
        try:  # It comes with no checksum.
            with pq.ParquetFile(path, page_checksum_verification=True) as file:
                file.scan_contents()
        except OSError, pa.ArrowException:
            raise DataError("the download is not whole; it was cut short or altered") from None
        return {"file": path, "nominal": nominal}


def _outage_among(*errors: DataError) -> UnreachableError | None:
    return next((error for error in errors if isinstance(error, UnreachableError)), None)
