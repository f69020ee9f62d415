"""Choosing which features have tails too heavy for a Gaussian, and how to compress them."""

import numpy as np
from scipy.special import ndtri

from ..._utils.typing import Floats
from ..gaps import observed_moments

_LEAST_KURTOSIS = 5.0  # a Gaussian has 3, and a Laplace distribution 6
_LEAST_GAIN = 2.0  # compression must at least halve the misfit
_LEVELS = (np.arange(100) + 0.5) / 100
_PIVOTS = [50, 35, 65, 20, 80, 10, 90, 5, 95, 1, 98]  # among the levels
_KNEES = 2.0 ** -np.arange(24)  # in standard deviations


def choose_knees(frames: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the pivot and knee that bring each standardised feature's quantiles nearest to normal.

    The knee is infinite for a feature that is better left alone. Quantiles are used because
    a likelihood would grow without bound on a value that repeats.
    """
    pivots, knees = np.zeros(frames.shape[1]), np.full(frames.shape[1], np.inf)
    mean, variance = observed_moments(frames, weights)
    _, variance_of_squares = observed_moments(np.square(frames - mean), weights)
    for feature in (variance_of_squares > (_LEAST_KURTOSIS - 1) * variance**2).nonzero()[0]:
        is_seen = ~np.isnan(frames[:, feature])
        seen = frames[is_seen, feature]
        values = np.quantile(seen, _LEVELS, weights=weights[is_seen], method="inverted_cdf")
        if values[0] == values[-1]:
            continue
        misfits = _misfit(np.arcsinh((values - values[_PIVOTS, None, None]) / _KNEES[:, None]))
        # The mildest compression that is nearly the best.
        knee, pivot = np.argwhere(1.2 * misfits.min() >= misfits.T)[0]
        if _LEAST_GAIN * misfits[pivot, knee] < _misfit(values):
            pivots[feature], knees[feature] = values[_PIVOTS[pivot]], _KNEES[knee]
    return pivots, knees


def _misfit(quantiles: Floats) -> Floats:
    """One less the squared correlation with a Gaussian's quantiles."""
    normal, centred = ndtri(_LEVELS), quantiles - quantiles.mean(axis=-1, keepdims=True)
    return 1 - (centred @ normal) ** 2 / (np.square(centred).sum(axis=-1) * (normal @ normal))
