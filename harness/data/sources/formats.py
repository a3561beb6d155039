"""Choosing a file's reader, the readers that are one library call, and joining a test file."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
from pyarrow import feather

from harness.config.datasets import DatasetEntry
from harness.data.sources.arff import read_arff
from harness.data.sources.delimited import read_delimited
from harness.data.sources.excel import read_excel
from harness.data.sources.unpacking import decode, split_lines, unpack
from harness.data.table import (
    SourceTable,
    check_dense_fits,
    column_to_arrow,
    match_column,
    name_columns,
    with_usual_types,
)
from harness.errors import DataError

PANDAS_INDEX = "__index_level_"
LIBSVM_ROW = rb"[-+\d.,eE]*([ \t]+(qid|\d+):[-+\d.eE]+)%b[ \t]*(#[^\r\n]*)?\r?\n"
LIBSVM_START = re.compile(rb"(%b){,100}+%b" % (LIBSVM_ROW % b"?", LIBSVM_ROW % b"{2,}"))
"""Such files often have no ending, or .txt. One pair in a row could be a time, but two are not."""
SIGNATURES = {b"PAR1\x15": ".parquet", b"\x1f\x8b": ".gz", b"PK\x03\x04": ".xlsx or .zip"}
UNREAD_FORMATS = {
    "an R data file": ".rds .rda .rdata",
    "a Stata file": ".dta",
    "an SPSS file": ".sav .zsav .por",
    "a SAS file": ".sas7bdat .xpt",
    "a MATLAB file": ".mat",
    "an HDF5 or NetCDF file": ".h5 .hdf .hdf5 .nc",
    "a NumPy file": ".npy .npz",
    "a pickle": ".pkl .pickle .joblib .pt",
    "a database": ".db .sqlite .sqlite3 .duckdb .mdb .accdb .dbf",
    "an ORC file": ".orc",
    "an Avro file": ".avro",
    "an XML or HTML file": ".xml .xrff .html .htm",
    "a document": ".pdf .doc .docx .numbers",
    "an archive": ".tar .tgz .7z .rar .z .lz4",
}


def read_files(entry: DatasetEntry) -> SourceTable:
    """An entry's file, with the rows of its test file after it if it has one."""
    if entry.test_path is None:
        return read_file(entry.files[0], entry)
    tables = []
    for path in entry.files:
        try:
            tables.append(read_file(path, entry))
        except DataError as error:
            raise DataError(f"in {path.name}, {error}") from error
    return _join(*tables)


def read_file(path: Path, entry: DatasetEntry) -> SourceTable:
    if path.is_dir():
        return _read_parquet_folder(path, entry)
    _check_format(path.suffix.lower())
    content, suffix = unpack(path)
    _check_format(suffix)
    if not content:
        raise DataError("the file is empty")
    if suffix in READERS:
        return READERS[suffix](content, entry)
    for signature, ending in SIGNATURES.items():
        if content.startswith(signature):
            raise DataError(f"it is not text; its name should end in {ending}")
    is_libsvm = not entry.delimiter and entry.header is None and LIBSVM_START.match(content)
    return (_read_libsvm if is_libsvm else read_delimited)(content, entry)


def _check_format(suffix: str) -> None:
    for name, suffixes in UNREAD_FORMATS.items():
        if suffix in suffixes.split():
            raise DataError(f"{name} ({suffix}) is not read; save its table as CSV or Parquet")


def _read_parquet(content: bytes, entry: DatasetEntry) -> SourceTable:
    try:
        file = ds.ParquetFileFormat().make_fragment(pa.py_buffer(content))
        check_dense_fits(file.count_rows(), len(file.physical_schema))
        return _from_arrow(file.to_table(), entry)
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"not a readable Parquet file: {error}") from error


def _read_parquet_folder(folder: Path, entry: DatasetEntry) -> SourceTable:
    """As Spark and Hive write them. A subfolder named KEY=VALUE gives a categorical column."""
    if (folder / "_delta_log").exists():
        raise DataError("a Delta Lake table is not read, as its folder keeps deleted rows")
    try:
        parts = ds.dataset(folder, partitioning=ds.HivePartitioning.discover(infer_dictionary=True))
        if not parts.files:
            raise DataError("the folder holds no Parquet files")
        schemas = [part.physical_schema for part in parts.get_fragments()]
        if len({frozenset(schema.names) for schema in schemas}) > 1:
            raise DataError("the folder's files do not all have the same columns")
        check_dense_fits(parts.count_rows(), len(parts.schema))
        # Left alone, pyarrow casts every file to the first one's types, even float64 to float32.
        widest = pa.unify_schemas([parts.schema, *schemas], promote_options="permissive")
        parts = ds.FileSystemDataset(list(parts.get_fragments()), widest, parts.format)
        return _from_arrow(parts.to_table(), entry)
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"a folder is read as Parquet files, but: {error}") from error


def _read_feather(content: bytes, entry: DatasetEntry) -> SourceTable:
    try:
        if content.startswith(b"ARROW1"):  # The first version of Feather was never compressed.
            file = ds.IpcFileFormat().make_fragment(pa.py_buffer(content))
            check_dense_fits(file.count_rows(), len(file.physical_schema))
        return _from_arrow(feather.read_table(pa.BufferReader(content)), entry)
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"not a readable Feather file: {error}") from error


def _from_arrow(cells: pa.Table, entry: DatasetEntry) -> SourceTable:
    names = name_columns(cells.column_names)
    ignored = {name: "a row id saved by pandas" for name in names if name.startswith(PANDAS_INDEX)}
    cells = with_usual_types(cells.rename_columns(names))
    return SourceTable(cells, decimal=entry.decimal, ignored=ignored)


