"""Features that are kept but deserve a look: leaks of the target, ids and doubtful labels."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.data.dataset import Column, Encoding, Rows
from harness.data.encoding import MOST_LEVELS
from harness.data.features import FeatureColumns
from harness.data.notation import FEW_LEVELS, fold_label, is_number, listed
from harness.data.targets import Targets

SAMPLE_ROWS = 2000
"""Enough rows to rule a column out, which spares a large table the full checks."""
FEWEST_ROWS = 10
NEARLY_ALL = 0.999
FALSE_ALARM_RATE = 0.001
"""The chance that some column of a table is accused of a pattern that is only luck."""
ID_NAME = re.compile(r"(?i:(\b|_)(id|index|key|no|nr|number|row)(\b|_))|[a-z](Id|ID)\b")

COPY = "a copy of the target"
ONE_HOT = "a one-hot copy of the target"
SEPARATING = "what the target was made from, as its order alone sorts the classes"
ONE_SIDED = "a trace of the target, as it has a value in one class only, or nearly"
ORDERED_ID = "an id that was given out in the order of the target"


@dataclass(frozen=True, eq=False)
class _Answers:
    """One target, for some rows."""

    values: NDArray[np.float64]
    are_classes: bool
    log_luck: float
    """The log of the chance below which a pattern is not luck."""

    def take(self, rows: Rows) -> _Answers:
        return _Answers(self.values[rows], self.are_classes, self.log_luck)


def find_leaks(features: FeatureColumns, targets: Targets, rows: Rows) -> Iterator[str]:
    """A caution for each way in which some columns give a target away in these rows."""
    log_luck = np.log(FALSE_ALARM_RATE / (len(features.columns) * len(targets.names)))
    everything = [
        _Answers(y, targets.task != "regression", log_luck) for y in targets.values[rows].T
    ]
    samples = [_sample(answers) for answers in everything]
    accused: dict[str, list[str]] = {}
    for column, all_cells in zip(features.columns, features.cells, strict=True):
        cells = all_cells if len(rows) == len(all_cells) else all_cells[rows]
        present = ~np.isnan(cells)
        with_value = present if column.fill is None else cells != column.fill
        if targets.task == "regression":  # A fill would break the order of a copy.
            present = with_value
        for answers, sample in zip(everything, samples, strict=True):
            leak = _leak_by_value(column, cells, answers, sample[present[sample]])
            if leak and len(sample) < len(cells):
                leak = _leak_by_value(column, cells, answers, np.flatnonzero(present))
            if leak or _is_one_sided(with_value, answers):
                accused.setdefault(leak or ONE_SIDED, []).append(column.name)
                break
    for leak, names in accused.items():
        each_of = "each of " if len(names) > 1 else ""
        yield f"{each_of}{listed(names)} looks like {leak}; if so, add it to drop"


def _sample(answers: _Answers) -> Rows:
    """Rows spread over the table, with some of each class however rare it is."""
    count = len(answers.values)
    rows = np.arange(0, count, max(1, count // SAMPLE_ROWS))
    if len(rows) == count or not answers.are_classes:
        return rows
    order = np.argsort(answers.values, kind="stable")
    ordered = answers.values[order]
    return np.union1d(
        rows, order[np.arange(count) - np.searchsorted(ordered, ordered) < FEWEST_ROWS]
    )


def _leak_by_value(
    column: Column, cells: NDArray[Any], answers: _Answers, rows: Rows
) -> str | None:
    cells, answers = cells[rows], answers.take(rows)
    if len(rows) < FEWEST_ROWS or cells.min() == cells.max() or np.ptp(answers.values) == 0:
        return None
    codes = np.unique(cells, return_inverse=True)[1]
    _, ranks, counts = np.unique(answers.values, return_inverse=True, return_counts=True)
    is_ordered = column.kind != "categorical"
    if is_ordered and not answers.are_classes:
        # Ranks catch the target in other units and on other scales, such as its logarithm.
        return COPY if abs(np.corrcoef(codes, ranks)[0, 1]) > NEARLY_ALL else None

    shares = counts / len(rows)
    rank_of = np.empty(codes.max() + 1, np.intp)
    rank_of[codes] = ranks
    if not np.array_equal(rank_of[codes], ranks):
        is_indicator = answers.are_classes and len(rank_of) == 2
        return ONE_HOT if is_indicator and _marks_a_class(codes, ranks, answers.log_luck) else None

    # Each value has one target. That says nothing of values that occur once.
    sizes = np.bincount(codes)
    is_shared = sizes[codes[ranks != counts.argmax()]] > 1
    if is_shared.mean() > 0.5 and (sizes - 1) @ np.log(shares[rank_of]) < answers.log_luck:
        return COPY
    if not is_ordered:
        return None
    changes, by_chance = np.count_nonzero(np.diff(rank_of)), len(rows) * (1 - shares @ shares)
    # An amount may be whole and different in every row too, so it must follow the target closely.
    most = by_chance / 2 if column.kind != "date" and _is_id(column, cells) else by_chance / 10
    is_luck = changes > by_chance - 4 * np.sqrt(by_chance)
    if changes < most and not is_luck and _are_distinct_integers(cells):
        return ORDERED_ID
    are_sorted = changes < len(counts) and counts @ np.log(shares) < 2 * answers.log_luck
    return SEPARATING if are_sorted else None


def _marks_a_class(codes: NDArray[np.intp], ranks: NDArray[np.intp], log_luck: float) -> bool:
    """Whether one of a column's two values occurs in every row of a class, and in no other."""
    for marked in (codes == 0, codes == 1):
        is_class = ranks == ranks[marked.argmax()]
        if np.array_equal(marked, is_class) and marked.sum() * np.log(marked.mean()) < log_luck:
            return True
    return False


