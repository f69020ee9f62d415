"""Gaussians that score whichever values were observed, and expect the others.

Frames are (size, n_blocks, n_frames), with NaN for a missing value. Results have a row for each
Gaussian. Moments are those of the residuals from the Gaussian's own mean.
"""

from itertools import pairwise

import numpy as np

from ...._utils.simd import WIDE
from ...._utils.typing import Array, Booleans, Floats, Integers
from ..algebra import invert, multiply
from . import sweeps

# The most that a value's variance may exceed what the other values leave of it, for float32.
# Rounding then stays under a hundredth of the narrowest variance.
_MOST_INFLATION = 300.0


class FullMarginals:
    """Gaussians of one block, which is factorised afresh for each frame."""

    def __init__(self, means: Floats, covariances: Floats, may_round: bool) -> None:
        self._covariances = covariances = covariances[:, 0]
        precisions, log_determinants = invert(covariances)
        inflation = (precisions * covariances).diagonal(0, 1, 2).max()
        self._dtype = np.float32 if may_round and inflation <= _MOST_INFLATION else np.float64
        self._triangle = rows, columns = np.tril_indices(means.shape[2])
        tables = means, covariances[:, rows, columns], precisions[:, rows, columns]
        self._lanes = sweeps.Lanes(*map(self._in_lanes, (*tables, log_determinants)))

    def _in_lanes(self, table: Floats) -> Array:
        """Fill the last group with copies of the last Gaussian."""
        n_groups = -(-len(table) // WIDE)
        groups = table.take(np.arange(n_groups * WIDE), axis=0, mode="clip")
        by_lane = groups.reshape(n_groups, WIDE, -1).mT
        return np.ascontiguousarray(by_lane, self._dtype).reshape(n_groups, -1)

    def _from_lanes(self, sums: Array) -> Floats:
        """From (2, n_groups, ..., n_entries * WIDE) to (2, n_gaussians, ..., n_entries)."""
        by_lane = np.moveaxis(sums.reshape(*sums.shape[:-1], -1, WIDE), -1, 2)
        flat = by_lane.astype(float, order="C").reshape(2, -1, *by_lane.shape[3:])
        return flat[:, : len(self._covariances)]

    def _wanted_groups(self, is_wanted: Booleans) -> Booleans:
        firsts = range(0, len(is_wanted), WIDE)
        return np.array([is_wanted[first : first + WIDE].any(axis=0) for first in firsts])

    def log_densities(self, frames: Floats, is_wanted: Booleans | None = None) -> Floats:
        """Return (n_gaussians, n_frames). An entry that isn't wanted may be left at zero."""
        shape = len(self._lanes.means), frames.shape[2]
        groups = np.ones(shape, bool) if is_wanted is None else self._wanted_groups(is_wanted)
        out = np.zeros((shape[0] * WIDE, shape[1]))
        sweeps.write_log_densities(self._lanes, _patterns(frames), groups, out)
        return out[: len(self._covariances)]

    def moments(
        self, frames: Floats, weights: Floats, edges: Integers | None
    ) -> tuple[Floats, Floats | None]:
        """Return the weighted sums of the expected residuals, and of their outer products.

        With ``edges``, return only the first, for each run of frames between two of them. The
        shapes are (n_gaussians, n_runs, n_blocks, size) and (n_gaussians, n_blocks, size, size).
        """
        (size, _, n_frames), n_groups = frames.shape, len(self._lanes.means)
        lengths = np.array([n_frames]) if edges is None else np.diff(edges)
        owners = np.arange(len(lengths)).repeat(lengths)
        n_entries = len(self._triangle[0]) if edges is None else 0
        firsts = np.zeros((2, n_groups, len(lengths), (size + 1) * WIDE), self._dtype)
        seconds = np.zeros((2, n_groups, n_entries * WIDE), self._dtype)
        padded = np.zeros((n_groups * WIDE, n_frames))
        padded[: len(weights)] = weights
        groups = self._wanted_groups(weights != 0)
        sweeps.add_moments(self._lanes, _patterns(frames), groups, padded, owners, firsts, seconds)

        covariances, (solved, residuals) = self._covariances, self._from_lanes(firsts)
        first = (residuals[..., :size] + solved[..., :size] @ covariances)[:, :, None]
        if edges is not None:
            return first, None
        (rows, columns), squares = self._triangle, np.empty((2, *covariances.shape))
        squares[..., rows, columns] = squares[..., columns, rows] = self._from_lanes(seconds)
        second = squares[1] + _outer_products(covariances, solved[:, 0, size], squares[0])
        return first, second[:, None]


def _patterns(frames: Floats) -> sweeps.Patterns:
    size, _, n_frames = frames.shape
    values, places = np.empty((n_frames, size)), np.empty((n_frames, size), np.int32)
    n_observed = np.empty(n_frames, np.intp)
    sweeps.sort_values(np.ascontiguousarray(frames[:, 0]), values, places, n_observed)
    order = n_observed.astype(np.uint16).argsort(kind="stable")
    return sweeps.Patterns(values, places, n_observed, order)


def _outer_products(covariances: Floats, counts: Floats, solved: Floats) -> Floats:
    """Return the expected sums of ``r r'``, from those of ``a a' - Σ⁻¹`` over observed values."""
    counts = counts.reshape(-1, *[1] * (covariances.ndim - 1))
    return counts * covariances + multiply(multiply(covariances, solved), covariances)


class BlockMarginals:
    """Gaussians whose blocks hold one or two values, and so have few patterns of gaps.

    Each pattern has its own monomials, which are zero in the frames that have another. Scores
    and statistics are then one matrix product.
    """

    def __init__(self, means: Floats, covariances: Floats) -> None:
        self._means, self._covariances = means, covariances
        self._patterns = [slice(0, 1), slice(1, 2), slice(0, 2)][: 2 ** means.shape[2] - 1]
        self._precisions, coefficients = [], []
        for seen in self._patterns:
            precisions, log_determinants = invert(covariances[..., seen, seen])
            linear = multiply(precisions, means[..., seen, None])[..., 0]
            size = linear.shape[2]
            costs = size * np.log(2 * np.pi) + log_determinants + (linear * means[..., seen]).sum(2)
            rows, columns = _TRIANGLES[size]
            squares = precisions[..., rows, columns] * np.where(rows == columns, -0.5, -1.0)
            coefficients += [-0.5 * costs[..., None], linear, squares]
            self._precisions.append(precisions)
        self._coefficients = np.dstack(coefficients).mT.reshape(len(means), -1)

    def _monomials(self, frames: Floats) -> Floats:
        """Return (n_monomials * n_blocks, n_frames), in the order of the coefficients."""
        is_seen = ~np.isnan(frames)
        values = np.fmax(frames, 0.0) + np.fmin(frames, 0.0)  # NaN becomes zero, with no branch
        out = np.empty((self._coefficients.shape[1] // frames.shape[1], *frames.shape[1:]))
        start = 0
        for seen in self._patterns:
            size = seen.stop - seen.start
            out[start] = is_seen[seen].all(axis=0)
            if size < len(frames):
                out[start] *= ~is_seen[1 - seen.start]
            own = np.multiply(values[seen], out[start], out=out[start + 1 : start + 1 + size])
            start += 1 + size
            for row, column in zip(*_TRIANGLES[size], strict=True):
                np.multiply(own[row], own[column], out=out[start])
                start += 1
        return out.reshape(-1, frames.shape[2])

    def log_densities(self, frames: Floats, is_wanted: Booleans | None = None) -> Floats:
        return self._coefficients @ self._monomials(frames)

    def moments(
        self, frames: Floats, weights: Floats, edges: Integers | None
    ) -> tuple[Floats, Floats | None]:
        """See ``FullMarginals.moments``."""
        monomials, covariances = self._monomials(frames), self._covariances
        runs = [slice(*run) for run in pairwise([0, None] if edges is None else edges.tolist())]
        sums = np.stack([weights[:, run] @ monomials[:, run].T for run in runs], axis=1)
        sums = sums.reshape(len(weights), len(runs), -1, frames.shape[1]).mT
        solved, squares = np.zeros((*sums.shape[:3], len(frames), 1)), np.zeros(covariances.shape)
        for seen, precisions in zip(self._patterns, self._precisions, strict=True):
            size, means = seen.stop - seen.start, self._means[..., seen, None]
            counts, totals = sums[..., :1, None], sums[..., 1 : 1 + size, None]
            residuals = totals - counts * means[:, None]
            solved[..., seen, :] += multiply(precisions[:, None], residuals)
            products = sums[:, 0][..., 1 + size + _PLACES[size]]
            scatter = products - totals[:, 0] * means.mT - means * residuals[:, 0].mT
            whitened = multiply(multiply(precisions, scatter), precisions)
            squares[..., seen, seen] += whitened - counts[:, 0] * precisions
            sums = sums[..., 1 + size + len(_TRIANGLES[size][0]) :]
        first = multiply(covariances[:, None], solved)[..., 0]
        if edges is not None:
            return first, None
        return first, _outer_products(covariances, weights.sum(axis=1), squares)


_TRIANGLES = {size: np.tril_indices(size) for size in (1, 2)}
_PLACES = {1: np.array([[0]]), 2: np.array([[0, 1], [1, 2]])}  # of a matrix's entries in those

Marginals = FullMarginals | BlockMarginals


def marginals_of(means: Floats, covariances: Floats, may_round: bool = False) -> Marginals:
    if means.shape[2] <= 2:
        return BlockMarginals(means, covariances)
    return FullMarginals(means, covariances, may_round)