def _read_json(content: bytes, entry: DatasetEntry) -> SourceTable:
    """Records, in a list or one to a line, or an object of columns. Nested keys become a.b."""
    import pandas as pd

    text, notes = decode(content, entry.encoding)
    try:
        rows, names = _unwrap(_parse_json(text))
        frame = pd.DataFrame(rows, columns=names, dtype=object)
        columns = [column_to_arrow(column) for _, column in frame.items()]
    except UnicodeError as error:
        raise DataError(f"not readable JSON: {error}") from error
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise DataError("the JSON is not a list of records or an object of columns") from error
    cells = pa.table(columns, names=[str(name) for name in frame.columns])
    while any(pa.types.is_struct(kind) for kind in cells.schema.types):
        cells = cells.flatten()
    return replace(_from_arrow(cells, entry), notes=notes)


def _unwrap(parsed: Any) -> tuple[Any, list[str] | None]:
    """The rows, which an object may hold beside facts about them, and any names for them."""
    if not isinstance(parsed, dict):
        return parsed, None
    if parsed.keys() - {"index"} == {"columns", "data"}:  # As pandas writes with orient="split".
        return parsed["data"], parsed["columns"]
    lists = [value for value in parsed.values() if isinstance(value, list)]
    holds_records = len(lists) == 1 and all(isinstance(row, dict) for row in lists[0])
    return (lists[0] if holds_records else parsed), None


def _parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise DataError(f"not readable JSON: {error}") from error
    records = []
    for number, line in enumerate(split_lines(text), 1):
        try:
            records += [json.loads(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            raise DataError(f"not readable JSON: {error.msg}: line {number}") from error
    return records


def _read_libsvm(content: bytes, entry: DatasetEntry) -> SourceTable:
    """The target is `label`, and each feature is named by its index in the file."""
    from sklearn.datasets import load_svmlight_file

    if -1 in entry.target:
        raise DataError("a LIBSVM row starts with its target; remove the key target")
    text, _ = decode(content, entry.encoding)
    try:
        matrix, labels, queries = load_svmlight_file(
            BytesIO(text.encode()), zero_based=True, multilabel=True, query_id=True
        )
    except (ValueError, OverflowError) as error:
        raise DataError(f"not a readable LIBSVM file: {error}") from error
    used, matrix.indices = np.unique(matrix.indices, return_inverse=True)
    check_dense_fits(len(labels), len(used))
    matrix.resize(len(labels), len(used))
    targets: dict[str, Any]
    if any(len(row) > 1 for row in labels):
        targets = {
            f"label {label:g}": [float(label in row) for row in labels]
            for label in sorted(set().union(*labels))
        }
    else:
        targets = {"label": [row[0] if row else None for row in labels]}
    features = dict(zip(map(str, used), matrix.toarray(order="F").T, strict=True))
    if 0 < len(queries) < len(labels):
        raise DataError("not a readable LIBSVM file: only some rows have a qid")
    return SourceTable(
        pa.table(targets | features | ({"qid": queries} if len(queries) else {})),
        is_sparse=True,
        default_targets=tuple(targets),
        ignored={"qid": "it names the query"} if len(queries) else {},
    )


READERS: dict[str, Callable[[bytes, DatasetEntry], SourceTable]] = {
    ".arff": read_arff,
    **dict.fromkeys((".parquet", ".pq"), _read_parquet),
    **dict.fromkeys((".feather", ".arrow"), _read_feather),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), _read_json),
    **dict.fromkeys((".svm", ".libsvm", ".svmlight"), _read_libsvm),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_excel),
}
"""A file with any other ending is delimited text."""


def _join(train: SourceTable, test: SourceTable) -> SourceTable:
    top, bottom = train.cells, test.cells
    if train.is_sparse and test.is_sparse:
        top, bottom = _with_zeros(top, bottom), _with_zeros(bottom, top)
    names = top.column_names
    renamed = [match_column(name, names) or name for name in bottom.column_names]
    ignored = train.ignored | test.ignored
    if unshared := sorted(set(names).symmetric_difference(renamed) - ignored.keys()):
        raise DataError(f"only one of the files has the column {unshared[0]!r}")
    if train.decimal and test.decimal and train.decimal != test.decimal:
        raise DataError("one file has decimal points and the other decimal commas")
    bottom = bottom.rename_columns(renamed)
    cells = pa.table({name: _stack(top[name], bottom[name]) for name in names if name in renamed})
    rows = np.arange(cells.num_rows)
    return replace(
        train,
        cells=cells,
        decimal=train.decimal or test.decimal,
        quoted=train.quoted | test.quoted,
        default_targets=tuple(dict.fromkeys(train.default_targets + test.default_targets)),
        fixed_splits=((rows[: top.num_rows], rows[top.num_rows :]),),
        notes=tuple(dict.fromkeys(train.notes + test.notes)),
    )


def _with_zeros(cells: pa.Table, other: pa.Table) -> pa.Table:
    for name in [name for name in other.column_names if name not in cells.schema.names]:
        cells = cells.append_column(name, pa.array(np.zeros(cells.num_rows)))
    return cells


def _stack(top: pa.ChunkedArray, bottom: pa.ChunkedArray) -> pa.ChunkedArray:
    """One column from two. Where their types disagree, it is read afresh from text."""
    try:
        halves = [pa.table({"cells": half}) for half in (top, bottom)]
        return pa.concat_tables(halves, promote_options="permissive")["cells"]
    except pa.ArrowException:
        chunks = [*top.cast(pa.string()).chunks, *bottom.cast(pa.string()).chunks]
        return pa.chunked_array(chunks, pa.string())
