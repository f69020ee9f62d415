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


@pytest.mark.parametrize("seed", range(3))
def test_slopes_go_through_the_observed_values(seed):
    rng = np.random.default_rng(seed)
    x = np.where(rng.random(60) < 0.4, np.nan, rng.normal(size=60))
    x[-1] = 1
    slopes = Deltas(width=2).fit_transform([x])[0][:, 1]
    for row in range(2, 58):
        steps = np.flatnonzero(~np.isnan(window := x[row - 2 : row + 3]))
        has_slope = 2 in steps and len(steps) > 1
        expected = np.polyfit(steps, window[steps], 1)[0] if has_slope else np.nan
        assert slopes[row] == pytest.approx(expected, nan_ok=True)
