"""Scores and statistics of Gaussians, as matrix products with the frames' monomials.

Frames go through in blocks that fit the cache, laid out with time as the last axis, so that
every loop is vectorised however few the features or the components.
"""

import numpy as np

from ..._data.sequences import Chunk
from ..._utils.jit import kernel
from ..._utils.typing import Array, Floats, Integers
from ..._utils.vectorized import exp, log


@kernel
def _expand(
    chunk: Chunk, frames: Integers, lags: Integers, factors: Array, monomials: Floats
) -> None:
    """Fill ``monomials``: a one, the frame at each lag, then the products named by ``factors``."""
    n_features = np.uint64(chunk.buffer.shape[1])
    for index in range(len(lags)):
        first = np.uint64(1) + np.uint64(index) * n_features
        for time in range(len(frames)):
            row = np.uint64(chunk.rows[frames[time]] - lags[index])
            for feature in range(n_features):
                monomials[first + feature, time] = chunk.buffer[row, feature]
    first = np.uint64(len(monomials) - len(factors))
    for index in range(np.uint64(len(factors))):
        product = monomials[first + index]
        left, right = monomials[factors[index, 0]], monomials[factors[index, 1]]
        for time in range(len(product)):
            product[time] = left[time] * right[time]


@kernel
def add_scores(
    chunk: Chunk,
    frames: Integers,
    lags: Integers,
    factors: Array,
    coefficients: Floats,
    first_component: Integers,
    columns: Integers,
    weight: float,
    monomials: Floats,
    shares: Floats,
    work: Floats,
    scores: Floats,
) -> None:
    """Add ``weight`` times each mixture's log density to its column of ``scores``.

    With no ``columns``, write instead the log of each component's share of its mixture.
    ``shares`` is (1 or n_blocks, n_components, block), and is left holding the shares of all
    components but the lone ones.
    """
    block = monomials.shape[1]
    top, total = work[0], work[1]
    for index in range((len(frames) + block - 1) // block):
        these = frames[index * block : (index + 1) * block]
        _expand(chunk, these, lags, factors, monomials)
        densities = shares[index % len(shares)]
        np.dot(coefficients, monomials, densities)
        for mixture in range(len(first_component) - 1):
            first = np.uint64(first_component[mixture])
            last = np.uint64(first_component[mixture + 1])
            for time in range(block):
                top[time] = densities[first, time]
            if last - first > 1:
                for component in range(first, last):
                    for time in range(block):
                        top[time] = max(top[time], densities[component, time])
                for time in range(block):
                    total[time] = 0.0
                for component in range(first, last):
                    for time in range(block):
                        share = exp(densities[component, time] - top[time])
                        total[time] += share
                        if len(columns):
                            densities[component, time] = share
                for time in range(block):
                    top[time] += log(total[time])
                    total[time] = 1.0 / total[time]
                if len(columns) and len(shares) * block >= len(frames):
                    for component in range(first, last):
                        for time in range(block):
                            densities[component, time] *= total[time]
            if len(columns):
                column = np.uint64(columns[mixture])
                for time in range(len(these)):
                    scores[np.uint64(these[time]), column] += weight * top[time]
            else:
                for component in range(first, last):
                    for time in range(len(these)):
                        log_share = densities[component, time] - top[time]
                        scores[np.uint64(these[time]), component] = log_share


@kernel
def add_moments(
    chunk: Chunk,
    frames: Integers,
    lags: Integers,
    factors: Array,
    first_component: Integers,
    columns: Integers,
    posteriors: Floats,
    shares: Floats,
    monomials: Floats,
    weights: Floats,
    part: Floats,
    moments: Floats,
) -> None:
    """Add up each component's monomials, weighted by its share of its mixture's posterior."""
    block = monomials.shape[1]
    for index in range((len(frames) + block - 1) // block):
        these = frames[index * block : (index + 1) * block]
        _expand(chunk, these, lags, factors, monomials)
        for mixture in range(len(columns)):
            first = np.uint64(first_component[mixture])
            last = np.uint64(first_component[mixture + 1])
            column = np.uint64(columns[mixture])
            for time in range(len(these)):
                weights[first, time] = posteriors[np.uint64(these[time]), column]
            for time in range(len(these), block):
                weights[first, time] = 0.0
            if last - first > 1:
                for component in range(first + np.uint64(1), last):
                    for time in range(block):
                        weights[component, time] = (
                            weights[first, time] * shares[index, component, time]
                        )
                for time in range(block):
                    weights[first, time] *= shares[index, first, time]
        np.dot(weights, monomials.T, part)
        for component in range(len(part)):
            for monomial in range(part.shape[1]):
                moments[component, monomial] += part[component, monomial]
