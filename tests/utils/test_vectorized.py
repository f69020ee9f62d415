import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sk_hidden._utils.simd import LANES, load, store
from sk_hidden._utils.vectorized import exp, log


@numba.njit(fastmath={"reassoc", "contract"})
def apply(x):
    """Return exp(-x) and log(x), first of numbers and then of vectors."""
    out = np.empty((4, x.shape[1]), x.dtype)
    for index in range(x.shape[1]):
        out[0, index], out[1, index] = exp(-x[0, index]), log(x[0, index])
    for index in range(0, x.shape[1], LANES):
        store(out, 2, index, exp(load(x, 0, index) * -1))
        store(out, 3, index, log(load(x, 0, index)))
    return out


@pytest.mark.parametrize(("dtype", "largest", "rtol"), [("f8", 299, 1e-13), ("f4", 59, 1e-5)])
def test_exp_and_log_equal_numpys(dtype, largest, rtol):
    x = np.geomspace(1e-9, largest, 5000).astype(dtype)
    exact = x.astype(float)
    assert_allclose(apply(x[None]), [np.exp(-exact), np.log(exact)] * 2, rtol=rtol)


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_exp_is_exact_at_its_ends(dtype):
    x = np.array([[0, 301, 800, 1e5, 1e20, 1e38, np.inf, np.nan]], dtype)
    assert_array_equal(apply(x)[::2], [np.eye(8)[0]] * 2)
