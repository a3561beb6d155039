"""Columns that give the target away, and rows that would lie on both sides of a split."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from harness.config.splitting import Splitting
from harness.data.splits import make_splits
from tests.data.tables import as_csv


def table(features, y, **others) -> str:
    return as_csv(**{f"x{i}": cells for i, cells in enumerate(features.T)}, **others, y=y)


def copied(seed=0, rows=200, different=50, columns=4):
    """Coin tosses, which nothing predicts but having seen the row."""
    random = np.random.default_rng(seed)
    source = random.permutation(np.arange(rows) % different)
    features = random.normal(size=(different, columns)).round(4)
    return features[source], random.integers(2, size=different)[source], source


def folds_of(dataset, **keys):
    splits = make_splits(dataset, Splitting(inner_folds=keys.pop("inner_folds", 3), **keys), 0)
    return [fold for split in splits.outer for fold in (split.fold, *split.inner)]


def shared(fold, source) -> int:
    return len(np.intersect1d(source[fold.train], source[fold.held_out]))


def test_a_coin_toss_cannot_be_learned_from_its_copies(load):
    def error(dataset):
        X, y = dataset.values, dataset.targets[:, 0]
        return np.mean(
            [
                KNeighborsClassifier(1).fit(X[f.train], y[f.train]).predict(X[f.held_out])
                != y[f.held_out]
                for f in folds_of(dataset, inner_folds=1)[::2]
            ]
        )

    content = table(*copied()[:2])
    together, apart = load(content), load(content, duplicates="apart")
    assert error(apart) < 0.05
    assert 0.35 < error(together) < 0.65
    assert together.notes[-1].startswith("150 of 200 rows repeat an earlier one, and stay")
    assert (together.cautions, together.sha256) == ((), apart.sha256)
    assert apart.cautions[0].startswith('150 of 200 rows repeat an earlier one, and duplicates = "')


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("keys", [{}, {"holdout": 0.3, "inner_folds": 1}, {"max_rows": 150}])
def test_copies_stay_on_one_side_of_even_folds(load, seed, keys):
    features, y, source = copied(seed, different=[50, 90, 195][seed])
    dataset = load(table(features, y))
    folds = folds_of(dataset, **keys)
    assert [shared(fold, source) for fold in folds] == [0] * len(folds)
    outer, rows = folds[0], keys.get("max_rows", 200)
    assert len(outer.train) + len(outer.held_out) == rows
    assert len(outer.held_out) / rows == pytest.approx(keys.get("holdout", 0.2), abs=0.03)
    assert y[outer.held_out].mean() == pytest.approx(y.mean(), abs=0.08)
    groups = make_splits(dataset, Splitting(), 0).groups
    assert len(set(zip(groups, source, strict=True))) == len(set(groups)) == len(set(source))


@pytest.mark.parametrize("keys", [{"groups": "site"}, {"time": "site", "drop": "site"}])
def test_a_copy_in_another_group_or_period_is_not_trained_on(load, keys):
    features, y, source = copied(different=170)
    dataset = load(table(features, y, site=np.arange(200) // 4), **keys)
    assert not any(shared(fold, source) for fold in folds_of(dataset))


@pytest.mark.parametrize(("name", "order"), [("row_id", -1), ("id_client", -1), ("sample", 1)])
def test_an_id_does_not_hide_copies(load, name, order):
    features, y, _ = copied()
    assert len(set(load(table(features, y, **{name: range(200)[::order]})).copies)) == 50


STAMPS = np.datetime64("2020-01-01T00:00") + np.arange(200) * np.timedelta64(37, "m")


def test_a_timestamp_does_not_hide_copies(load):
    features, y, _ = copied()
    dataset = load(table(features, y, seen=STAMPS))
    assert len(set(dataset.copies)) == 50
    assert not any("row id" in note for note in dataset.notes)


def test_a_timestamp_tells_apart_rows_that_repeat_by_chance(load):
    coins = np.random.default_rng(0).integers(2, size=(200, 4))
    assert load(table(coins[:, 1:], coins[:, 0], seen=STAMPS), duplicates="together").copies is None


def test_an_oversampled_class_is_copies(load):
    features = np.random.default_rng(0).normal(size=(208, 3))
    source = np.r_[:200, 200 + np.arange(200) % 8]
    assert len(set(load(table(features[source], source >= 200)).copies)) == 208


def noisy_digits(rows):
    random = np.random.default_rng(0)
    y = random.integers(10, size=rows)
    return (random.random((10, 7)) < 0.6)[y] ^ (random.random((rows, 7)) < 0.1), y


def shops(rows):
    """Four columns that only describe the shop, so that shuffling them apart overstates variety."""
    random = np.random.default_rng(0)
    shop = random.integers(100, size=rows)
    return random.normal(size=(100, 4))[shop], random.integers(2, size=rows)


def half_zeros(rows):
    random = np.random.default_rng(0)
    is_filled = np.arange(rows) % 2
    return random.normal(size=(rows, 3)) * is_filled[:, None], random.integers(
        2, size=rows
    ) * is_filled


@pytest.mark.parametrize("rows", [500, 5000])
@pytest.mark.parametrize("make", [noisy_digits, half_zeros])
def test_natural_repeats_are_left_alone(load, make, rows):
    content = table(*make(rows))
    dataset = load(content)
    assert (dataset.copies, dataset.cautions) == (None, ())
    forced = load(content, duplicates="together")
    assert len(set(forced.copies)) == len(np.unique(dataset.values, axis=0))


def test_rows_that_differ_in_their_targets_are_no_copies(load):
    assert load(table(*shops(2000))).copies is None


def test_a_fixed_split_is_kept_and_its_overlap_is_a_caution(load):
    features, y, source = copied(different=120)
    dataset = load(table(features, y), test_rows=[150, 200])
    outer, *inner = folds_of(dataset)
    assert (outer.train.tolist(), outer.held_out.tolist()) == ([*range(150)], [*range(150, 200)])
    assert not any(shared(fold, source) for fold in inner)
    seen = np.isin(source[150:], source[:150]).sum()
    assert dataset.cautions == (
        f"{seen} of the 50 given test rows have the features of a training row",
    )


def leaky_columns(rows):
    random = np.random.default_rng(0)
    y = random.integers(3, size=rows)
    noise = random.normal(size=rows).round(5)
    return y, {
        "a copy": np.array(["a", "b", "c"])[y],
        "a one-hot copy": y == 1,
        "a trace": np.where((y == 2) & (noise > 0), noise.astype(str), ""),
        "an id": np.argsort(np.argsort(y + random.random(rows))) + 1000,
        "what the target was made from": y + random.random(rows),
    }


@pytest.mark.parametrize("rows", [200, 6000])
def test_each_kind_of_leak_is_a_caution(load, rows):
    y, leaks = leaky_columns(rows)
    honest = np.random.default_rng(1).normal(y, 0.5).round(4)
    dataset = load(
        as_csv(**{f"c{i}": cells for i, cells in enumerate(leaks.values())}, x=honest, y=y)
    )
    for place, (kind, caution) in enumerate(zip(leaks, dataset.cautions, strict=True)):
        assert caution.startswith(f"'c{place}' looks like {kind}")


def test_a_fill_does_not_hide_that_one_class_has_no_values(load):
    y, leaks = leaky_columns(200)
    (caution,) = load(as_csv(x=leaks["a trace"], y=y), fill_missing=-1).cautions
    assert caution.startswith("'x' looks like a trace")


def test_a_fill_does_not_hide_a_copy_of_a_quantity(load):
    y = np.arange(40) * 1.5
    (caution,) = load(as_csv(x=[v if v % 9 else "" for v in y], y=y), fill_missing=-1).cautions
    assert caution.startswith("'x' looks like a copy")


def test_a_quantity_on_another_scale_is_a_copy(load):
    prices = np.random.default_rng(0).permutation(40) * 7 + 1.5
    (caution,) = load(as_csv(logged=np.log(prices), y=prices)).cautions
    assert caution.startswith("'logged' looks like a copy of the target")


def test_a_rare_label_is_not_given_away_by_values_that_occur_once(load):
    random = np.random.default_rng(0)
    is_silent = np.arange(600) < 350
    labels = {f"y{i}": ~is_silent & (random.random(600) < 0.03 * i) for i in range(1, 6)}
    lengths = np.where(is_silent, 0, random.random(600))
    content = as_csv(length=lengths, noise=random.random(600), **labels)
    assert load(content, target=list(labels)).cautions == ()
