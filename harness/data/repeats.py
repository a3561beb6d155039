"""Rows with the same features, which a random split would put on both of its sides.

A model is then tested on answers that it has seen. But where features take few values, rows repeat
by chance, as new rows will, and keeping them together would test it on a harder task than the real
one. So the table is compared with itself, shuffled.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from harness.data.dataset import Dataset, Rows
from harness.data.partitions import shuffle_within, strata_of

COMMON_ROWS = 20
COMMON_SHARE = 0.2
"""More alike than both of these would overfill a fold, and are a default value, not copies."""
MOST_SHUFFLES = 20
SHUFFLED_CELLS = 2_000_000
"""A small table is shuffled several times, to steady the count. Once does for a large one."""
CLASS = -1
"""Stands for the class among a list of columns."""

Sets = NDArray[np.intp]
"""For each row, the first row that is like it."""


@dataclass(frozen=True, eq=False)
class Repeats:
    alike: Sets
    copies: Sets | None
    """As `alike`, but for usual rows; None if chance explains the repeats."""
    originals: Rows
    """The rows that were judged, less the copies among them."""


def find_repeats(dataset: Dataset, ids: Collection[int]) -> Repeats:
    """A copied row may have been given an id or a timestamp of its own, in the columns `ids`.

    A date is a real feature too, so it is overlooked only where that brings copies to light.
    """
    places = range(len(dataset.columns))
    plain = [place for place in places if place not in ids]
    dated = [place for place in places if place not in ids or dataset.columns[place].kind == "date"]
    if plain and plain != dated and (repeats := _repeats_in(dataset, plain)).copies is not None:
        return repeats
    return _repeats_in(dataset, dated or places)


def _repeats_in(dataset: Dataset, columns: Sequence[int]) -> Repeats:
    everyone = np.arange(len(dataset.values))
    # Test labels must not move the inner folds.
    rows = dataset.fixed_splits[0][0] if len(dataset.fixed_splits) == 1 else everyone
    sets = _alike(len(everyone), columns, lambda rows, column: dataset.values[rows, column])
    is_common = _is_common(dataset, sets, rows)
    if not _are_beyond_chance(dataset, columns, sets, rows[~is_common[rows]]):
        return Repeats(sets, None, rows)
    copies = np.where(is_common, everyone, sets)
    return Repeats(sets, copies, np.sort(rows[np.unique(copies[rows], return_index=True)[1]]))


def with_copies(
    dataset: Dataset, repeats: Repeats, duplicates: Literal["together", "apart"] | None
) -> Dataset:
    """The dataset, with the rows that its splits are to keep together and what to say of them."""
    dataset = replace(dataset, cautions=(*dataset.cautions, *_overlap(dataset, repeats.alike)))
    sets = repeats.alike if duplicates == "together" else repeats.copies
    units = np.arange(len(dataset.values)) if dataset.groups is None else dataset.groups
    if sets is None or np.array_equal(units[sets], units):
        return dataset
    count = np.count_nonzero(sets != np.arange(len(sets)))
    repeated = f"{count:,} of {len(sets):,} rows repeat an earlier one"
    if duplicates == "apart":
        caution = (
            f'{repeated}, and duplicates = "apart" lets a model be tested on its training rows'
        )
        return replace(dataset, cautions=(*dataset.cautions, caution))
    splits = "inner fold" if dataset.fixed_splits else "split"
    note = f'{repeated}, and stay on its side of every {splits}; duplicates = "apart" changes that'
    return replace(dataset, copies=sets, notes=(*dataset.notes, note))


def _alike(
    count: int, columns: Sequence[int], cells: Callable[[Rows, int], NDArray[np.floating]]
) -> Sets:
    """Rows are compared by a 64-bit hash, and are let go as soon as nothing is like them."""
    sets, rows, keys = np.arange(count), np.arange(count), np.zeros(count, np.uint64)
    for done, column in enumerate(columns, 1):
        keys = _scramble(keys ^ cells(rows, column).astype(np.float64).view(np.uint64))
        if done.bit_count() == 1:  # A sort costs more than a column, so they grow rarer.
            _, key_of, sizes = np.unique(keys, return_inverse=True, return_counts=True)
            rows, keys = rows[sizes[key_of] > 1], keys[sizes[key_of] > 1]
        if not len(rows):
            break
    _, first, key_of = np.unique(keys, return_index=True, return_inverse=True)
    sets[rows] = rows[first][key_of]
    return sets


def _scramble(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The last step of the SplitMix64 generator, in which every bit moves every other."""
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> np.uint64(31))


def _is_mixed(dataset: Dataset, sets: Sets, rows: Rows) -> NDArray[np.bool_]:
    """For each set, whether those of its rows that are among `rows` differ in a target."""
    member = np.empty(len(sets), np.intp)
    member[sets[rows]] = rows
    differs = (dataset.targets[rows] != dataset.targets[member[sets[rows]]]).any(axis=1)
    return np.bincount(sets[rows[differs]], minlength=len(sets)) > 0


def _is_common(dataset: Dataset, sets: Sets, rows: Rows) -> NDArray[np.bool_]:
    """For each row, whether its features are simply usual ones, such as all zeros."""
    sizes = np.bincount(sets[rows], minlength=len(sets))
    is_no_copy = _is_mixed(dataset, sets, rows) | (sizes > COMMON_SHARE * len(rows))
    return ((sizes > COMMON_ROWS) & is_no_copy)[sets]


def _are_beyond_chance(dataset: Dataset, columns: Sequence[int], sets: Sets, rows: Rows) -> bool:
    """Copies share their targets too. Rows that often differ in them are separate observations."""
    agreeing = sets[rows][~_is_mixed(dataset, sets, rows)[sets[rows]]]
    copies = len(agreeing) - np.count_nonzero(np.bincount(agreeing))
    if not copies:
        return False
    random = np.random.default_rng(0)
    shuffles = np.clip(SHUFFLED_CELLS // (len(rows) * len(columns)), 1, MOST_SHUFFLES)
    strata = strata_of(dataset, rows)
    chance = np.mean([_by_chance(dataset, columns, rows, strata, random) for _ in range(shuffles)])
    # Twice, as columns that go together repeat more than shuffled ones; then 3 standard deviations.
    return bool(copies > 2 * chance + 3 * np.sqrt(chance))


def _by_chance(
    dataset: Dataset,
    columns: Sequence[int],
    rows: Rows,
    strata: NDArray[np.intp],
    random: np.random.Generator,
) -> int:
    """How many rows repeat within a class once each column has been shuffled within it."""
    in_order = np.sort(strata)

    def shuffled(places: Rows, column: int) -> NDArray[np.floating]:
        if column == CLASS:
            return in_order[places].astype(np.float64)
        return dataset.values[rows[shuffle_within(strata, random)[places]], column]

    return int(np.sum(_alike(len(rows), [CLASS, *columns], shuffled) != np.arange(len(rows))))


def _overlap(dataset: Dataset, sets: Sets) -> tuple[str, ...]:
    pairs = dataset.fixed_splits
    seen = sum(int(np.isin(sets[test], sets[train]).sum()) for train, test in pairs)
    if not seen:
        return ()
    tested = sum(len(test) for _, test in pairs)
    return (f"{seen:,} of the {tested:,} given test rows have the features of a training row",)
