import json
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from harness.data.dataset import Column
from harness.data.encoding import MOST_LEVELS, Encoder, fit_encoder
from harness.data.spreading import fit_spread

NAN = np.nan
COLUMNS = (
    Column("constant in training", "numeric"),
    Column("colour", "categorical", ("blue", "green", "red")),
    Column("size", "numeric"),
)
VALUES = np.array([[7, 0, 1.5], [7, 2, NAN], [7, NAN, 3], [8, 1, np.inf]])
TRAIN = np.arange(3)


@pytest.mark.parametrize(
    ("encoding", "expected", "categorical", "sources"),
    [
        ("native", [[0, 1.5], [1, NAN], [NAN, 3], [NAN, NAN]], (True, False), (1, 2)),
        ("codes", [[0, 1.5], [1, NAN], [NAN, 3], [NAN, NAN]], (False, False), (1, 2)),
        (
            "one-hot",
            [[1, 0, 0, 1.5], [0, 1, 0, NAN], [0, 0, 1, 3], [0, 0, 1, NAN]],
            (False,) * 4,
            (1, 1, 1, 2),
        ),
    ],
)
def test_only_training_rows_decide_the_features(encoding, expected, categorical, sources):
    encoder = fit_encoder(VALUES, COLUMNS, TRAIN, encoding)
    encoded = encoder.apply(VALUES)
    np.testing.assert_array_equal(encoded, expected)
    np.testing.assert_array_equal(encoder.apply(VALUES, np.array([3, 0])), encoded[[3, 0]])
    assert (encoded.dtype, encoded.flags.c_contiguous) == (np.float32, True)
    assert (encoder.categorical, encoder.sources) == (categorical, sources)


def test_with_no_varying_column_the_matrix_has_none():
    assert fit_encoder(VALUES, COLUMNS, TRAIN[:1], "native").apply(VALUES).shape == (4, 0)


def test_one_hot_keeps_the_commonest_levels():
    values = np.r_[np.arange(5000.0), 4999][:, None]
    encoder = fit_encoder(values, [Column("id", "categorical")], np.arange(5001), "one-hot")
    encoded = encoder.apply(values)
    assert encoded.shape == (5001, MOST_LEVELS["one-hot"] + 1)
    assert encoded.sum(axis=0)[-2:].tolist() == [2, 4900]


def test_an_encoder_round_trips_through_json():
    values = VALUES + np.array([0, 0, 1.7e9])
    encoder = fit_encoder(values, COLUMNS, TRAIN, "one-hot")
    assert encoder.features[-1].spread is not None
    text = json.dumps(asdict(encoder), allow_nan=False)
    assert TypeAdapter(Encoder).validate_json(text) == encoder


@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.floats(-1e38, 1e38), min_size=1, max_size=10),
    st.lists(st.floats(-1e38, 1e38), max_size=10),
)
def test_training_values_stay_apart_and_all_values_stay_in_order(seeds, unseen):
    train = np.unique([seeds, np.nextafter(seeds, np.inf)])
    values = np.r_[train, unseen][:, None]
    encoder = fit_encoder(values, COLUMNS[2:], np.arange(len(train)), "native")
    encoded = encoder.apply(values)[:, 0].astype(np.float64)
    assert np.all(np.diff(encoded[: len(train)]) > 0)
    assert np.all(np.diff(encoded[np.argsort(values[:, 0])]) >= 0)


@pytest.mark.parametrize("seed", range(20))
def test_a_thinned_spread_keeps_every_number_on_its_side_of_each_threshold(seed):
    random = np.random.default_rng(seed)
    train, unseen = random.lognormal(0, 1 + seed / 4, (2, 3000))
    spread = fit_spread(np.r_[train, 1e8])
    images = np.sort(spread.apply(train).astype(np.float32)).astype(np.float64)
    thresholds = np.r_[random.choice(images, 5), random.choice((images[1:] + images[:-1]) / 2, 5)]
    thin = spread.thinned(thresholds)
    assert len(thin.crowded) <= 3 * len(thresholds) + 1 < len(spread.crowded)

    cells = np.r_[train, np.nextafter(train, 0), np.nextafter(train, np.inf), unseen, -1, 1e9, NAN]
    before, after = (each.apply(cells).astype(np.float32)[:, None] for each in (spread, thin))
    np.testing.assert_array_equal(after < thresholds, before < thresholds)
    np.testing.assert_array_equal(after <= thresholds, before <= thresholds)
