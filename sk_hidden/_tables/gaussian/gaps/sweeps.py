"""Marginals of full Gaussians, a frame at a time, with a lane for each of several Gaussians.

Every frame may miss other values, so each needs a factorisation. That is of the covariance of the
observed values, or if fewer are missing, of the precision of the missing ones. Both are done by
the sweep operator (Goodnight, 1979) on a matrix bordered by a vector. Symmetric matrices are
held as lower triangles, row by row, and every entry is a vector.
"""

from typing import NamedTuple

import numpy as np

from ...._utils.jit import kernel, subroutine
from ...._utils.simd import WIDE, Vector, load_wide, scratch, spread_wide, store
from ...._utils.typing import Array, Floats, Integers
from ...._utils.vectorized import log

_PIVOTS_PER_LOG = 4  # the product of so many stays within the range of float32


class Lanes(NamedTuple):
    """Gaussians in groups of ``WIDE``. Each array is (n_groups, n_entries * WIDE)."""

    means: Array
    covariances: Array
    precisions: Array
    log_determinants: Array  # of the covariances


class Patterns(NamedTuple):
    """Frames, with the observed values of each moved to the front."""

    values: Floats  # (n_frames, size)
    places: Integers  # (n_frames, size): those of the observed values, then those of the missing
    n_observed: Integers
    order: Integers  # frames that are alike come together, so that their branches are predicted


@kernel
def sort_values(frames: Floats, values: Floats, places: Integers, n_observed: Integers) -> None:
    """Fill the arrays of ``Patterns`` from (size, n_frames) frames."""
    size = len(frames)
    missing = np.empty(size, places.dtype)
    for frame in range(frames.shape[1]):
        n_seen = 0
        for place in range(size):
            value = frames[place, frame]
            values[frame, np.uint64(n_seen)], places[frame, np.uint64(n_seen)] = value, place
            missing[np.uint64(place - n_seen)] = place
            n_seen += not np.isnan(value)
        for index in range(size - n_seen):
            places[frame, np.uint64(n_seen + index)] = missing[index]
        n_observed[frame] = n_seen


@subroutine
def _get(vectors: Array, entry: int) -> Vector:
    return load_wide(vectors, 0, entry * WIDE)


@subroutine
def _put(vectors: Array, entry: int, vector: Vector) -> None:
    store(vectors, 0, entry * WIDE, vector)


@subroutine
def _start_of(row: int) -> int:
    return row * (row + 1) >> 1


@subroutine
def _entry(one: int, other: int) -> int:
    return _start_of(max(one, other)) + min(one, other)


class _Room(NamedTuple):
    """One group's parameters on whole cache lines, and the vectors that a frame works in."""

    means: Array
    covariances: Array
    precisions: Array
    matrix: Array
    residuals: Array
    column: Array


@subroutine
def _make_room(size: int, like: Array) -> _Room:
    vector, matrix = (size + 1) * WIDE, _start_of(size + 1) * WIDE
    return _Room(
        scratch(1, vector, like),
        scratch(1, matrix, like),
        scratch(1, matrix, like),
        scratch(1, matrix, like),
        scratch(1, vector, like),
        scratch(1, vector, like),
    )


@subroutine
def _copy_row(source: Array, row: int, vectors: Array) -> None:
    for start in range(0, source.shape[1], WIDE):
        store(vectors, 0, start, load_wide(source, row, start))


@subroutine
def _load_group(lanes: Lanes, group: int, room: _Room) -> None:
    _copy_row(lanes.means, group, room.means)
    _copy_row(lanes.covariances, group, room.covariances)
    _copy_row(lanes.precisions, group, room.precisions)


@subroutine
def _set_up(patterns: Patterns, frame: int, room: _Room) -> tuple[int, int]:
    """Write the residuals ``r`` and the bordered matrix; return its first place and its order.

    For the observed values it is their covariance bordered by ``r``, with a zero in the corner.
    For the missing ones, it is their precision bordered by ``P r``, with ``r' P r`` in the corner.
    """
    places, size, n_seen = patterns.places, patterns.places.shape[1], patterns.n_observed[frame]
    residuals, matrix, precisions = room.residuals, room.matrix, room.precisions
    zero = spread_wide(matrix.dtype.type(0))
    for index in range(n_seen):
        mean = _get(room.means, places[frame, index])
        _put(residuals, index, zero + patterns.values[frame, index] - mean)
    first, order = (n_seen, size - n_seen) if 2 * n_seen > size else (0, n_seen)
    source, border, corner = (precisions if first else room.covariances), _start_of(order), zero
    for row in range(order):
        place = places[frame, np.uint64(first + row)]
        for column in range(row + 1):
            entry = _start_of(place) + places[frame, np.uint64(first + column)]
            _put(matrix, _start_of(row) + column, _get(source, entry))
        total = zero if first else _get(residuals, row)
        for index in range(first):
            total += _get(precisions, _entry(place, places[frame, index])) * _get(residuals, index)
        _put(matrix, border + row, total)
    for row in range(first):
        place, residual = places[frame, row], _get(residuals, row)
        total = _get(precisions, _start_of(place) + place) * residual * 0.5
        for column in range(row):
            entry = _start_of(place) + places[frame, column]
            total += _get(precisions, entry) * _get(residuals, column)
        corner += total * residual
    _put(matrix, border + order, corner + corner)
    return first, order


