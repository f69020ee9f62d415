import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sk_hidden import Sequences
from sk_hidden._data.copies import N_FOLDS, NO_FOLD, Copies, Signatures
from sk_hidden._data.survey import TrainingSet


def copies_of(sequences, labels):
    return Copies.among(sequences, Signatures.of(sequences), labels)


@given(st.integers(0, 999))
def test_copies_are_those_that_comparison_finds(seed):
    rng = np.random.default_rng(seed)
    X = [rng.choice([0, 1, np.nan], (rng.integers(1, 4), 1)) for _ in range(60)]
    labels, seen = rng.integers(2, size=60), {}
    keys = zip(map(np.ndarray.tobytes, X), labels, strict=True)
    expected = [seen.setdefault(key, len(seen)) for key in keys]
    assert_array_equal(copies_of(Sequences.from_arrays(X), labels).originals, expected)


def test_stretches_with_different_pasts_are_not_copies():
    recordings = Sequences.from_arrays([np.array([[1.0], [0.0]]), np.array([[2.0], [0.0]])])
    stretches = recordings.cut([0, 1, 0], [1] * 3, [2] * 3)
    assert copies_of(stretches, np.zeros(3)).originals.tolist() == [0, 1, 0]


def test_a_class_is_worth_its_distinct_sequences_or_fewer():
    labels = np.repeat([0, 1], 4)
    copies = copies_of(Sequences.from_arrays(np.arange(8.0).reshape(8, 1, 1)), labels)
    evidence = copies.evidence(np.array([9, 9, 9, 9, 1e6, 1e6, 1, 1]), labels)
    assert_allclose(evidence, [1, 1, 1, 1, 1, 1, 0, 0], atol=1e-4)


@given(st.integers(0, 99))
def test_folds_are_even_and_follow_only_the_content(seed):
    def folds_of(X, labels):
        return TrainingSet.of(Sequences.from_arrays(X), labels, np.ones(len(X))).folds

    rng = np.random.default_rng(seed)
    X, labels = rng.normal(size=(32, 6, 2)), np.repeat([0, 1, 2], [20, 10, 2])
    X[31] = X[30]
    folds, order = folds_of(X, labels), rng.permutation(32)
    assert np.bincount(folds[:20]).tolist() == [4] * N_FOLDS
    assert folds[30] == folds[31] == NO_FOLD
    assert_array_equal(folds_of(X[order] * [1e-3, 50] + 7, labels[order]), folds[order])
