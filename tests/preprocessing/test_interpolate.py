import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sk_hidden.preprocessing import Interpolate


def fill_with_pandas(x, max_gap):
    table = pd.DataFrame(x)
    sizes = table.apply(lambda c: c.isna().groupby(c.notna().cumsum()).transform("sum"))
    too_long = table.isna() & (sizes > (max_gap or len(x)))
    return table.interpolate(limit_direction="both").mask(too_long).to_numpy()


@settings(max_examples=40)
@given(seed=st.integers(0, 999), max_gap=st.sampled_from([None, 1, 3]), lost=st.floats(0, 0.9))
def test_matches_pandas(seed, max_gap, lost):
    rng = np.random.default_rng(seed)
    X = [rng.normal(size=(rng.integers(1, 12), 3)) for _ in range(3)]
    for x in X:
        x[rng.random(x.shape) < lost] = np.nan
        x[-1, rng.integers(3)] = 1.0  # or the last frame might be padding
    for x, output in zip(X, Interpolate(max_gap).fit_transform(X), strict=True):
        assert_allclose(output, fill_with_pandas(x, max_gap), atol=1e-12)
