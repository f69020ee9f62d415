"""The survey, against plain formulas."""

import tracemalloc

import numpy as np
import pytest

from sk_hidden import Sequences
from sk_hidden._data.survey import ColumnNoise, TrainingSet, redundant_columns


def surveyed(X):
    sequences = Sequences.from_arrays(X)
    return TrainingSet.of(sequences, np.arange(len(X)) % 2, np.ones(len(X)))


def test_gaps_are_left_out_of_the_scaling():
    rng = np.random.default_rng(0)
    X = rng.normal([5, -2, 0], [1, 10, 1], size=(40, 30, 3))
    X[rng.random(X.shape) < 0.4] = X[:36, :, 1] = X[..., 2] = np.nan
    scaling = surveyed(X).survey.scaling
    np.testing.assert_allclose(scaling.center[:2], np.nanmean(X[..., :2], axis=(0, 1)))
    np.testing.assert_allclose(scaling.scale[:2], np.nanstd(X[..., :2], axis=(0, 1)))
    packed = scaling.pack(Sequences.from_arrays(X)).buffer
    np.testing.assert_array_equal(np.isnan(packed), np.isnan(X).reshape(-1, 3))


def test_the_noise_of_each_kind_of_column():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 20, 4))
    X[..., 1], X[..., 2], X[..., 3] = X[..., 1] > 2, X[:, :1, 2], 7
    data = surveyed(X)
    rounding, offset = ColumnNoise.of(data) * data.survey.scaling.scale**2
    np.testing.assert_allclose(rounding, [0, 1 / 12, 0, 0], atol=1e-12)
    assert offset[2] == pytest.approx(19 * X[:, 0, 2].var(), rel=0.05)
    assert offset[0] == offset[3] == 0


def test_redundant_columns_are_those_that_earlier_ones_explain():
    a, b, c = np.random.default_rng(0).normal(size=(3, 20, 30))
    X = np.dstack([a, (1.8 * a + 32).round(3), b, a - b, 0 * a, a + 0.05 * c])
    assert redundant_columns(surveyed(X)).tolist() == [False, True, False, True, True, False]


def test_memory_is_linear_when_many_sequences_are_alike():
    X = np.random.default_rng(0).integers(2, size=(6000, 8, 1)).astype(float)
    surveyed(X[:10])
    tracemalloc.start()
    surveyed(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
