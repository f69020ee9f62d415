"""Choosing which features have tails too heavy for a Gaussian, and how to compress them."""

import numpy as np
from scipy.special import ndtri

from ..._utils.typing import Floats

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
    squares = np.square(frames - weights @ frames / weights.sum())
    second, fourth = weights @ squares, weights @ np.square(squares)
    for feature in (fourth * weights.sum() > _LEAST_KURTOSIS * second**2).nonzero()[0]:
        values = np.quantile(frames[:, feature], _LEVELS, weights=weights, method="inverted_cdf")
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
