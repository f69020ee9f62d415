import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import zscore

from sk_hidden import Sequences
from sk_hidden.preprocessing import SequenceScaler, normalize_by_group


@pytest.fixture
def X():
    rng = np.random.default_rng(0)
    return [rng.normal([1e8, index], [1, 1e-4], (20_000, 2)) for index in range(4)]


def test_training_statistics_apply_to_new_sequences(X):
    pooled = np.vstack(X[:3])
    (output,) = SequenceScaler().fit(X[:3]).transform(X[3:])
    assert_allclose(output, (X[3] - pooled.mean(axis=0)) / pooled.std(axis=0), atol=1e-4)


def test_each_sequence_by_itself(X):
    for x, output in zip(X, SequenceScaler(per_sequence=True).fit_transform(X), strict=True):
        assert_allclose(output, zscore(x), atol=1e-4)
    (centred,) = SequenceScaler(per_sequence=True, with_std=False).fit_transform(X[:1])
    assert_allclose(centred, X[0] - X[0].mean(axis=0), atol=1e-4)


@pytest.mark.parametrize("per_sequence", [False, True])
def test_a_constant_feature_becomes_zero(per_sequence):
    (output,) = SequenceScaler(per_sequence=per_sequence).fit_transform([np.full((7, 1), 0.1)])
    assert_allclose(output, 0, atol=1e-12)


@pytest.mark.parametrize("per_sequence", [False, True])
def test_a_view_is_scaled_by_its_own_frames(per_sequence):
    view = Sequences.from_arrays([np.array([[100.0], [1.0], [3.0]])]).cut([0], [1], [3])
    output = SequenceScaler(per_sequence=per_sequence).fit_transform(view)
    assert output.pack(1).buffer.ravel().tolist() == [98, -1, 1]


def test_groups_are_normalized_apart(X):
    tables = [pd.DataFrame(x, columns=["a", "b"]) for x in X]
    outputs = normalize_by_group(tables, pd.Series(["p", "q", "p", "q"], index=[3, 2, 1, 0]))
    for group in (slice(0, None, 2), slice(1, None, 2)):
        assert_allclose(np.vstack(outputs[group]), zscore(np.vstack(X[group])), atol=1e-4)
    assert list(outputs[0]) == ["a", "b"]
    with pytest.raises(ValueError, match="each of the 4 sequences"):
        normalize_by_group(X, ["p", "q"])


def test_statistics_are_those_of_the_observed_values():
    rng = np.random.default_rng(0)
    X = list(np.where(rng.random((30, 500, 3)) < 0.3, np.nan, rng.normal(1e8, 2, (30, 500, 3))))
    for x in X[:20]:
        x[:, 1] = np.nan
    scaler = SequenceScaler().fit(X)
    assert_allclose(scaler.mean_, np.nanmean(X, axis=(0, 1)), rtol=1e-12)
    assert_allclose(scaler.scale_, np.nanstd(X, axis=(0, 1)), rtol=1e-6)
    own = SequenceScaler(per_sequence=True).fit_transform(X)[0]
    assert_allclose(np.nanstd(own[:, [0, 2]], axis=0), 1, rtol=1e-6)
    assert np.isnan(own[:, 1]).all()