@subroutine
def _sweep(room: _Room, order: int, pivot: int, start: int) -> Vector:
    """Sweep one pivot out of the rows from ``start`` on, and return it.

    After all pivots, the corner has lost ``b' M⁻¹ b``. If every sweep started at row zero, the
    matrix ``M`` has also become ``-M⁻¹``, and its border ``b`` has become ``M⁻¹ b``.
    """
    matrix, column = room.matrix, room.column
    value = _get(matrix, _start_of(pivot) + pivot)
    reciprocal = spread_wide(matrix.dtype.type(1)) / value
    for row in range(start, order + 1):
        _put(column, row, _get(matrix, _entry(row, pivot)))
    for row in range(start, order + 1):
        factor, entries = _get(column, row) * reciprocal, _start_of(row)
        for other in range(start, row + 1):
            swept = _get(matrix, entries + other) - factor * _get(column, other)
            _put(matrix, entries + other, swept)
    if start == 0:
        for row in range(order + 1):
            _put(matrix, _entry(row, pivot), _get(column, row) * reciprocal)
        _put(matrix, _start_of(pivot) + pivot, reciprocal * -1.0)
    return value


@kernel
def write_log_densities(lanes: Lanes, patterns: Patterns, is_wanted: Array, out: Floats) -> None:
    """Write (n_groups * WIDE, n_frames) log densities, where (n_groups, n_frames) wants them."""
    room = _make_room(patterns.places.shape[1], lanes.means)
    one = spread_wide(lanes.means.dtype.type(1))
    for group in range(len(lanes.means)):
        _load_group(lanes, group, room)
        for frame in patterns.order:
            if not is_wanted[group, frame]:
                continue
            first, order = _set_up(patterns, frame, room)
            cost, product = one * (patterns.n_observed[frame] * np.log(2 * np.pi)), one
            for pivot in range(order):
                product *= _sweep(room, order, pivot, pivot + 1)
                if pivot % _PIVOTS_PER_LOG == _PIVOTS_PER_LOG - 1 or pivot == order - 1:
                    cost, product = cost + log(product), one
            corner = _get(room.matrix, _start_of(order) + order)
            if first:
                cost += load_wide(lanes.log_determinants, group, 0) + corner
            else:
                cost -= corner
            _put(room.column, 0, cost * -0.5)
            for lane in range(WIDE):
                out[np.uint64(group * WIDE + lane), frame] = room.column[0, lane]


@kernel
def add_moments(
    lanes: Lanes,
    patterns: Patterns,
    is_wanted: Array,
    weights: Floats,
    owners: Integers,
    firsts: Array,
    seconds: Array,
) -> None:
    """Add each frame's moments to one of two kinds of sums, by the matrix that it swept.

    Kind 1 gets the expected residual ``r`` and the expectation of ``r r'``. Kind 0 gets the weight
    in its last entry, ``a = Σ⁻¹ r`` over the observed values, and ``a a' - Σ⁻¹``. ``firsts`` is
    (2, n_groups, n_owners, (size + 1) * WIDE). ``seconds`` is (2, n_groups, n_entries * WIDE), or
    has no entries if they aren't wanted.
    """
    places, size = patterns.places, patterns.places.shape[1]
    room, n_entries = _make_room(size, lanes.means), seconds.shape[2] // WIDE
    matrix, expected, zero = room.matrix, room.column, spread_wide(seconds.dtype.type(0))
    sums, own_weights = scratch(1, 2 * seconds.shape[2], seconds), scratch(1, WIDE, seconds)
    for group in range(len(lanes.means)):
        _load_group(lanes, group, room)
        sums[:] = 0
        by_observed, by_missing = firsts[0, group], firsts[1, group]
        for frame in patterns.order:
            if not is_wanted[group, frame]:
                continue
            for lane in range(WIDE):
                own_weights[0, lane] = weights[np.uint64(group * WIDE + lane), frame]
            first, order = _set_up(patterns, frame, room)
            for pivot in range(order):
                _sweep(room, order, pivot, 0)
            weight, border, owner = _get(own_weights, 0), _start_of(order), owners[frame]
            if first:
                for index in range(first):
                    _put(expected, places[frame, index], _get(room.residuals, index))
                for index in range(order):
                    place = places[frame, np.uint64(first + index)]
                    _put(expected, place, zero - _get(matrix, border + index))
                for row in range(size):
                    weighted = weight * _get(expected, row)
                    _add(by_missing, owner, row, weighted)
                    for column in range(row + 1 if n_entries else 0):
                        entry = n_entries + _start_of(row) + column
                        _add(sums, 0, entry, weighted * _get(expected, column))
                for row in range(order if n_entries else 0):
                    entries = n_entries + _start_of(places[frame, np.uint64(first + row)])
                    for column in range(row + 1):
                        entry = entries + places[frame, np.uint64(first + column)]
                        _add(sums, 0, entry, zero - weight * _get(matrix, _start_of(row) + column))
            else:
                _add(by_observed, owner, size, weight)
                for row in range(order):
                    place, weighted = places[frame, row], weight * _get(matrix, border + row)
                    _add(by_observed, owner, place, weighted)
                    for column in range(row + 1 if n_entries else 0):
                        term = weighted * _get(matrix, border + column)
                        term += weight * _get(matrix, _start_of(row) + column)
                        _add(sums, 0, _start_of(place) + places[frame, column], term)
        for kind in range(2):
            for entry in range(n_entries):
                _add(seconds[kind], group, entry, _get(sums, kind * n_entries + entry))


@subroutine
def _add(sums: Array, row: int, entry: int, vector: Vector) -> None:
    store(sums, row, entry * WIDE, load_wide(sums, row, entry * WIDE) + vector)
