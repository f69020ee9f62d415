import numpy as np

from sk_hidden.datasets import load_japanese_vowels


def test_the_official_split():
    vowels = load_japanese_vowels()
    X, y = load_japanese_vowels(split="train", return_X_y=True)
    assert np.bincount(y).tolist() == [0] + [30] * 9
    assert (len(X), vowels.is_test.sum(), len(load_japanese_vowels(split="test").data)) == (
        270,
        370,
        370,
    )
    assert (min(map(len, vowels.data)), max(map(len, vowels.data))) == (7, 29)
    assert "Kudo" in vowels.DESCR
