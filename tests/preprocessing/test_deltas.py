import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import savgol_filter

from sk_hidden.preprocessing import Deltas


@pytest.mark.parametrize("width", [1, 2, 5])
@pytest.mark.parametrize("length", [1, 3, 40])
def test_deltas_are_least_squares_slopes(width, length):
    x = np.random.default_rng(0).normal(size=(length, 3))
    first = savgol_filter(x, 2 * width + 1, 1, deriv=1, axis=0, mode="nearest")
    second = savgol_filter(first, 2 * width + 1, 1, deriv=1, axis=0, mode="nearest")
    (output,) = Deltas(2, width=width).fit_transform([x])
    assert_allclose(output, np.hstack([x, first, second]), atol=1e-12)


def test_unsigned_integers_do_not_wrap():
    (output,) = Deltas(width=1).fit_transform([np.array([200, 100, 0], dtype=np.uint8)])
    assert output[:, 1].tolist() == [-50, -100, -50]