def _is_one_sided(with_value: NDArray[np.bool_], answers: _Answers) -> bool:
    """Whether the rows that have a value are of one class, bar 5% of the usual others."""
    if not answers.are_classes or with_value.all() or with_value.sum() < FEWEST_ROWS:
        return False
    counts = np.bincount(answers.values[with_value].astype(np.intp))
    share = np.mean(answers.values == counts.argmax())
    expected_others, others = counts.sum() * (1 - share), counts.sum() - counts.max()
    # Allowing those few others costs about a fifth of the log chance of none.
    return bool(
        others <= expected_others / 20 and 0.8 * counts.sum() * np.log(share) < answers.log_luck
    )


def find_doubts(
    columns: Sequence[Column],
    ids: Collection[int],
    targets: Targets,
    declared: frozenset[str],
    encoding: Encoding,
) -> Iterator[str]:
    """Notes. `declared` holds the columns that the entry or the source says are categorical."""
    yield from _lookalikes(targets.names[0], targets.classes)
    for place, column in enumerate(columns):
        if place in ids and column.kind != "date":
            yield f"{column.name!r} looks like a row id; if it is one, add it to drop"
        yield from _level_notes(column, column.name in declared, encoding)


def find_ids(features: FeatureColumns) -> set[int]:
    """The places of the columns that tell the rows apart: row ids, and timestamps."""
    return {
        place
        for place, (column, cells) in enumerate(zip(features.columns, features.cells, strict=True))
        if _is_id(column, cells[:: max(1, len(cells) // SAMPLE_ROWS)]) and _is_id(column, cells)
    }


def _is_id(column: Column, cells: NDArray[Any]) -> bool:
    if len(cells) < FEWEST_ROWS:
        return False
    if column.kind in ("categorical", "date"):
        return len(np.unique(cells)) > 0.9 * len(cells)
    # Prices differ in every row too, but are neither in order nor named so.
    is_likely = ID_NAME.search(column.name) or np.all(cells[1:] > cells[:-1])
    return bool(is_likely) and _are_distinct_integers(cells)


def _are_distinct_integers(cells: NDArray[Any]) -> bool:
    return bool(np.all(cells == np.round(cells))) and len(np.unique(cells)) == len(cells)


def _level_notes(column: Column, is_declared: bool, encoding: Encoding) -> Iterator[str]:
    name, levels = column.name, column.levels
    if len(levels) > (most := MOST_LEVELS.get(encoding, len(levels))):
        yield f"{name!r} has {len(levels):,} levels; only the {most:,} commonest are told apart"
    if is_declared:
        return
    words = [level for level in levels if not is_number(level)]
    if words and len(words) <= len(levels) / 2:
        yield (
            f"{name!r} is read as categorical because of {words[0]!r}; "
            "if that stands for no value, list it in missing"
        )
    elif len(levels) > FEW_LEVELS and all(level[0].isdigit() for level in levels):
        yield f"{name!r} is read as categorical: {levels[0]!r} is not a plain number or a date"
    yield from _lookalikes(name, levels)


def _lookalikes(name: str, labels: tuple[str, ...]) -> Iterator[str]:
    """The first two labels that may be one label, typed in two ways."""
    first_seen: dict[str, str] = {}
    for label in labels:
        if (other := first_seen.setdefault(fold_label(label), label)) != label:
            yield f"{name!r} has both {other!r} and {label!r}, which are kept apart"
            return
