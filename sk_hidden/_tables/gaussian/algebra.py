"""Gaussians whose covariance is block diagonal.

A vector is cut into equal blocks, so means are (n_gaussians, n_blocks, size) and covariances
(n_gaussians, n_blocks, size, size). A diagonal Gaussian has a block for each feature and a
full one has a single block. Over a pair of frames, a block holds its features' past values
and then their present ones.
"""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..._utils.jit import kernel
from ..._utils.typing import Array, Floats, Integers

TINY = 1e-10  # a count that only keeps an empty component from dividing by zero


class Moments(NamedTuple):
    counts: Floats
    means: Floats
    covariances: Floats


class Monomials(NamedTuple):
    """A one, the values and their products, whose sums over frames are a Gaussian's statistics."""

    values: Integers  # (n_blocks, size): where each value is among the monomials
    products: Integers  # (n_blocks, size, size): where each product is
    factors: Array  # (n_products, 2): the two values that make each product

    @property
    def size(self) -> int:
        return 1 + self.values.size + len(self.factors)

    def sums(self, frames: Floats) -> Floats:
        """Sum the monomials of some (n_frames, n_features) frames."""
        padded = np.column_stack([np.ones(len(frames)), frames])
        products = padded.T @ padded
        return np.concatenate([products[0], products[*self.factors.T]])

    def moments(self, sums: Floats) -> Moments:
        """Read the counts, means and covariances off weighted sums of the monomials."""
        averages = sums / np.maximum(sums[:, :1], TINY)
        means = averages.take(self.values, axis=1)
        covariances = averages.take(self.products, axis=1)
        covariances -= np.einsum("gbi,gbj->gbij", means, means)
        return Moments(sums[:, 0], means, covariances)


@lru_cache(maxsize=16)
def monomials(n_blocks: int, width: int, n_frames: int) -> Monomials:
    """Lay out blocks of ``width`` features from each of ``n_frames`` frames."""
    size = n_frames * width
    by_frame = 1 + np.arange(n_blocks * size).reshape(n_frames, n_blocks, width)
    values = by_frame.transpose(1, 0, 2).reshape(n_blocks, size)
    block, row, column = np.nonzero(np.triu(np.ones((n_blocks, size, size), dtype=bool)))
    products = np.empty((n_blocks, size, size), dtype=np.intp)
    positions = 1 + values.size + np.arange(len(block))
    products[block, row, column] = products[block, column, row] = positions
    factors = np.column_stack([values[block, row], values[block, column]]).astype(np.uint32)
    return Monomials(values, products, factors)


def multiply(left: Floats, right: Floats) -> Floats:
    """``left @ right``, without the cost that NumPy pays for each tiny matrix."""
    if left.shape[-1] > 2:
        return left @ right
    product = left[..., :1] * right[..., :1, :]
    return product if left.shape[-1] == 1 else product + left[..., 1:] * right[..., 1:, :]


def invert(covariances: Array) -> tuple[Floats, Floats]:
    """Return the inverses and the log determinants.

    An inverse is the square of a triangular one, so it is symmetric and positive however badly
    the covariance is conditioned. A general solver's is neither, and scores read one triangle.
    """
    size = covariances.shape[-1]
    if size == 1:
        return np.reciprocal(covariances), np.log(covariances[..., 0, 0])
    roots = np.linalg.cholesky(covariances) if size > 2 else _small_roots(covariances)
    inverses = invert_triangles(roots)
    log_determinants = 2.0 * np.log(roots.diagonal(axis1=-2, axis2=-1)).sum(axis=-1)
    return multiply(inverses.mT, inverses), log_determinants


def _small_roots(covariances: Floats) -> Floats:
    """Return the Cholesky factors of 2 x 2 matrices, without a call to LAPACK for each."""
    roots = np.zeros(covariances.shape)
    roots[..., 0] = covariances[..., 0] / np.sqrt(covariances[..., :1, 0])
    roots[..., 1, 1] = np.sqrt(covariances[..., 1, 1] - roots[..., 1, 0] ** 2)
    return roots


def invert_triangles(roots: Floats) -> Floats:
    """Return the inverses of lower triangular matrices."""
    inverses, shape = np.zeros(roots.shape), (-1, *roots.shape[-2:])
    _substitute(np.ascontiguousarray(roots).reshape(shape), inverses.reshape(shape))
    return inverses


@kernel
def _substitute(roots: Floats, inverses: Floats) -> None:
    """Write the inverse of each lower triangular matrix over zeros, by forward substitution."""
    for index in range(len(roots)):
        root, inverse = roots[index], inverses[index]
        for row in range(len(root)):
            inverse[row, row] = 1.0
            for earlier in range(row):
                factor = root[row, earlier]
                for column in range(earlier + 1):
                    inverse[row, column] -= factor * inverse[earlier, column]
            pivot = 1.0 / root[row, row]
            for column in range(row + 1):
                inverse[row, column] *= pivot


def with_present(pair: Moments, present: Moments) -> Moments:
    """Give a pair of frames this marginal for its second one, keeping the first given the second.

    When some frames have no past, that is the maximum-likelihood Gaussian: all frames inform
    the marginal, and only the pairs inform the correlation.
    """
    width = present.means.shape[-1]
    then, now = slice(None, width), slice(width, None)
    slope = multiply(pair.covariances[..., then, now], invert(pair.covariances[..., now, now])[0])
    shift = multiply(slope, (present.means - pair.means[..., now])[..., None])[..., 0]
    across = multiply(slope, present.covariances)
    covariances = np.empty_like(pair.covariances)
    covariances[..., then, then] = pair.covariances[..., then, then] + multiply(
        across - pair.covariances[..., then, now], slope.mT
    )
    past = covariances[..., then, then]
    past[:] = (past + past.mT) / 2  # rounding grows with the slope, and must not tilt the matrix
    covariances[..., then, now], covariances[..., now, then] = across, across.mT
    covariances[..., now, now] = present.covariances
    means = np.concatenate([pair.means[..., then] + shift, present.means], axis=-1)
    return Moments(present.counts, means, covariances)


def widest_deviation(covariances: Floats) -> Floats:
    """One standard deviation along roughly the widest axis, (n_gaussians, n_blocks, size).

    A few power iterations vary smoothly with the covariance. An exact eigenvector does not:
    between equal axes, rounding would choose.
    """
    shape = covariances.shape[1:3]
    axis = np.cos(np.arange(np.prod(shape))).reshape(1, *shape, 1)
    for _ in range(8):
        stretched = multiply(covariances, axis)
        axis = stretched / np.sqrt((stretched * axis).sum(axis=(1, 2), keepdims=True))
    return axis[..., 0]
