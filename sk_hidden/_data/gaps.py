"""Arithmetic on frames in which NaN is a value that wasn't observed."""

import numpy as np

from .._utils.typing import Booleans, Floats
from .sequences import Chunk


def has_gaps(frames: Floats) -> bool:
    """Whether any value is NaN. A minimum finds that out without making a mask."""
    return bool(np.isnan(frames.min(initial=0.0)))


def reads_a_gap(chunk: Chunk, history: int) -> Booleans:
    """Whether each frame, or any of the ``history`` frames before it, has a gap."""
    n_gappy = np.append(0, np.isnan(chunk.buffer @ np.ones(chunk.buffer.shape[1])).cumsum())
    return n_gappy[chunk.rows + 1] > n_gappy[chunk.rows - np.minimum(chunk.depth, history)]


def observed_sums(frames: Floats, weights: Floats) -> Floats:
    """Return each feature's weighted count, sum and sum of squares, (3, n_features)."""
    counts = np.full(frames.shape[1], weights.sum())
    if has_gaps(frames):
        is_seen = ~np.isnan(frames)
        frames, counts = np.where(is_seen, frames, 0.0), weights @ is_seen
    return np.array([counts, weights @ frames, weights @ np.square(frames)])


def observed_moments(frames: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return each feature's mean and variance, which are zero if it was never observed."""
    counts, sums, _ = observed_sums(frames, weights)
    counts = np.where(counts > 0, counts, 1.0)
    means = sums / counts
    return means, observed_sums(frames - means, weights)[2] / counts
