"""Scores and statistics of Gaussian mixtures, for a tile of frames at a time.

A tile has a row for each value of a frame and a lane for each frame, so every loop is vectorised
however few the features or the components. No lane reads another: a frame's score doesn't depend
on its neighbours.

A Gaussian is held as its whitener: the inverse of its covariance's Cholesky factor, times the root
of a half, with each row led by the offset that takes off the mean. Its log density is a constant
less the sum of the whitened values' squares. Nothing large cancels in that sum, so float32 serves.
Where a block holds a past frame and then the present one, the first half of the same sum gives the
density of the past.
"""

from typing import NamedTuple

import numpy as np

from ..._data.sequences import Chunk
from ..._utils.jit import inner_loop, kernel
from ..._utils.simd import (
    LANES,
    TILE,
    Vector,
    absolute,
    as_bits,
    load,
    load_before,
    load_tile,
    lowest_bit,
    max_of_lanes,
    maximum,
    scratch,
    spread,
    spread_tile,
    store,
    store_before,
    sum_of_lanes,
    transpose,
)
from ..._utils.typing import Array, Floats, Integers
from ..._utils.vectorized import exp, log

_FEWEST_TO_TRANSPOSE = 3  # fewer features are copied faster one by one


class Whitened(NamedTuple):
    """Mixtures of block-diagonal Gaussians that read the frames at ``lags`` before the present."""

    whiteners: Array  # (n_components, n_blocks * size * (size + 3) / 2): triangles, row by row
    constants: Array  # (n_components, 2): the log peak of the first frame, and what a second adds
    first_component: Integers  # (n_mixtures + 1,)
    most_components: int  # of any mixture
    lags: Integers  # (1 or 2,)
    width: int  # the number of features in a block


