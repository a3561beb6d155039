"""The columns to predict, and the task that they make."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from harness.config.datasets import DatasetEntry
from harness.data.cells import Labels, Quantities, read_column, read_labels
from harness.data.dataset import TRANSFORMS, FixedSplits, Rows, Task
from harness.data.notation import (
    MISSING_NUMBERS,
    fold_label,
    is_number,
    listed,
    parse_number,
    parse_numbers,
    spell,
)
from harness.data.roles import Roles
from harness.data.spreading import FLOAT32_MAX
from harness.data.table import SourceTable, is_text
from harness.errors import ConfigError, DataError

MOST_INFERRED_CLASSES = 20
CODE = r"^\s*(0\d+|\d{16,})\s*$"
"""Digits that a number would not keep: leading zeros, or more than float64 holds."""
STRANGE_SHARE = 0.1
"""With this share of test rows in classes of their own, the two sides were labelled differently."""
TRUTH = {"0": 0.0, "false": 0.0, "no": 0.0, "1": 1.0, "true": 1.0, "yes": 1.0}

TargetColumn = NDArray[np.float64] | Labels


@dataclass(frozen=True, eq=False)
class Targets:
    task: Task
    names: tuple[str, ...]
    values: NDArray[np.float64]
    """(kept rows, targets)."""
    classes: tuple[str, ...]
    kept: NDArray[np.bool_]
    """Which of the table's rows are usable and have every target."""
    notes: tuple[str, ...]


def read_targets(
    table: SourceTable,
    roles: Roles,
    entry: DatasetEntry,
    usable: NDArray[np.bool_],
    given: FixedSplits,
) -> Targets:
    """`given` holds the fixed splits, in the table's row numbers."""
    whole = {name: _read_target(table, name, roles, entry) for name in roles.targets}
    known = np.all([np.isfinite(_numbers(column)) for column in whole.values()], axis=0)
    kept = known & usable
    if not kept.any():
        raise DataError(f"no usable row has a value for {', '.join(map(repr, roles.targets))}")
    columns = {
        name: column.take(kept) if isinstance(column, Labels) else column[kept]
        for name, column in whole.items()
    }
    if table.from_text:
        for name in sorted(columns.keys() - roles.categorical - table.quoted):
            _refuse_markers(name, columns[name])
    notes = []
    if not known.all():
        notes.append(f"dropped {np.sum(~known):,} of {len(known):,} rows for a missing target")

    task = entry.task or ("regression" if entry.transform else None)
    task = task or (None if entry.target else table.default_task)
    if task is None:
        task = _infer_task(columns, table.declares_types)
        notes.extend(_doubts(columns, task, table.declares_types))
    if entry.transform:
        notes.append(f"the target is transformed by {entry.transform}; scores are on that scale")

    if len(given) == 1 and task != "regression":
        for name, column in whole.items():
            _compare_sides(name, column, [side[kept[side]] for side in given[0]])
    if entry.positive is not None and task != "binary":
        raise ConfigError(f"{entry.where}: positive: it needs a binary target, not a {task} one")
    classes: tuple[str, ...] = ()
    if task == "regression":
        values = [_quantity(name, column, entry) for name, column in columns.items()]
    elif task == "multilabel":
        values = [_indicator(name, column, entry) for name, column in columns.items()]
    else:
        labels = _classes(columns, task, entry)
        values, classes = [labels.codes], labels.levels
    if not np.ptp(values, axis=1).any():
        raise DataError(f"the target {roles.targets[0]!r} has one value only: nothing to predict")
    return Targets(task, roles.targets, np.column_stack(values) + 0.0, classes, kept, tuple(notes))


def _read_target(table: SourceTable, name: str, roles: Roles, entry: DatasetEntry) -> TargetColumn:
    cells = table.cells[name]
    if name in roles.categorical:
        return read_labels(cells, entry.missing)
    read = read_column(table, name, entry)
    if not isinstance(read, Quantities):
        return read
    origin = read.column.origin
    numbers = read.numbers.astype(np.float64) + origin
    if entry.task == "regression" or entry.transform:
        return numbers
    if origin or (is_text(cells) and _is_spelt_as_labels(cells, numbers, table, entry)):
        return read_labels(cells, entry.missing)
    return numbers


def _is_spelt_as_labels(
    cells: pa.ChunkedArray, numbers: NDArray[np.float64], table: SourceTable, entry: DatasetEntry
) -> bool:
    """As numbers, 01 and 1 would be one class, and so would 1.1 and 1.10."""
    known = np.isfinite(numbers)
    if _is_whole(numbers[known]):
        return table.declares_types or bool(pc.any(pc.match_substring_regex(cells, CODE)).as_py())
    if entry.task is None:
        return False
    return len(read_labels(cells.filter(known)).levels) > len(np.unique(numbers[known]))


def _refuse_markers(name: str, column: TargetColumn) -> None:
    """NA may be North America or no answer. Beside one other label, it can only be a class."""
    levels = column.levels if isinstance(column, Labels) else ()
    markers = [level for level in levels if level in MISSING_NUMBERS]
    if markers and len(levels) - len(markers) > 1:
        raise DataError(
            f"the target {name!r} holds {markers[0]!r}, which may be a class or mean no value; "
            f"set missing = [{markers[0]!r}] to drop those rows, "
            f"or categorical = [{name!r}] to keep it as a class"
        )


