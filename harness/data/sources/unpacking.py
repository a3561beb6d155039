"""A file's content, decompressed, and as text."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePath

import pyarrow as pa
from charset_normalizer import from_bytes

from harness.config.reading import TEXT_ENCODINGS
from harness.errors import DataError

DECOMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
    ".zst": lambda packed: pa.input_stream(pa.py_buffer(packed), compression="zstd").read(),
}


def unpack(path: Path) -> tuple[bytes, str]:
    """The content, and the ending that says what it is: ".csv" for data.csv.gz."""
    suffix, packed = path.suffix.lower(), path.read_bytes()
    try:
        if suffix == ".zip":
            return _unzip(packed)
        if suffix in DECOMPRESSORS:
            return DECOMPRESSORS[suffix](packed), PurePath(path.stem).suffix.lower()
    except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise DataError(f"cannot be decompressed: {error}") from error
    return packed, suffix


def decode(content: bytes, encoding: str | None) -> tuple[str, tuple[str, ...]]:
    """The text, and a note if its encoding is a guess that may be wrong."""
    if encoding:
        try:
            return content.decode(encoding).removeprefix("\N{BYTE ORDER MARK}"), ()
        except (UnicodeError, LookupError) as error:
            raise DataError(f"it is not {encoding} text ({error}); correct encoding") from error
    if (text := from_bytes(content, cp_isolation=TEXT_ENCODINGS).best()) is None:
        raise DataError("it does not look like UTF-8, UTF-16 or Windows-1252 text; set encoding")
    if text.encoding == "cp1252":
        return str(text), ('the text is read as Windows-1252; encoding = "utf-8" changes that',)
    return str(text), ()


def _unzip(packed: bytes) -> tuple[bytes, str]:
    with zipfile.ZipFile(pa.BufferReader(packed)) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
        names = [name for name in names if not name.startswith("__MACOSX/")]
        if len(names) != 1:
            raise DataError(f"the archive holds {len(names)} files; unpack the one to read")
        return archive.read(names[0]), PurePath(names[0]).suffix.lower()