@kernel
def whiten(
    log_weights: Floats,
    means: Floats,
    covariances: Floats,
    width: int,
    whiteners: Floats,
    constants: Floats,
    gains: Floats,
) -> None:
    """Fill the last three. A gain is the most that a whitener can magnify a rounding error."""
    n_components, n_blocks, size = means.shape
    factor, inverse = np.empty((size, size)), np.empty((size, size))
    for component in range(n_components):
        constants[component, 0], constants[component, 1] = log_weights[component], 0.0
        place, gain = 0, 0.0
        for block in range(n_blocks):
            for row in range(size):
                rest = 0.0
                for column in range(row + 1):
                    rest = covariances[component, block, row, column]
                    for inner in range(np.uint64(column)):
                        rest -= factor[row, inner] * factor[column, inner]
                    if column < row:
                        factor[row, column] = rest * inverse[column, column]
                    inverse[row, column] = 0.0
                precision = 1.0 / np.sqrt(rest)
                inverse[row, row] = precision
                for inner in range(row):
                    slope = factor[row, inner] * precision
                    for column in range(np.uint64(inner + 1)):
                        inverse[row, column] -= slope * inverse[inner, column]
                offset = magnitude = 0.0
                for column in range(row + 1):
                    entry = np.sqrt(0.5) * inverse[row, column]
                    whiteners[component, place + 1 + column] = entry
                    offset -= entry * means[component, block, column]
                    magnitude += abs(entry)
                whiteners[component, place] = offset
                place += row + 2
                gain = max(gain, magnitude + abs(offset))
                constants[component, row // width] += np.log(precision / np.sqrt(2 * np.pi))
        gains[component] = gain


@inner_loop
def _fill_tile(chunk: Chunk, frames: Integers, lags: Integers, square: Floats, tile: Array) -> None:
    """Write these frames' features, one lag after another. Lanes left over repeat the last."""
    n_features, last = chunk.buffer.shape[1], len(frames) - 1
    for index in range(len(lags)):
        first, lag = index * n_features, lags[index]
        for feature in range(0, n_features, LANES):
            if n_features - feature < _FEWEST_TO_TRANSPOSE:
                for single in range(np.uint64(feature), np.uint64(n_features)):
                    for lane in range(TILE):
                        source = np.uint64(chunk.rows[np.uint64(frames[min(lane, last)])] - lag)
                        tile[np.uint64(first) + single, lane] = chunk.buffer[source, single]
                break
            for lane in range(0, TILE, LANES):
                for step in range(LANES):
                    row = chunk.rows[np.uint64(frames[np.uint64(min(lane + step, last))])] - lag
                    store(square, step, 0, load_before(chunk.buffer, row, feature, n_features))
                transpose(square, 0, 0)
                for step in range(min(LANES, n_features - feature)):
                    store(tile, first + feature + step, lane, load(square, step, 0))


@inner_loop
def _at(entries: Array, place: int) -> float:
    return entries[np.uint64(place)]  # unsigned, which spares a test for a negative index


@inner_loop
def _less_squares(
    density: Vector,
    entries: Array,
    place: int,
    tile: Array,
    past: int,
    n_past: int,
    own: int,
    width: int,
) -> Vector:
    """Take off the squares of ``width`` whitened values, whose rows start at ``place``.

    They read ``n_past`` rows of the tile from ``past`` on, and a triangle from ``own`` on.
    Two go at a time, which halves the loads from the tile.
    """
    if width & 1:
        value = spread_tile(_at(entries, place))
        for column in range(n_past):
            value += load_tile(tile, past + column, 0) * _at(entries, place + 1 + column)
        value += load_tile(tile, own, 0) * _at(entries, place + 1 + n_past)
        density -= value * value
        place += n_past + 2
    for row in range(width & 1, width, 2):
        length = n_past + row + 2
        upper = spread_tile(_at(entries, place))
        lower = spread_tile(_at(entries, place + length))
        for column in range(length - 1):
            values = load_tile(tile, column + (past if column < n_past else own - n_past), 0)
            upper += values * _at(entries, place + 1 + column)
            lower += values * _at(entries, place + length + 1 + column)
        lower += load_tile(tile, own + row + 1, 0) * _at(entries, place + 2 * length)
        density = density - upper * upper - lower * lower
        place += 2 * length + 1
    return density


@inner_loop
def _evaluate(mixtures: Whitened, mixture: int, tile: Array, densities: Array) -> int:
    """Write each component's log density in an even row, and its past's in the odd row after."""
    width, has_past = mixtures.width, len(mixtures.lags) == 2
    n_features, size = (len(tile) >> 1, 2 * width) if has_past else (len(tile), width)
    first, stop = mixtures.first_component[mixture], mixtures.first_component[mixture + 1]
    for component in range(np.uint64(first), np.uint64(stop)):
        entries, row = mixtures.whiteners[component], 2 * (np.intp(component) - first)
        earlier = spread_tile(mixtures.constants[component, 0])  # the density of the first frame
        later = spread_tile(mixtures.constants[component, 1])  # and of a second, given the first
        place = block = 0
        if size == 1:  # the commonest and the smallest blocks, which loops would slow down
            for feature in range(np.uint64(n_features)):
                value = load_tile(tile, feature, 0) * _at(entries, place + 1) + _at(entries, place)
                earlier, place = earlier - value * value, place + 2
        elif width == 1:
            for feature in range(np.uint64(n_features)):
                past, present = load_tile(tile, feature, 0), load_tile(tile, n_features + block, 0)
                value = past * _at(entries, place + 1) + _at(entries, place)
                earlier -= value * value
                value = past * _at(entries, place + 3) + _at(entries, place + 2)
                value += present * _at(entries, place + 4)
                later, place, block = later - value * value, place + 5, block + 1
        else:
            while block < n_features:
                earlier = _less_squares(earlier, entries, place, tile, block, 0, block, width)
                if has_past:
                    rest, own = place + (width * (width + 3) >> 1), n_features + block
                    later = _less_squares(later, entries, rest, tile, block, width, own, width)
                place, block = place + (size * (size + 3) >> 1), block + width
        store(densities, row, 0, earlier + later)
        store(densities, row + 1, 0, earlier)
    return int(stop - first)


@inner_loop
def _log_sum(densities: Array, first: int, n_components: int) -> Vector:
    """Pool every second row from ``first`` on."""
    top = load_tile(densities, first, 0)
    if n_components == 1:
        return top
    for index in range(1, n_components):
        top = maximum(top, load_tile(densities, first + 2 * index, 0))
    total = exp(load_tile(densities, first, 0) - top)
    for index in range(1, n_components):
        total += exp(load_tile(densities, first + 2 * index, 0) - top)
    return top + log(total)


@kernel
def write_scores(
    mixtures: Whitened,
    chunk: Chunk,
    frames: Integers,
    weight: float,
    past_weight: float,
    scores: Floats,
) -> None:
    """Write each mixture's weighted log density, plus that of its past, a column each."""
    tile = scratch(len(mixtures.lags) * chunk.buffer.shape[1], TILE, mixtures.whiteners)
    densities = scratch(2 * mixtures.most_components, TILE, mixtures.whiteners)
    results, n_mixtures = scratch(LANES, TILE, scores), scores.shape[1]
    for start in range(0, len(frames), TILE):
        these = frames[start : start + TILE]
        _fill_tile(chunk, these, mixtures.lags, results, tile)
        for first in range(0, n_mixtures, LANES):
            for index in range(min(LANES, n_mixtures - first)):
                n_components = _evaluate(mixtures, first + index, tile, densities)
                result = _log_sum(densities, 0, n_components) * weight
                if past_weight:
                    result += _log_sum(densities, 1, n_components) * past_weight
                store(results, index, 0, result)
            for lane in range(0, len(these), LANES):
                transpose(results, 0, lane)
                for step in range(min(LANES, len(these) - lane)):
                    frame = these[np.uint64(lane + step)]
                    store_before(scores, frame, first, n_mixtures, load(results, step, lane))


@kernel
def write_log_shares(mixtures: Whitened, chunk: Chunk, frames: Integers, shares: Floats) -> None:
    """Write each component's log posterior within its mixture, a column each."""
    tile = scratch(len(mixtures.lags) * chunk.buffer.shape[1], TILE, mixtures.whiteners)
    densities = scratch(2 * mixtures.most_components, TILE, mixtures.whiteners)
    square = scratch(LANES, LANES, shares)
    for start in range(0, len(frames), TILE):
        these = frames[start : start + TILE]
        _fill_tile(chunk, these, mixtures.lags, square, tile)
        for mixture in range(len(mixtures.first_component) - 1):
            n_components = _evaluate(mixtures, mixture, tile, densities)
            total = _log_sum(densities, 0, n_components)
            for index in range(n_components):
                store(densities, 1, 0, load_tile(densities, 2 * index, 0) - total)
                column = np.uint64(mixtures.first_component[mixture] + index)
                for lane in range(len(these)):
                    shares[np.uint64(these[lane]), column] = densities[1, lane]


@kernel
def queue_frames(
    posteriors: Floats, frames: Integers, negligible: float, queues: Integers, lengths: Integers
) -> None:
    """List, for each state, the frames where its posterior isn't ``negligible`` beside the best."""
    n_states = posteriors.shape[1]
    for frame in frames:
        largest, first = spread(0.0), 0
        while first < n_states:
            largest = maximum(largest, absolute(load_before(posteriors, frame, first, n_states)))
            first += LANES
        least, first = negligible * max_of_lanes(largest), 0
        while first < n_states:
            chosen = as_bits(absolute(load_before(posteriors, frame, first, n_states)) > least)
            while chosen:
                state = np.uint64(first + lowest_bit(chosen))
                queues[state, np.uint64(lengths[state])] = frame
                lengths[state] += 1
                chosen &= chosen - 1
            first += LANES


@inner_loop
def _add_monomials(weights: Vector, tile: Floats, factors: Array, sums: Floats) -> None:
    """Add the weighted sums of a one, of the tile's rows, and of the products named."""
    sums[0] += sum_of_lanes(weights)
    place, n_rows = np.uint64(0), np.uint64(len(tile))
    while place < len(factors):
        left = factors[place, 0]
        weighted = weights * load_tile(tile, left - 1, 0)
        sums[left] += sum_of_lanes(weighted)
        while place < len(factors) and factors[place, 0] == left:
            product = weighted * load_tile(tile, factors[place, 1] - 1, 0)
            place += np.uint64(1)
            sums[n_rows + place] += sum_of_lanes(product)


@inner_loop
def _add_by_owner(
    weights: Floats, tile: Floats, frames: Integers, owners: Integers, component: int, sums: Floats
) -> None:
    """Add a one and the tile's rows, weighted, to the sums of each frame's owner."""
    for lane in range(len(frames)):
        own = sums[np.uint64(owners[np.uint64(frames[lane])]), np.uint64(component)]
        own[0] += weights[lane]
        for row in range(len(tile)):
            own[1 + row] += weights[lane] * tile[row, lane]


@kernel
def add_moments(
    mixtures: Whitened,
    chunk: Chunk,
    posteriors: Floats,
    queues: Integers,
    lengths: Integers,
    factors: Array,
    owners: Integers,
    sums: Floats,
) -> None:
    """Add up each component's monomials, weighted by its share of its mixture's posterior.

    Only the frames that ``queue_frames`` gave to a mixture count. ``sums`` is float64, of shape
    (1, n_components, n_monomials). If each frame has one of the ``owners``, it has a table for
    each of them instead, without the products.
    """
    n_rows = len(mixtures.lags) * chunk.buffer.shape[1]
    exact, rounded = scratch(n_rows, TILE, sums), scratch(n_rows, TILE, mixtures.whiteners)
    densities = scratch(2 * mixtures.most_components, TILE, mixtures.whiteners)
    weights, square = scratch(2, TILE, sums), scratch(LANES, LANES, sums)
    for mixture in range(len(queues)):
        first = mixtures.first_component[mixture]
        n_components = mixtures.first_component[mixture + 1] - first
        for start in range(0, lengths[mixture], TILE):
            these = queues[mixture, start : min(start + TILE, lengths[mixture])]
            _fill_tile(chunk, these, mixtures.lags, square, exact)
            store(weights, 0, 0, spread_tile(0.0))
            for lane in range(len(these)):
                weights[0, lane] = posteriors[np.uint64(these[lane]), mixture]
            if n_components > 1:
                for row in range(n_rows):
                    store(rounded, row, 0, load_tile(exact, row, 0))
                _evaluate(mixtures, mixture, rounded, densities)
                store(densities, 1, 0, _log_sum(densities, 0, n_components))
            for index in range(n_components):
                shares = load_tile(weights, 0, 0)
                if n_components > 1:
                    log_share = load_tile(densities, 2 * index, 0) - load_tile(densities, 1, 0)
                    store(weights, 1, 0, exp(log_share))
                    shares *= load_tile(weights, 1, 0)
                if len(owners):
                    store(weights, 1, 0, shares)
                    _add_by_owner(weights[1], exact, these, owners, first + index, sums)
                else:
                    _add_monomials(shares, exact, factors, sums[0, first + index])