def _compare_sides(name: str, column: TargetColumn, sides: list[Rows]) -> None:
    """A test file that spells its labels otherwise would score every method as always wrong."""
    labels = _labels(column)
    train, test = (labels.codes[side].astype(np.intp) for side in sides)
    trained, tested = ([labels.levels[code] for code in np.unique(side)] for side in (train, test))
    only_trained, only_tested = set(trained) - set(tested), set(tested) - set(trained)
    if not only_trained or not only_tested:
        return
    are_respelt = set(map(fold_label, only_trained)) & set(map(fold_label, only_tested))
    if are_respelt or np.mean(~np.isin(test, train)) >= STRANGE_SHARE:
        raise DataError(
            f"the target {name!r} has the labels {listed(trained)} in the training rows, but "
            f"{listed(tested)} in the test rows; both need the same classes, spelt alike"
        )


def _numbers(column: TargetColumn) -> NDArray[np.float64]:
    return column.codes if isinstance(column, Labels) else column


def _labels(column: TargetColumn) -> Labels:
    return column if isinstance(column, Labels) else read_labels(pa.chunked_array([column + 0.0]))


def _is_whole(column: TargetColumn) -> bool:
    return not isinstance(column, Labels) and bool(np.all(column == np.round(column)))


def _infer_task(columns: dict[str, TargetColumn], declares_types: bool) -> Task:
    distinct = max(len(np.unique(_numbers(column))) for column in columns.values())
    if len(columns) > 1:
        return "multilabel" if distinct <= 2 else "regression"
    (column,) = columns.values()
    if distinct <= 2:
        return "binary"
    if isinstance(column, Labels):
        return "multiclass"
    has_few_values = distinct <= min(MOST_INFERRED_CLASSES, len(column) / 2)
    is_coded = has_few_values and _is_whole(column) and not declares_types
    return "multiclass" if is_coded else "regression"


def _doubts(columns: dict[str, TargetColumn], task: Task, declares_types: bool) -> Iterator[str]:
    """Whole numbers may be counts or class codes, and nothing in the data says which."""
    name, column = next(iter(columns.items()))
    if len(columns) > 1 or task == "binary":
        return
    if isinstance(column, Labels) and not declares_types:
        numerals = [level for level in column.levels if is_number(level)]
        if len(numerals) > len(column.levels) / 2:
            yield (
                f"the target {name!r} is read as {len(column.levels):,} classes, though most are "
                'numbers; task = "regression" changes that, and missing lists words for no value'
            )
    if not _is_whole(column):
        return
    distinct = len(np.unique(_numbers(column)))
    if distinct <= MOST_INFERRED_CLASSES or not declares_types:
        other = "regression" if task == "multiclass" else "multiclass"
        yield (
            f"the target {name!r} has {distinct:,} different whole numbers and is read as {task}; "
            f'task = "{other}" changes that'
        )


def _classes(columns: dict[str, TargetColumn], task: Task, entry: DatasetEntry) -> Labels:
    if len(columns) > 1:
        raise ConfigError(f"{entry.where}: task: {task!r} takes one target, not {len(columns)}")
    ((name, column),) = columns.items()
    labels = _labels(column)
    if len(labels.levels) == 1:
        raise DataError(f"the target {name!r} has one class only, {labels.levels[0]!r}")
    if task == "binary" and len(labels.levels) > 2:
        raise ConfigError(
            f"{entry.where}: task: 'binary', but {name!r} has {len(labels.levels):,} classes"
        )
    return labels if entry.positive is None else _with_positive_last(labels, name, entry)


def _with_positive_last(labels: Labels, name: str, entry: DatasetEntry) -> Labels:
    wanted = spell(entry.positive)
    # A file may spell true as TRUE, and 1 as 1.0.
    named = [level for level in labels.levels if level == wanted] or [
        level
        for level in labels.levels
        if level.casefold() == wanted.casefold()
        or (is_number(level) and parse_number(level, ".") == parse_number(wanted, "."))
    ]
    if len(named) != 1:
        first, second = labels.levels
        raise ConfigError(
            f"{entry.where}: positive: {name!r} has the classes {first!r} and {second!r}, "
            f"not {wanted!r}"
        )
    return labels if named[0] == labels.levels[1] else Labels(labels.levels[::-1], 1 - labels.codes)


def _indicator(name: str, column: TargetColumn, entry: DatasetEntry) -> NDArray[np.float64]:
    labels = _labels(column)
    if len(labels.levels) == 2:
        return labels.codes
    if len(labels.levels) == 1 and (truth := TRUTH.get(labels.levels[0].casefold())) is not None:
        return labels.codes + truth
    raise ConfigError(
        f"{entry.where}: target: each of several labels takes two values, "
        f"but {name!r} has {len(labels.levels):,}"
    )


def _quantity(name: str, column: TargetColumn, entry: DatasetEntry) -> NDArray[np.float64]:
    if isinstance(column, Labels):
        if (found := parse_numbers(column.levels, ".")) is None:
            word = next((text for text in column.levels if not is_number(text)), column.levels[0])
            raise DataError(f"regression needs numbers, but the target {name!r} holds {word!r}")
        column = column.by_row(found[1])
    with np.errstate(all="ignore"):
        values = TRANSFORMS[entry.transform](column) if entry.transform else column
    if np.any(np.isfinite(values) & (np.abs(values) > FLOAT32_MAX)):
        raise DataError(f"the target {name!r} has values beyond {FLOAT32_MAX:.1e}; rescale it")
    if not np.isfinite(values).all():
        value = column[~np.isfinite(values)][0]
        raise DataError(f"the target {name!r} holds {value:g}, which has no {entry.transform}")
    return values
