from math import comb

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, norm

from sk_hidden.metrics import accuracy_interval, mcnemar_test


def labels(n_right, n):
    return np.ones(n, dtype=int), (np.arange(n) < n_right).astype(int)


def test_two_sigma_limits():
    assert accuracy_interval(*labels(80, 100), method="two-sigma") == pytest.approx(
        (0.8, 0.72, 0.88)
    )
    assert accuracy_interval(*labels(9, 10), method="two-sigma").high == 1


@given(st.integers(1, 60), st.integers(1, 60), st.sampled_from([0.8, 0.95, 0.99]))
def test_limits_solve_their_defining_equations(n_right, n_wrong, confidence):
    n, tail = n_right + n_wrong, (1 - confidence) / 2
    accuracy, *limits = accuracy_interval(*labels(n_right, n), confidence=confidence)
    for limit in limits:
        deviations = abs(accuracy - limit) / np.sqrt(limit * (1 - limit) / n)
        assert deviations == pytest.approx(norm.isf(tail))
    _, low, high = accuracy_interval(*labels(n_right, n), confidence=confidence, method="exact")
    assert binom.sf(n_right - 1, n, low) == pytest.approx(tail)
    assert binom.cdf(n_right, n, high) == pytest.approx(tail)


def test_a_perfect_score_is_still_unsure():
    accuracy, low, high = accuracy_interval(*labels(20, 20))
    assert (accuracy, high) == (1, 1)
    assert low < 0.85


@given(st.integers(0, 20), st.integers(0, 20), st.integers(1, 20))
def test_mcnemar_counts_coin_tosses(wins, losses, ties):
    first = ["a"] * wins + ["b"] * losses + ["a"] * ties + ["b"] * ties
    second = ["b"] * wins + ["a"] * losses + ["a"] * ties + ["c"] * ties
    tail = sum(comb(wins + losses, k) for k in range(min(wins, losses) + 1)) / 2 ** (wins + losses)
    result = mcnemar_test(["a"] * len(first), first, second)
    assert result == pytest.approx((wins, losses, min(1, 2 * tail)))


def test_series_are_compared_by_position():
    truth = pd.Series(["a", "b", "b"], index=[2, 0, 1], dtype="category")
    assert accuracy_interval(truth, pd.Series(["a", "b", "b"])).accuracy == 1


@pytest.mark.parametrize(
    ("y_true", "y_pred", "options", "message"),
    [
        ([], [], {}, "empty"),
        ([1, 2], [1], {}, "inconsistent"),
        ([1, 2], ["1", "2"], {}, "Mix of label input types"),
        ([1, 2], [0.3, 0.9], {}, "continuous|Mix type"),
        ([1, 2], [1, 2], {"confidence": 95}, "confidence"),
        ([1, 2], [1, 2], {"confidence": 0.99, "method": "two-sigma"}, "fixed width"),
    ],
)
def test_bad_input_is_refused(y_true, y_pred, options, message):
    with pytest.raises(ValueError, match=message):
        accuracy_interval(y_true, y_pred, **options)
